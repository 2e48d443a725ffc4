// What MSL has before any #include: address spaces and scalar types.
//
// clang's plain C++ cannot copy a struct between address spaces or qualify a member function with
// one. Its C++ for OpenCL can, so that is the mode in which these headers are compiled.
#pragma once

#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

// OpenCL's own `__constant` would not do: no struct can be copied out of it. These two are
// disjoint parts of `__global`.
#define device __attribute__((opencl_global_device))
#define constant const __attribute__((opencl_global_host))
#define threadgroup __local
#define thread __private

// Keywords and built-in types of OpenCL that are ordinary names in MSL.
#define addrspace_cast __mtlc_addrspace_cast
#define atomic_float __mtlc_atomic_float
#define atomic_half __mtlc_atomic_half
#define atomic_int __mtlc_atomic_int
#define atomic_long __mtlc_atomic_long
#define atomic_uint __mtlc_atomic_uint
#define atomic_ulong __mtlc_atomic_ulong
#define generic __mtlc_generic
#define global __mtlc_global
#define local __mtlc_local
#define pipe __mtlc_pipe
#define read_only __mtlc_read_only
#define read_write __mtlc_read_write
#define vec_step __mtlc_vec_step
#define write_only __mtlc_write_only

// OpenCL's `half` has no calling convention on CPUs.
#define half _Float16

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = uchar;
using uint16_t = ushort;
using uint32_t = uint;
using uint64_t = ulong;
using size_t = ulong;
using ptrdiff_t = long;
using intptr_t = long;
using uintptr_t = ulong;

template <class To, class From> constexpr To as_type(From value) {
  static_assert(sizeof(To) == sizeof(From), "as_type needs two types of the same size");
  return __builtin_bit_cast(To, value);
}

namespace __mtlc {

constexpr bool harsh = MTLC_HARSH;

template <bool Condition, class T = int> struct enable {};
template <class T> struct enable<true, T> { using type = T; };
// The type of a template parameter that removes an overload unless `Condition` holds.
template <bool Condition> using when = typename enable<Condition>::type;
// `T`, in a parameter from which nothing is deduced.
template <class T> using same = typename enable<sizeof(T) != 0, T>::type;

// A value that Metal leaves undefined: `usual`, or in harsh mode NaN or all ones.
template <class T> T undefined(T usual) {
  if (harsh && !__is_same(T, bool))
    __builtin_memset(&usual, 0xff, sizeof(T));
  return usual;
}

// A class, because compilers' support libraries do not all have the conversions of `__bf16`.
struct bfloat {
  ushort bits;

  bfloat() = default;
  constexpr explicit bfloat(float value) : bits(round(as_type<uint>(value))) {}
  constexpr operator float() const { return as_type<float>(uint(bits) << 16); }
  constexpr bfloat operator-() const { return as_type<bfloat>(ushort(bits ^ 0x8000)); }

  static constexpr ushort round(uint bits) {
    if ((bits & 0x7fffffff) > 0x7f800000)
      return bits >> 16 | 0x40;
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }

#define MTLC_OPERATOR(op)                                                                          \
  friend constexpr bfloat operator op(bfloat a, bfloat b) { return bfloat(float(a) op float(b)); } \
  friend bfloat &operator op##=(bfloat &a, bfloat b) { return a = a op b; }
  MTLC_OPERATOR(+) MTLC_OPERATOR(-) MTLC_OPERATOR(*) MTLC_OPERATOR(/)
#undef MTLC_OPERATOR
};

template <class T> constexpr bool is_real = __is_same(T, float) || __is_same(T, half);
template <class T> constexpr bool is_integer = __is_integral(T) && !__is_same(T, bool);
template <class T>
constexpr bool is_scalar = __is_integral(T) || is_real<T> || __is_same(T, bfloat);

// `operand() = x` is a copy of `x` in no address space.
struct operand {
  template <class T> constexpr T operator=(T value) const { return value; }
};

// The type of a program-scope variable, as seen in the `constant` address space.
template <class T> struct in_constant;
template <class T> struct in_constant<const __global T> { using type = constant T; };

} // namespace __mtlc

#if __METAL_VERSION__ >= 310
using bfloat = __mtlc::bfloat;
#endif

#define MTLC_EACH_INTEGER(X)                                                                       \
  X(char) X(int8_t) X(uchar) X(short) X(ushort) X(int) X(uint) X(long) X(ulong)

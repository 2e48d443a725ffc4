// What MSL has before any #include: address spaces and scalar types.
//
// clang's plain C++ cannot copy a struct between address spaces or qualify a member function with
// one. Its C++ for OpenCL can, so that is the mode in which generated MSL is compiled. That mode
// refuses much that people write, so hand-written MSL is plain C++ with one address space.
#pragma once

#if MTLC_HAND_WRITTEN
#define device
#define constant const
#define threadgroup
#define thread
#define __global
#else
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
#endif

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

constexpr bool harsh = MTLC_HARSH, hand_written = MTLC_HAND_WRITTEN;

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

constexpr ushort round_to_bfloat(uint bits) {
  if ((bits & 0x7fffffff) > 0x7f800000)
    return bits >> 16 | 0x40;
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

#if MTLC_HAND_WRITTEN
// Overloads and conversions choose as in MSL only if this is a built-in type.
using bfloat = __bf16;
// For source/hand_written/relatives.rs.
using wide_real = double;
#else
// A class, which refuses the implicit conversions that MSL refuses.
struct bfloat {
  ushort bits;

  bfloat() = default;
  constexpr explicit bfloat(float value) : bits(round_to_bfloat(as_type<uint>(value))) {}
  constexpr operator float() const { return as_type<float>(uint(bits) << 16); }
  constexpr bfloat operator-() const { return as_type<bfloat>(ushort(bits ^ 0x8000)); }

#define MTLC_OPERATOR(op)                                                                          \
  friend constexpr bfloat operator op(bfloat a, bfloat b) { return bfloat(float(a) op float(b)); } \
  friend bfloat &operator op##=(bfloat &a, bfloat b) { return a = a op b; }
  MTLC_OPERATOR(+) MTLC_OPERATOR(-) MTLC_OPERATOR(*) MTLC_OPERATOR(/)
#undef MTLC_OPERATOR
};
#endif

template <class T> constexpr bool is_real = __is_same(T, float) || __is_same(T, half);
template <class T> constexpr bool is_integer = __is_integral(T) && !__is_same(T, bool);
template <class T>
constexpr bool is_scalar = __is_integral(T) || is_real<T> || __is_same(T, bfloat);

// `T(x)`, also between `half` and `bfloat`, which clang does not cast to each other.
template <class T> constexpr bool is_narrow = __is_same(T, half) || __is_same(T, bfloat);
template <class T, class From> constexpr T convert(From x) {
  if constexpr (is_narrow<T> && is_narrow<From> && !__is_same(T, From))
    return T(float(x));
  else
    return T(x);
}

// A cast to `T` does what `convert` does, if a cast to `bridge<T>` comes first.
template <class T> struct converted {
  T value;
  template <class From> constexpr explicit converted(From x) : value(convert<T>(x)) {}
  constexpr explicit operator T() const { return value; }
};
template <class T, bool = is_narrow<__remove_cv(T)>> struct bridge_of { using type = T; };
template <class T> struct bridge_of<T, true> { using type = converted<__remove_cv(T)>; };
template <class T> using bridge = typename bridge_of<T>::type;

// `operand() = x` is a copy of `x` in no address space.
struct operand {
  template <class T> constexpr T operator=(T value) const { return value; }
};

// The type of a program-scope variable, as seen in the `constant` address space.
template <class T> struct in_constant;
template <class T> struct in_constant<const __global T> { using type = constant T; };

} // namespace __mtlc

#if MTLC_HAND_WRITTEN
// Compilers' support libraries do not all have these conversions.
extern "C" __attribute__((used)) inline __bf16 __truncsfbf2(float value) {
  return as_type<__bf16>(__mtlc::round_to_bfloat(as_type<uint>(value)));
}
extern "C" __attribute__((used)) inline __bf16 __truncdfbf2(double value) {
  volatile float narrower = value;
  return __truncsfbf2(narrower);
}
#endif

#if __METAL_VERSION__ >= 310
using bfloat = __mtlc::bfloat;
#endif

#define MTLC_EACH_INTEGER(X)                                                                       \
  X(char) X(int8_t) X(uchar) X(short) X(ushort) X(int) X(uint) X(long) X(ulong)

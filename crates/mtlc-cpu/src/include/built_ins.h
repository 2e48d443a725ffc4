// What only hand-written MSL needs: functions of `bfloat`, and the built-ins of Apple's compiler that
// libraries call to define their own.
#pragma once

#include "simdgroup_matrix.h"

// The last argument of a built-in mathematical function.
#define __METAL_PRECISE_MATH__ false
#define __METAL_FAST_MATH__ true
#define __METAL_MAYBE_FAST_MATH__ true

namespace __mtlc {
template <class... A>
constexpr bool has_bfloat = (__is_same(A, bfloat) || ...) && (is_scalar<A> && ...);
}

namespace metal {

using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
using ::uchar, ::ushort, ::uint, ::ulong, ::size_t, ::ptrdiff_t, ::intptr_t, ::uintptr_t, ::as_type;
#define MTLC_VECTORS(T)                                                                            \
  using ::T##2, ::T##3, ::T##4, ::packed_##T##2, ::packed_##T##3, ::packed_##T##4;
MTLC_VECTORS(bool) MTLC_VECTORS(char) MTLC_VECTORS(uchar) MTLC_VECTORS(short) MTLC_VECTORS(ushort)
MTLC_VECTORS(int) MTLC_VECTORS(uint) MTLC_VECTORS(long) MTLC_VECTORS(ulong) MTLC_VECTORS(half)
MTLC_VECTORS(float)
#if __METAL_VERSION__ >= 310
MTLC_VECTORS(bfloat)
#endif
#undef MTLC_VECTORS

// MSL would rather convert a `bfloat` to `float` than to an integer. C++ finds the two equally good.
#define MTLC_WIDEN(name)                                                                           \
  template <class... A, __mtlc::when<__mtlc::has_bfloat<A...>> = 0> auto name(A... a) {            \
    return name(float(a)...);                                                                      \
  }
MTLC_WIDEN(abs) MTLC_WIDEN(clamp) MTLC_WIDEN(max) MTLC_WIDEN(min)
MTLC_WIDEN(max3) MTLC_WIDEN(median3) MTLC_WIDEN(min3)
#undef MTLC_WIDEN

// A scalar or a packed vector, and then a vector.
template <class A, class B, int N, class Shape = __mtlc::first_vector<A, B>,
          class V = vec<typename Shape::element, N>, __mtlc::when<!__is_same(A, V)> = 0>
V select(A otherwise, B then, vec<bool, N> condition) {
  return select(V(otherwise), V(then), condition);
}

#if __METAL_VERSION__ >= 310
namespace fast { using metal::nextafter; }
namespace precise { using metal::nextafter; }
#endif

// A promise that a value is the same in all threads, which only helps a GPU's compiler.
template <class T> using uniform = T;
template <class T> constexpr T make_uniform(T value) { return value; }

template <class T> struct __is_valid_simdgroup_type : bool_constant<__mtlc::is_shared<T>> {};

#if __METAL_VERSION__ >= 320
// As in Metal unless logging is turned on, messages go nowhere.
struct os_log {
  constexpr os_log(const char *, const char *) {}
#define MTLC_LEVEL(name)                                                                           \
  template <class... A> void name(const char *, A...) const {}
  MTLC_LEVEL(log) MTLC_LEVEL(log_debug) MTLC_LEVEL(log_info)
  MTLC_LEVEL(log_error) MTLC_LEVEL(log_fault)
#undef MTLC_LEVEL
};
constexpr os_log os_log_default("", "");
#endif

} // namespace metal

#define MTLC_BUILT_IN(name, parameters, ...)                                                       \
  template <class T> auto __metal_##name parameters {                                              \
    return is_fast ? metal::fast::name(__VA_ARGS__) : metal::precise::name(__VA_ARGS__);           \
  }
#define MTLC_UNARY(name, ...) MTLC_BUILT_IN(name, (T x, bool is_fast), x)
#define MTLC_BINARY(name, ...) MTLC_BUILT_IN(name, (T x, T y, bool is_fast), x, y)
#define MTLC_TERNARY(name) MTLC_BUILT_IN(name, (T x, T y, T z, bool is_fast = false), x, y, z)
MTLC_EACH_UNARY(MTLC_UNARY)
MTLC_UNARY(ceil) MTLC_UNARY(fabs) MTLC_UNARY(floor) MTLC_UNARY(fract) MTLC_UNARY(rint)
MTLC_UNARY(round) MTLC_UNARY(saturate) MTLC_UNARY(trunc)
MTLC_EACH_BINARY(MTLC_BINARY)
MTLC_BINARY(copysign) MTLC_BINARY(fdim) MTLC_BINARY(fmax) MTLC_BINARY(fmin) MTLC_BINARY(fmod)
MTLC_TERNARY(clamp) MTLC_TERNARY(fma) MTLC_TERNARY(fmax3) MTLC_TERNARY(fmedian3) MTLC_TERNARY(fmin3)
MTLC_BUILT_IN(ldexp, (T x, int exponent, bool is_fast), x, exponent)
MTLC_BUILT_IN(frexp, (T x, int *exponent, bool is_fast = false), x, *exponent)
#undef MTLC_BINARY
#undef MTLC_BUILT_IN
#undef MTLC_TERNARY
#undef MTLC_UNARY

inline float __metal_nextafter(float x, float y) { return __mtlc::next_after<float, uint>(x, y); }
template <class T> T __metal_get_simdgroup_size(T) { return __mtlc::simd_width; }
template <class T> T __metal_get_thread_index_in_simdgroup(T) {
  return __mtlc::host::thread_index() % __mtlc::simd_width;
}
inline float __metal_simd_xor(float x) { return as_type<float>(metal::simd_xor(as_type<uint>(x))); }

// A matrix is a vector of 64, of which each lane uses the first two.
template <class D, class A, class B, class C>
metal::vec<D, 64> __metal_simdgroup_matrix_8x8_multiply_accumulate(
    const metal::vec<A, 64> &a, const metal::vec<B, 64> &b, const metal::vec<C, 64> &c,
    metal::vec<D, 64> result) {
  auto matrix = []<class T>(const metal::vec<T, 64> &from) {
    metal::simdgroup_matrix<T, 8> to;
    to.thread_elements() = {from.x, from.y};
    return to;
  };
  metal::simdgroup_matrix<D, 8> d;
  metal::simdgroup_multiply_accumulate(d, matrix(a), matrix(b), matrix(c));
  result.x = d.thread_elements().x, result.y = d.thread_elements().y;
  return result;
}

#define MTLC_FORWARD(name)                                                                         \
  template <class... A> auto __metal_simd_##name(A... a) { return metal::simd_##name(a...); }      \
  template <class... A> auto __metal_quad_##name(A... a) { return metal::quad_##name(a...); }
MTLC_FORWARD(all) MTLC_FORWARD(and) MTLC_FORWARD(any) MTLC_FORWARD(broadcast)
MTLC_FORWARD(broadcast_first) MTLC_FORWARD(is_first) MTLC_FORWARD(max) MTLC_FORWARD(min)
MTLC_FORWARD(or) MTLC_FORWARD(prefix_exclusive_product) MTLC_FORWARD(prefix_exclusive_sum)
MTLC_FORWARD(prefix_inclusive_product) MTLC_FORWARD(prefix_inclusive_sum) MTLC_FORWARD(product)
MTLC_FORWARD(shuffle) MTLC_FORWARD(shuffle_and_fill_down) MTLC_FORWARD(shuffle_and_fill_up)
MTLC_FORWARD(shuffle_down) MTLC_FORWARD(shuffle_rotate_down) MTLC_FORWARD(shuffle_rotate_up)
MTLC_FORWARD(shuffle_up) MTLC_FORWARD(shuffle_xor) MTLC_FORWARD(sum) MTLC_FORWARD(xor)
#undef MTLC_FORWARD

// Integer functions, and the relational functions that take any type. math.h has the names that
// integers share with floats.
#pragma once

#include "math.h"

namespace __mtlc {

template <class T> constexpr uint width = 8 * sizeof(T);
template <class T> ulong zero_extend(T x) { return ulong(x) & ~0ul >> (64 - width<T>); }

// Wide enough for a product of two `T` plus a third.
template <class T> using wide = metal::conditional_t<__is_signed(T), __int128, unsigned __int128>;

template <class T, class Wide> T saturate_to(Wide x) {
  using limits = metal::numeric_limits<T>;
  return x < limits::min() ? limits::min() : x > limits::max() ? limits::max() : T(x);
}

} // namespace __mtlc

namespace metal {

#define MTLC_FUNCTION(name, parameters, ...)                                                       \
  template <class T, __mtlc::when<__mtlc::is_integer<T>> = 0> T name parameters {                  \
    using namespace __mtlc;                                                                        \
    __VA_ARGS__;                                                                                   \
  }                                                                                                \
  MTLC_LIFT(name)

MTLC_FUNCTION(addsat, (T x, T y), return saturate_to<T>(__int128(x) + y))
MTLC_FUNCTION(subsat, (T x, T y), return saturate_to<T>(__int128(x) - y))
MTLC_FUNCTION(madsat, (T x, T y, T z), return saturate_to<T>(wide<T>(x) * y + z))
MTLC_FUNCTION(hadd, (T x, T y), return (wide<T>(x) + y) >> 1)
MTLC_FUNCTION(rhadd, (T x, T y), return (wide<T>(x) + y + 1) >> 1)
MTLC_FUNCTION(mulhi, (T x, T y), return wide<T>(x) * y >> width<T>)
MTLC_FUNCTION(madhi, (T x, T y, T z), return ulong(mulhi(x, y)) + z)
MTLC_FUNCTION(mul24, (T x, T y), return ulong(x) * y)
MTLC_FUNCTION(mad24, (T x, T y, T z), return ulong(x) * y + z)
MTLC_FUNCTION(popcount, (T x), return __builtin_popcountl(zero_extend(x)))
MTLC_FUNCTION(clz, (T x), return x ? __builtin_clzl(zero_extend(x)) - (64 - width<T>) : width<T>)
MTLC_FUNCTION(ctz, (T x), return x ? __builtin_ctzl(x) : width<T>)
MTLC_FUNCTION(reverse_bits, (T x), return __builtin_bitreverse64(x) >> (64 - width<T>))
MTLC_FUNCTION(rotate, (T x, T count),
              uint left = count & (width<T> - 1);
              return zero_extend(x) << left | zero_extend(x) >> (width<T> - left) % width<T>)
MTLC_FUNCTION(extract_bits, (T x, uint offset, uint bits),
              if (ulong(offset) + bits > width<T>) return undefined(T(0));
              return bits ? T(ulong(x) << (width<T> - offset - bits)) >> (width<T> - bits) : 0)
MTLC_FUNCTION(insert_bits, (T base, T insert, uint offset, uint bits),
              if (ulong(offset) + bits > width<T>) return undefined(base);
              ulong mask = bits ? ~0ul >> (64 - bits) << offset : 0;
              return (base & ~mask) | (ulong(insert) << offset & mask))
#undef MTLC_FUNCTION

template <class T, __mtlc::when<__mtlc::is_integer<T>> = 0> __make_unsigned(T) absdiff(T x, T y) {
  return x < y ? ulong(y) - x : ulong(x) - y;
}
MTLC_LIFT(absdiff)

#define MTLC_SELECT(T)                                                                             \
  inline T select(T otherwise, T then, bool condition) { return condition ? then : otherwise; }
MTLC_EACH_INTEGER(MTLC_SELECT)
MTLC_SELECT(bool) MTLC_SELECT(half) MTLC_SELECT(float) MTLC_SELECT(__mtlc::bfloat)
#undef MTLC_SELECT

template <class T, int N>
vec<T, N> select(vec<T, N> otherwise, __mtlc::same<vec<T, N>> then,
                 __mtlc::same<vec<bool, N>> condition) {
  for (int i = 0; i < N; ++i)
    otherwise[i] = condition[i] ? then[i] : otherwise[i];
  return otherwise;
}

inline bool any(bool x) { return x; }
inline bool all(bool x) { return x; }
template <int N> bool any(vec<bool, N> x) { return __builtin_reduce_or(x.lanes); }
template <int N> bool all(vec<bool, N> x) { return __builtin_reduce_and(x.lanes); }

} // namespace metal

// Floating-point functions.
//
// Each is computed in double and rounded. Harsh mode then moves the result as far as the
// specification's accuracy tables allow. A function with no namespace is the `fast` one, because
// MTL1's loader compiles source with fast math.
#pragma once

#include "utility.h"

namespace __mtlc {

constexpr double pi = as_type<double>(0x400921fb54442d18ul);

// Results that the edge-case rules fix, and that harsh mode leaves alone.
inline bool is_pinned(float x) { return !__builtin_isnormal(x) || __builtin_fabsf(x) == 1.0f; }
// A direction that looks random and is the same in every run.
inline int direction(float x) { return as_type<uint>(x) * 0x9e3779b1u >> 31 ? 1 : -1; }

// `exact` with an error of under `ulps` units in the last place.
inline float within_ulps(float ulps, float exact) {
  if (!harsh || is_pinned(exact))
    return exact;
  uint steps = uint(__builtin_fminf(ulps, 1024.0f)) - 1;
  float moved = as_type<float>(as_type<uint>(exact) + direction(exact) * steps);
  return __builtin_isnormal(moved) ? moved : exact;
}

// `exact` with an absolute error of under `bound`.
inline float within(float bound, float exact) {
  return !harsh || is_pinned(exact) ? exact : exact + direction(exact) * 0.75f * bound;
}

// A fast sine or cosine has its bound only for `half_turns` up to 1. Beyond, the error grows.
inline float wave_within(float half_turns, float exact) {
  float size = __builtin_fabsf(half_turns);
  return within(size <= 1 ? 0x1p-13f : __builtin_fminf(0x1p-12f * size, 1.0f), exact);
}

// A fast logarithm of `x` has an absolute bound near 1 and a relative one elsewhere.
inline float logarithm_within(float bound, float ulps, float x, float exact) {
  return x >= 0.5f && x <= 2 ? within(bound, exact) : within_ulps(ulps, exact);
}

// Functions of `half` may err by one unit.
inline half to_half(float exact) {
  return half(!harsh || is_pinned(exact) ? exact : exact * (1.0f + direction(exact) * 0x1p-12f));
}

// sin(pi * x), exact where that is 0 or 1.
inline double sin_pi(double x) {
  double nearest = __builtin_rint(x), sine = __builtin_sin(pi * (x - nearest));
  return sine == 0 ? x * 0 : __builtin_fmod(nearest, 2) == 0 ? sine : -sine;
}
inline double cos_pi(double x) { return sin_pi(0.5f - __builtin_fabs(__builtin_remainder(x, 2))); }

inline double power_of_positive(double x, double y) {
  bool indeterminate = (y == 0 && (x == 0 || __builtin_isinf(x))) || (x == 1 && __builtin_isinf(y));
  return x >= 0 && y == y && !indeterminate ? __builtin_pow(__builtin_fabs(x), y) : NAN;
}

// The result of a fast function, which is undefined if an argument is NaN.
inline float unless_nan(float a, float b, float result) {
  return __builtin_isunordered(a, b) ? undefined(result) : result;
}

// Rounds once. The sum is first rounded to odd, which keeps what rounding to `half` needs to know.
inline half fused_half(float a, float b, float c) {
  float product = a * b, sum = product + c;
  float part = sum - product, error = (product - (sum - part)) + (c - part);
  uint bits = as_type<uint>(sum);
  if (__builtin_islessgreater(error, 0.0f) && !(bits & 1))
    bits += (error > 0) == (sum > 0) ? 1 : -1;
  return half(as_type<float>(bits));
}

template <class T, class Bits> T next_after(T from, T to) {
  if (from != from || to != to)
    return from + to;
  if (from == to)
    return to;
  if (from == 0)
    return to > 0 ? as_type<T>(Bits(1)) : -as_type<T>(Bits(1));
  return as_type<T>(Bits(as_type<Bits>(from) + ((from < to) == (from > 0) ? 1 : -1)));
}

} // namespace __mtlc

// X(name, the exact value, ULPs when precise, the harsh result when fast, given `exact`)
#define MTLC_EACH_UNARY(X)                                                                         \
  X(acos, __builtin_acos(x), 4, within_ulps(5, exact))                                             \
  X(asin, __builtin_asin(x), 4, within_ulps(5, exact))                                             \
  X(atan, __builtin_atan(x), 5, within_ulps(5, exact))                                             \
  X(cos, __builtin_cos(x), 4, wave_within(x / pi, exact))                                          \
  X(sin, __builtin_sin(x), 4, wave_within(x / pi, exact))                                          \
  X(cospi, __mtlc::cos_pi(x), 4, wave_within(x, exact))                                            \
  X(sinpi, __mtlc::sin_pi(x), 4, wave_within(x, exact))                                            \
  X(tan, __builtin_tan(x), 6, sin(x) / cos(x))                                                     \
  X(tanpi, __mtlc::sin_pi(x) / __mtlc::cos_pi(x), 6, sinpi(x) / cospi(x))                          \
  X(exp, __builtin_exp(x), 4, within_ulps(3 + 2 * __builtin_fabsf(x), exact))                      \
  X(exp2, __builtin_exp2(x), 4, within_ulps(3 + 2 * __builtin_fabsf(x), exact))                    \
  X(exp10, __builtin_pow(10, x), 4, within_ulps(3 + 2 * __builtin_fabsf(x), exact))                \
  X(log, __builtin_log(x), 4, logarithm_within(0x1p-21f, 3, x, exact))                             \
  X(log2, __builtin_log2(x), 4, logarithm_within(0x1p-22f, 2, x, exact))                           \
  X(log10, __builtin_log10(x), 4, log2(x) * 0.30102999566f)                                        \
  X(cosh, __builtin_cosh(x), 4, 0.5f * (exp(x) + exp(-x)))                                         \
  X(sinh, __builtin_sinh(x), 4, 0.5f * (exp(x) - exp(-x)))                                         \
  X(tanh, __builtin_tanh(x), 5, (exp(2 * x) - 1) / (exp(2 * x) + 1))                               \
  X(rsqrt, 1 / __builtin_sqrt(x), 1, within_ulps(2, exact))                                        \
  X(sqrt, __builtin_sqrtf(x), 1, within_ulps(2, exact))                                            \
  X(acosh, __builtin_acosh(x), 4, log(x + sqrt(x * x - 1)))                                        \
  X(asinh, __builtin_asinh(x), 4, log(x + sqrt(x * x + 1)))                                        \
  X(atanh, __builtin_atanh(x), 5, 0.5f * log((1 + x) / (1 - x)))
#define MTLC_EACH_BINARY(X)                                                                        \
  X(atan2, __builtin_atan2(x, y), 6, x == 0 || y == 0 ? NAN : within_ulps(6, exact))               \
  X(divide, x / y, 1, within_ulps(2, exact))                                                       \
  X(pow, __builtin_pow(x, y), 16, exp2(y * log2(x)))                                               \
  X(powr, __mtlc::power_of_positive(x, y), 16, exp2(y * log2(x)))

// The functions whose results have no error, given `fmin` and `fmax`.
#define MTLC_EXACT_FUNCTIONS(T, below_one)                                                         \
  inline T abs(T x) { return __builtin_elementwise_abs(x); }                                       \
  inline T fabs(T x) { return abs(x); }                                                            \
  inline T ceil(T x) { return __builtin_ceilf(x); }                                                \
  inline T floor(T x) { return __builtin_floorf(x); }                                              \
  inline T rint(T x) { return __builtin_rintf(x); }                                                \
  inline T round(T x) { return __builtin_roundf(x); }                                              \
  inline T trunc(T x) { return __builtin_truncf(x); }                                              \
  inline T copysign(T x, T y) { return __builtin_copysignf(x, y); }                                \
  inline T fdim(T x, T y) { return x <= y ? T(0) : x - y; }                                        \
  inline T fract(T x) {                                                                            \
    return x != x ? x : __builtin_isinf(x) ? T(0) : fmin(x - floor(x), T(below_one));              \
  }                                                                                                \
  inline T ldexp(T x, int exponent) { return __builtin_ldexpf(x, exponent); }                      \
  inline int ilogb(T x) { return x == 0 || x != x ? INT_MIN : __builtin_ilogbf(x); }               \
  inline T max(T x, T y) { return fmax(x, y); }                                                    \
  inline T min(T x, T y) { return fmin(x, y); }                                                    \
  inline T fmax3(T x, T y, T z) { return fmax(x, fmax(y, z)); }                                    \
  inline T fmin3(T x, T y, T z) { return fmin(x, fmin(y, z)); }                                    \
  inline T fmedian3(T x, T y, T z) { return fmax(fmin(x, y), fmin(fmax(x, y), z)); }               \
  inline T max3(T x, T y, T z) { return fmax3(x, y, z); }                                          \
  inline T min3(T x, T y, T z) { return fmin3(x, y, z); }                                          \
  inline T median3(T x, T y, T z) { return fmedian3(x, y, z); }                                    \
  inline T clamp(T x, T low, T high) {                                                             \
    T result = fmin(fmax(x, low), high);                                                           \
    return low > high ? __mtlc::undefined(result) : result;                                        \
  }                                                                                                \
  inline T saturate(T x) { return clamp(x, T(0), T(1)); }                                          \
  inline T frexp(T x, thread int &exponent) { return __builtin_frexpf(x, &exponent); }             \
  inline T modf(T x, thread T &whole) {                                                            \
    whole = trunc(x);                                                                              \
    return copysign(__builtin_isinf(x) ? T(0) : x - whole, x);                                     \
  }                                                                                                \
  inline T sincos(T x, thread T &cosine) { return cosine = cos(x), sin(x); }

// X(name) for the functions above that take only values.
#define MTLC_EACH_EXACT(X)                                                                         \
  X(abs) X(fabs) X(ceil) X(floor) X(rint) X(round) X(trunc) X(copysign) X(fdim) X(fract) X(ldexp)  \
  X(ilogb) X(fmax) X(fmin) X(max) X(min) X(fmax3) X(fmin3) X(fmedian3) X(max3) X(min3) X(median3)  \
  X(clamp) X(saturate) X(fmod)

// The vector form of a function with a second result.
#define MTLC_LIFT_SECOND(name, Second, condition)                                                  \
  template <class T, int N, __mtlc::when<condition> = 0>                                           \
  vec<T, N> name(vec<T, N> x, thread vec<Second, N> &second) {                                     \
    for (int i = 0; i < N; ++i) {                                                                  \
      Second lane;                                                                                 \
      x[i] = name(T(x[i]), lane);                                                                  \
      second[i] = lane;                                                                            \
    }                                                                                              \
    return x;                                                                                      \
  }

// `fast` and `precise` have functions of `float` alone.
#define MTLC_LIFT_FLOAT(name, ...) MTLC_LIFT_IF(name, __is_same(T, float))
#define MTLC_FLOAT_NAMESPACE                                                                       \
  MTLC_EXACT_FUNCTIONS(float, 0x1.fffffep-1f)                                                      \
  inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }                  \
  MTLC_EACH_UNARY(MTLC_LIFT_FLOAT) MTLC_EACH_BINARY(MTLC_LIFT_FLOAT)                               \
  MTLC_EACH_EXACT(MTLC_LIFT_FLOAT) MTLC_LIFT_FLOAT(fma)                                            \
  MTLC_LIFT_SECOND(frexp, int, __is_same(T, float))                                                \
  MTLC_LIFT_SECOND(modf, T, __is_same(T, float))                                                   \
  MTLC_LIFT_SECOND(sincos, T, __is_same(T, float))

namespace metal {

namespace precise {
#define MTLC_UNARY(name, value, ulps, ...)                                                         \
  inline float name(float x) { return __mtlc::within_ulps(ulps, value); }
#define MTLC_BINARY(name, value, ulps, ...)                                                        \
  inline float name(float x, float y) { return __mtlc::within_ulps(ulps, value); }
MTLC_EACH_UNARY(MTLC_UNARY)
MTLC_EACH_BINARY(MTLC_BINARY)
#undef MTLC_UNARY
#undef MTLC_BINARY
inline float fmax(float x, float y) { return __builtin_fmaxf(x, y); }
inline float fmin(float x, float y) { return __builtin_fminf(x, y); }
inline float fmod(float x, float y) { return __builtin_fmodf(x, y); }
MTLC_FLOAT_NAMESPACE
} // namespace precise

namespace fast {
#define MTLC_BODY(value, harsh_result)                                                             \
  using namespace __mtlc;                                                                          \
  float exact = value;                                                                             \
  return harsh ? harsh_result : exact;
#define MTLC_UNARY(name, value, ulps, harsh_result)                                                \
  inline float name(float x) { MTLC_BODY(value, (harsh_result)) }
#define MTLC_BINARY(name, value, ulps, harsh_result)                                               \
  inline float name(float x, float y) { MTLC_BODY(value, (harsh_result)) }
MTLC_EACH_UNARY(MTLC_UNARY)
MTLC_EACH_BINARY(MTLC_BINARY)
#undef MTLC_UNARY
#undef MTLC_BINARY
#undef MTLC_BODY
inline float fmax(float x, float y) { return __mtlc::unless_nan(x, y, __builtin_fmaxf(x, y)); }
inline float fmin(float x, float y) { return __mtlc::unless_nan(x, y, __builtin_fminf(x, y)); }
inline float fmod(float x, float y) {
  return __mtlc::harsh ? x - y * __builtin_truncf(x / y) : __builtin_fmodf(x, y);
}
MTLC_FLOAT_NAMESPACE
} // namespace fast

#define MTLC_USE(name, ...) using fast::name;
MTLC_EACH_UNARY(MTLC_USE)
MTLC_EACH_BINARY(MTLC_USE)
MTLC_EACH_EXACT(MTLC_USE)
MTLC_USE(fma) MTLC_USE(frexp) MTLC_USE(modf) MTLC_USE(sincos)
#undef MTLC_USE

#define MTLC_UNARY(name, value, ulps, ...)                                                         \
  inline half name(half argument) {                                                                \
    float x = argument, exact = value;                                                             \
    return ulps == 1 ? half(exact) : __mtlc::to_half(exact);                                       \
  }
#define MTLC_BINARY(name, value, ulps, ...)                                                        \
  inline half name(half first, half second) {                                                      \
    float x = first, y = second, exact = value;                                                    \
    return ulps == 1 ? half(exact) : __mtlc::to_half(exact);                                       \
  }
MTLC_EACH_UNARY(MTLC_UNARY)
MTLC_EACH_BINARY(MTLC_BINARY)
#undef MTLC_UNARY
#undef MTLC_BINARY
inline half fmax(half x, half y) { return __builtin_fmaxf(x, y); }
inline half fmin(half x, half y) { return __builtin_fminf(x, y); }
inline half fmod(half x, half y) { return __builtin_fmodf(x, y); }
inline half fma(half a, half b, half c) { return __mtlc::fused_half(a, b, c); }
MTLC_EXACT_FUNCTIONS(half, 0x1.ffcp-1f)

// The vector forms for `half`, and for the integer functions of the same names.
#define MTLC_LIFT_OTHER(name, ...) MTLC_LIFT_IF(name, !__is_same(T, float))
#define MTLC_INTEGER_FORMS(T)                                                                      \
  inline T abs(T x) { return x < 0 ? T(0ul - x) : x; }                                             \
  inline T max(T x, T y) { return x < y ? y : x; }                                                 \
  inline T min(T x, T y) { return y < x ? y : x; }                                                 \
  inline T max3(T x, T y, T z) { return max(x, max(y, z)); }                                       \
  inline T min3(T x, T y, T z) { return min(x, min(y, z)); }                                       \
  inline T median3(T x, T y, T z) { return max(min(x, y), min(max(x, y), z)); }                    \
  inline T clamp(T x, T low, T high) {                                                             \
    T result = min(max(x, low), high);                                                             \
    return low > high ? __mtlc::undefined(result) : result;                                        \
  }
MTLC_EACH_INTEGER(MTLC_INTEGER_FORMS)
#undef MTLC_INTEGER_FORMS
MTLC_EACH_UNARY(MTLC_LIFT_OTHER)
MTLC_EACH_BINARY(MTLC_LIFT_OTHER)
MTLC_EACH_EXACT(MTLC_LIFT_OTHER)
MTLC_LIFT_OTHER(fma)
MTLC_LIFT_SECOND(frexp, int, __is_same(T, half))
MTLC_LIFT_SECOND(modf, T, __is_same(T, half))
MTLC_LIFT_SECOND(sincos, T, __is_same(T, half))

// The inner loop of most kernels, as one instruction.
inline float4 fma(float4 a, float4 b, float4 c) {
  return float4::wrap(__builtin_elementwise_fma(a.lanes, b.lanes, c.lanes));
}

#define MTLC_COMMON(T)                                                                             \
  inline T mix(T x, T y, T a) { return x + (y - x) * a; }                                          \
  inline T sign(T x) { return x > 0 ? T(1) : x < 0 ? T(-1) : x == 0 ? x : T(0); }                  \
  inline T step(T edge, T x) { return x < edge ? T(0) : T(1); }                                    \
  inline T smoothstep(T low, T high, T x) {                                                        \
    T t = saturate((x - low) / (high - low));                                                      \
    return t * t * (T(3) - T(2) * t);                                                              \
  }                                                                                                \
  inline bool isfinite(T x) { return __builtin_isfinite(x); }                                      \
  inline bool isinf(T x) { return __builtin_isinf(x); }                                            \
  inline bool isnan(T x) { return x != x; }                                                        \
  inline bool isnormal(T x) { return __builtin_isnormal(x); }                                      \
  inline bool isordered(T x, T y) { return x == x && y == y; }                                     \
  inline bool isunordered(T x, T y) { return !isordered(x, y); }                                   \
  inline bool signbit(T x) { return __builtin_signbit(float(x)); }
MTLC_COMMON(float)
MTLC_COMMON(half)
#undef MTLC_COMMON
#define MTLC_LIFT_REAL(name) MTLC_LIFT_IF(name, __mtlc::is_real<T>)
MTLC_LIFT_REAL(mix) MTLC_LIFT_REAL(sign) MTLC_LIFT_REAL(step) MTLC_LIFT_REAL(smoothstep)
MTLC_LIFT_REAL(isfinite) MTLC_LIFT_REAL(isinf) MTLC_LIFT_REAL(isnan) MTLC_LIFT_REAL(isnormal)
MTLC_LIFT_REAL(isordered) MTLC_LIFT_REAL(isunordered) MTLC_LIFT_REAL(signbit)

#if __METAL_VERSION__ >= 310
inline float nextafter(float x, float y) { return __mtlc::next_after<float, uint>(x, y); }
inline half nextafter(half x, half y) { return __mtlc::next_after<half, ushort>(x, y); }
MTLC_LIFT_REAL(nextafter)
#endif

} // namespace metal

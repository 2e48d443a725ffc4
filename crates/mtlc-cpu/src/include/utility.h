// Type traits, limits and arrays.
#pragma once

#include "vector.h"

#define CHAR_BIT 8
#define CHAR_MAX 127
#define CHAR_MIN (-128)
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define LONG_MAX 9223372036854775807l
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615ul

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VALF INFINITY
#define HUGE_VALH half(INFINITY)
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define MAXFLOAT FLT_MAX
#define HALF_MAX 65504.0f16
#define HALF_MIN 0x1p-14f16
#define HALF_EPSILON 0x1p-10f16
#define MAXHALF HALF_MAX
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MIN

#define M_E_F 2.718281828459045f
#define M_LOG2E_F 1.442695040888963f
#define M_LOG10E_F 0.434294481903252f
#define M_LN2_F 0.693147180559945f
#define M_LN10_F 2.302585092994046f
#define M_PI_F 3.141592653589793f
#define M_PI_2_F 1.570796326794897f
#define M_PI_4_F 0.785398163397448f
#define M_1_PI_F 0.318309886183791f
#define M_2_PI_F 0.636619772367581f
#define M_2_SQRTPI_F 1.128379167095513f
#define M_SQRT2_F 1.414213562373095f
#define M_SQRT1_2_F 0.707106781186548f

// Subscripts whose result can be passed by reference in its object's address space. `enable_if`
// breaks the tie for a temporary, which has none.
#define MTLC_SUBSCRIPTS(T, member)                                                                 \
  MTLC_SUBSCRIPT(T, member, , )                                                                    \
  MTLC_SUBSCRIPT(T, member, __private, __attribute__((enable_if(true, ""))))                       \
  MTLC_SUBSCRIPT(T, member, __local, )
#define MTLC_SUBSCRIPT(T, member, space, preference)                                               \
  constexpr space T &operator[](size_t index) space preference { return member[index]; }           \
  constexpr const space T &operator[](size_t index) const space preference { return member[index]; }

namespace metal {

template <bool Condition, class T = void> struct enable_if : __mtlc::enable<Condition, T> {};
template <bool Condition, class T = void>
using enable_if_t = typename enable_if<Condition, T>::type;
template <bool Condition, class T, class F> struct conditional { using type = T; };
template <class T, class F> struct conditional<false, T, F> { using type = F; };
template <bool Condition, class T, class F>
using conditional_t = typename conditional<Condition, T, F>::type;

template <class T, T Value> struct integral_constant { static constexpr T value = Value; };
template <bool Value> using bool_constant = integral_constant<bool, Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class A, class B> struct is_same : bool_constant<__is_same(A, B)> {};
template <class A, class B> constexpr bool is_same_v = is_same<A, B>::value;

// These hold for a vector if they hold for its components.
#define MTLC_TRAIT(name, test)                                                                     \
  template <class T> struct name : bool_constant<test(__mtlc::element_of<T>)> {};                  \
  template <class T> constexpr bool name##_v = name<T>::value;
MTLC_TRAIT(is_arithmetic, __is_arithmetic)
MTLC_TRAIT(is_floating_point, __is_floating_point)
MTLC_TRAIT(is_integral, __is_integral)
MTLC_TRAIT(is_signed, __is_signed)
MTLC_TRAIT(is_unsigned, __is_unsigned)
#undef MTLC_TRAIT

template <class T> struct numeric_limits {
  static_assert(__mtlc::is_integer<T>, "this type has no numeric_limits");
  static constexpr T max() { return T(~0ul >> (64 - 8 * sizeof(T) + __is_signed(T))); }
  static constexpr T min() { return T(~max()); }
  static constexpr T lowest() { return min(); }
};
#define MTLC_LIMITS(T, prefix)                                                                     \
  template <> struct numeric_limits<T> {                                                           \
    static constexpr T max() { return prefix##_MAX; }                                              \
    static constexpr T min() { return prefix##_MIN; }                                              \
    static constexpr T lowest() { return -max(); }                                                 \
    static constexpr T epsilon() { return prefix##_EPSILON; }                                      \
    static constexpr T infinity() { return T(INFINITY); }                                          \
    static constexpr T quiet_NaN() { return T(NAN); }                                              \
  };
MTLC_LIMITS(float, FLT)
MTLC_LIMITS(half, HALF)
#undef MTLC_LIMITS
template <class T, int N> struct numeric_limits<vec<T, N>> {
  static constexpr vec<T, N> max() { return numeric_limits<T>::max(); }
  static constexpr vec<T, N> min() { return numeric_limits<T>::min(); }
  static constexpr vec<T, N> lowest() { return numeric_limits<T>::lowest(); }
  static constexpr vec<T, N> epsilon() { return numeric_limits<T>::epsilon(); }
  static constexpr vec<T, N> infinity() { return numeric_limits<T>::infinity(); }
  static constexpr vec<T, N> quiet_NaN() { return numeric_limits<T>::quiet_NaN(); }
};

template <class T, size_t N> struct array {
  T __elements[N];

  constexpr size_t size() const { return N; }
  MTLC_SUBSCRIPTS(T, __elements)
};

} // namespace metal

// numeric_limits.
#pragma once

#include "constants.h"
#include "type_traits.h"

namespace __mtlc {

// A type with `Digits` binary digits whose finite values are below 2 to the `Exponent`.
template <class T, int Digits, int Exponent> struct real_limits {
  static constexpr bool is_specialized = true, is_signed = true, is_integer = false,
                        is_exact = false, is_bounded = true, is_modulo = false,
                        has_infinity = true, has_quiet_NaN = true;
  static constexpr int radix = 2, digits = Digits, digits10 = (Digits - 1) * 301 / 1000,
                       max_digits10 = Digits * 301 / 1000 + 2, max_exponent = Exponent,
                       min_exponent = 3 - Exponent, max_exponent10 = Exponent * 301 / 1000,
                       min_exponent10 = (2 - Exponent) * 301 / 1000;

  static constexpr float __power(int exponent) { return as_type<float>(127 + exponent << 23); }
  static constexpr T max() { return T((2 - __power(1 - Digits)) * __power(Exponent - 1)); }
  static constexpr T min() { return T(__power(2 - Exponent)); }
  static constexpr T lowest() { return -max(); }
  static constexpr T epsilon() { return T(__power(1 - Digits)); }
  static constexpr T round_error() { return T(0.5f); }
  static constexpr T denorm_min() { return T(__power(2 - Exponent) * __power(1 - Digits)); }
  static constexpr T infinity() { return T(INFINITY); }
  static constexpr T quiet_NaN() { return T(NAN); }
  static constexpr T signaling_NaN() { return T(NAN); }
};

} // namespace __mtlc

namespace metal {

// Integers. As in C++, all is zero for a type that is no number. Libraries specialize this name.
template <class T, class = void> struct _numeric_limits_impl {
  static_assert(__mtlc::hand_written || __mtlc::is_integer<T>, "this type has no numeric_limits");
  static constexpr bool is_specialized = __is_integral(T), is_signed = __is_signed(T),
                        is_integer = is_specialized, is_exact = is_specialized,
                        is_bounded = is_specialized, is_modulo = __is_unsigned(T),
                        has_infinity = false, has_quiet_NaN = false;
  static constexpr int radix = 2,
                       digits = __mtlc::is_integer<T> ? 8 * sizeof(T) - is_signed : is_integer,
                       digits10 = digits * 301 / 1000;

  static constexpr T max() {
    if constexpr (is_integer)
      return T(~0ul >> (64 - digits));
    else
      return T();
  }
  static constexpr T min() {
    if constexpr (is_signed)
      return T(~max());
    else
      return T();
  }
  static constexpr T lowest() { return min(); }
  static constexpr T epsilon() { return T(); }
  static constexpr T round_error() { return T(); }
  static constexpr T denorm_min() { return T(); }
  static constexpr T infinity() { return T(); }
  static constexpr T quiet_NaN() { return T(); }
  static constexpr T signaling_NaN() { return T(); }
};
template <class T> struct numeric_limits : _numeric_limits_impl<T> {};
template <> struct numeric_limits<float> : __mtlc::real_limits<float, 24, 128> {};
template <> struct numeric_limits<half> : __mtlc::real_limits<half, 11, 16> {};
#if MTLC_HAND_WRITTEN
template <> struct numeric_limits<__mtlc::bfloat> : __mtlc::real_limits<__mtlc::bfloat, 8, 128> {};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};
#endif

template <class T, int N> struct numeric_limits<vec<T, N>> : numeric_limits<T> {
  static constexpr vec<T, N> max() { return numeric_limits<T>::max(); }
  static constexpr vec<T, N> min() { return numeric_limits<T>::min(); }
  static constexpr vec<T, N> lowest() { return numeric_limits<T>::lowest(); }
  static constexpr vec<T, N> epsilon() { return numeric_limits<T>::epsilon(); }
  static constexpr vec<T, N> infinity() { return numeric_limits<T>::infinity(); }
  static constexpr vec<T, N> quiet_NaN() { return numeric_limits<T>::quiet_NaN(); }
};

} // namespace metal

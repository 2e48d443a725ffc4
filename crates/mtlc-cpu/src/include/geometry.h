// Geometric functions, and conversions to and from normalised integers.
#pragma once

#include "math.h"

// Starts a function on `V`, a vector of `half` or `float`.
#define MTLC_GEOMETRIC                                                                             \
  template <class A, class Shape = __mtlc::first_vector<A>, class T = typename Shape::element,     \
            class V = vec<T, Shape::size>, __mtlc::when<__mtlc::is_real<T>> = 0>

namespace metal {

MTLC_GEOMETRIC T dot(A a, __mtlc::same<V> b) {
  const V products = V(a) * b;
  T sum = products[0];
  for (int i = 1; i < Shape::size; ++i)
    sum += products[i];
  return sum;
}

MTLC_GEOMETRIC V cross(A a, __mtlc::same<V> b) {
  static_assert(Shape::size == 3, "cross needs vectors of three components");
  return V(a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]);
}

MTLC_GEOMETRIC T length_squared(A a) { return dot(a, a); }
MTLC_GEOMETRIC T distance_squared(A a, __mtlc::same<V> b) { return length_squared(a - b); }

#define MTLC_LENGTHS                                                                               \
  MTLC_GEOMETRIC T length(A a) { return sqrt(length_squared(a)); }                                 \
  MTLC_GEOMETRIC T distance(A a, __mtlc::same<V> b) { return length(a - b); }                      \
  MTLC_GEOMETRIC V normalize(A a) { return V(a) * T(rsqrt(length_squared(a))); }
MTLC_LENGTHS
namespace fast { MTLC_LENGTHS }
namespace precise { MTLC_LENGTHS }
#undef MTLC_LENGTHS

MTLC_GEOMETRIC V faceforward(A normal, __mtlc::same<V> incident, __mtlc::same<V> reference) {
  return dot(reference, incident) < 0 ? V(normal) : -V(normal);
}

MTLC_GEOMETRIC V reflect(A incident, __mtlc::same<V> normal) {
  return incident - T(2) * dot(normal, incident) * normal;
}

MTLC_GEOMETRIC V refract(A incident, __mtlc::same<V> normal, __mtlc::same<T> ratio) {
  T cosine = dot(normal, incident), k = T(1) - ratio * ratio * (T(1) - cosine * cosine);
  return k < 0 ? V(0) : ratio * V(incident) - (ratio * cosine + sqrt(k)) * normal;
}

} // namespace metal
#undef MTLC_GEOMETRIC

namespace __mtlc {

template <class Integer, int N, class Real> uint pack(const Real value) {
  constexpr float scale = metal::numeric_limits<Integer>::max(), low = -__is_signed(Integer);
  vec<Integer, N> result;
  for (int i = 0; i < N; ++i)
    result[i] = __builtin_rintf(scale * metal::precise::clamp(value[i], low, 1.0f));
  return as_type<uint>(result);
}

template <class Integer, int N> vec<float, N> unpack(uint bits) {
  constexpr float scale = metal::numeric_limits<Integer>::max();
  return metal::precise::max(vec<float, N>(as_type<vec<Integer, N>>(bits)) / scale, -1.0f);
}

} // namespace __mtlc

namespace metal {

// Templates, so that a library that does not use them does not pay to compile them.
#define MTLC_FORMAT(format, Integer, N)                                                            \
  template <int M = N> uint pack_float_to_##format(__mtlc::same<vec<float, M>> value) {            \
    return __mtlc::pack<Integer, M>(value);                                                        \
  }                                                                                                \
  template <int M = N> uint pack_half_to_##format(__mtlc::same<vec<half, M>> value) {              \
    return __mtlc::pack<Integer, M>(value);                                                        \
  }                                                                                                \
  template <int M = N> vec<float, M> unpack_##format##_to_float(uint bits) {                       \
    return __mtlc::unpack<Integer, M>(bits);                                                       \
  }                                                                                                \
  template <int M = N> vec<half, M> unpack_##format##_to_half(uint bits) {                         \
    return vec<half, M>(__mtlc::unpack<Integer, M>(bits));                                         \
  }
MTLC_FORMAT(unorm4x8, uchar, 4)
MTLC_FORMAT(snorm4x8, char, 4)
MTLC_FORMAT(unorm2x16, ushort, 2)
MTLC_FORMAT(snorm2x16, short, 2)
#undef MTLC_FORMAT

} // namespace metal

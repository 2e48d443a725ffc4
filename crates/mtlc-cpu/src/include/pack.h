// The conversions to and from normalised integers that generated MSL never uses.
#pragma once

#include "geometry.h"

namespace __mtlc {

// Fields of these widths, from the lowest bit up.
template <int... Bits> struct fields {
  static constexpr int count = sizeof...(Bits), widths[] = {Bits...};

  template <class V> static uint pack(V value) {
    uint result = 0;
    for (int i = count - 1; i >= 0; --i) {
      float scaled = metal::precise::saturate(float(value[i])) * ((1 << widths[i]) - 1);
      result = result << widths[i] | uint(__builtin_rintf(scaled));
    }
    return result;
  }

  static vec<float, count> unpack(uint bits) {
    vec<float, count> result;
    for (int i = 0; i < count; bits >>= widths[i++])
      result[i] = float(bits & (1 << widths[i]) - 1) / ((1 << widths[i]) - 1);
    return result;
  }
};

// Alpha stays linear.
struct srgb {
  template <class V> static uint pack(V value) {
    float4 color(value);
    for (int i = 0; i < 3; ++i) {
      float x = color[i];
      color[i] = x < 0.0031308f ? 12.92f * x : 1.055f * __builtin_powf(x, 1 / 2.4f) - 0.055f;
    }
    return fields<8, 8, 8, 8>::pack(color);
  }

  template <class V = float4> static V unpack(uint bits) {
    V color = fields<8, 8, 8, 8>::unpack(bits);
    for (int i = 0; i < 3; ++i) {
      float x = color[i];
      color[i] = x <= 0.04045f ? x / 12.92f : __builtin_powf((x + 0.055f) / 1.055f, 2.4f);
    }
    return color;
  }
};

} // namespace __mtlc

namespace metal {

#define MTLC_CONVERSIONS(T, name, format, Packed, N, ...)                                          \
  template <class Format = __mtlc::__VA_ARGS__> Packed pack_##name##_to_##format(vec<T, N> value) {\
    return Format::pack(value);                                                                    \
  }
#define MTLC_FORMAT(packed, unpacked, Packed, N, ...)                                              \
  MTLC_CONVERSIONS(float, float, packed, Packed, N, __VA_ARGS__)                                   \
  MTLC_CONVERSIONS(half, half, packed, Packed, N, __VA_ARGS__)                                     \
  template <class Format = __mtlc::__VA_ARGS__> auto unpack_##unpacked##_to_float(Packed bits) {   \
    return Format::unpack(bits);                                                                   \
  }                                                                                                \
  template <class Format = __mtlc::__VA_ARGS__> auto unpack_##unpacked##_to_half(Packed bits) {    \
    return vec<half, N>(Format::unpack(bits));                                                     \
  }
MTLC_FORMAT(unorm10a2, unorm10a2, uint, 4, fields<10, 10, 10, 2>)
MTLC_FORMAT(unorm565, unorm565, ushort, 3, fields<5, 6, 5>)
MTLC_FORMAT(srgb_unorm4x8, unorm4x8_srgb, uint, 4, srgb)
#undef MTLC_CONVERSIONS
#undef MTLC_FORMAT

} // namespace metal

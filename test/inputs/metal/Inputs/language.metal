#include <metal_stdlib>
#include <simd/simd.h>
using namespace metal;

// Overloads that differ only in address spaces, with one body and with several.
template <typename T> METAL_FUNC T second(const device T *p) { return p[1]; }
template <typename U> METAL_FUNC U second(constant U *values) { return values[1]; }
template <typename T> METAL_FUNC T second(threadgroup T const *p) { return p[1]; }
float where(const thread float &x) { return x + 100; }
float where(const threadgroup float &y) { return y + 200; }
float where(const device float &z) { return z + 300; }

struct Pair {
  float a, b;
  constexpr Pair(float a, float b) thread : a(a), b(b) {}
  constexpr Pair(float a, float b) constant : a(a), b(b) {}
  float pick() const thread { return a; }
  float pick() const device { return b; }
  float sum() const thread { return a + b; }
  float sum() constant { return a + b; }
};
// With these in sight, clang reads operators in templates another way.
Pair operator+(Pair x, Pair y) { return {x.a + y.a, x.b + y.b}; }
void operator+=(thread Pair &x, Pair y) { x = x + y; }

template <typename P> struct pointee;
template <typename T> struct pointee<device T *> { using type = T; };
template <typename T> struct pointee<thread T *> { using type = T; };
template <typename T> struct Largest { static const constant T value = numeric_limits<T>::max(); };
namespace metal {
template <typename...> struct nothing { typedef void type; };
template <typename... T> using void_t = typename nothing<T...>::type;
} // namespace metal

constant float table[] = {1.5, 2.5};
constant Pair origin(3, 4);
constant uint2 tile = uint2(2, 3);
constant bool has_extra [[function_constant(0)]];

kernel void spaces(const device float *in, device float *out, constant float &scale,
                   constant float *extra [[function_constant(has_extra)]],
                   uint i [[thread_position_in_grid]]) {
  threadgroup float shared[tile.y];
  if (i > 0)
    return;
  shared[0] = 7, shared[1] = 8;
  volatile float discarded = extra[0];
  Pair own(1, 2);
  pointee<device float *>::type plain = scale;
  float results[] = {second(in),   second(table),    second(shared),
                     where(plain), where(shared[0]), where(in[0]),
                     own.pick(),   origin.sum(),     ((const device Pair *)in)->pick(),
                     Largest<half>::value};
  for (float result : results)
    *out++ = result;
}

template <typename T> vec<T, 4> swizzle(vec<T, 4> v) {
  v.x += 1;
  v.zy += v.xw + v.ww;
  v.g++;
  v.wx = v.xw * 0.5 * 2;
  return v;
}
template <typename To, typename From> float casts(From x) {
  return float(static_cast<To>(x)) + float(To(x)) + (float)(To)x + vec<To, 2>(x).y;
}

static_assert(sizeof(float3) == 16 && alignof(half4) == 8 && sizeof(packed_half3) == 6, "");
static_assert(is_same_v<decltype(1.0 * 2), float> && is_same_v<decltype(1.0h * 2), half>, "");
static_assert(is_same_v<make_unsigned_t<int2>, uint2> && vec_elements<half3>::value == 3, "");
static_assert(is_same_v<simd::int2, vector_int2> && sizeof(matrix_float3x3) == 48, "");
static_assert(is_floating_point_v<bfloat> && !is_convertible_v<float, bfloat>, "");

kernel void values(const device float *in, device float *out, device uint *bits,
                   constant uint &shift, uint i [[thread_position_in_grid]]) {
  if (i > 0)
    return;
  // Neither vector is aligned for its type.
  *(device float4 *)(out + 1) = swizzle(*(const device float4 *)(in + 1));
  packed_float3 packed = ((const device packed_float3 *)in)[1];
  packed.z *= 2;
  float2x2 matrix = {{in[1], in[2]}, {in[3], in[4]}};
  bfloat zero = 0, third = bfloat(in[1] / 3);
  float results[] = {packed.z + packed[0],
                     (matrix * float2(1, 10)).y,
                     third,
                     third * 3 + zero,
                     casts<half>(third),
                     casts<bfloat>(half(in[1] / 3)),
                     abs(-third),
                     numeric_limits<bfloat>::max(),
                     numeric_limits<half>::epsilon(),
                     __metal_floor(in[3] / 2, __METAL_PRECISE_MATH__),
                     unpack_unorm565_to_float(ushort(shift << 5)).y * 63};
  for (uint k = 0; k < sizeof(results) / sizeof(float); ++k)
    out[5 + k] = rint(results[k] * 0x1p-100f) > 0 ? results[k] : rint(results[k] * 4096) / 4096;
  bits[0] = 5u << shift;
  bits[1] = (uint2(40) >> shift).y;
  bits[2] = pack_float_to_unorm10a2(float4(0, 1, 0.25, 1));
  bits[3] = pack_float_to_srgb_unorm4x8(float4(0, 1, 0.2, 0.2));
  bits[4] = as_type<ushort>(1.5bf) + uint(1ULL << 40 >> 24);
  using Flags = uint2;
  bits[5] = Flags(i < 1, shift > 99).x + uint4{1, 2, 3}.w;
}

template <typename A, typename B> float3 either(bool first, A a, B b) { return first ? a : b.zyx; }

kernel void conditionals(const device packed_float3 *in, device packed_float3 *out,
                         uint i [[thread_position_in_grid]]) {
  constexpr int few = 1, many = 2;
  threadgroup float shared[few > 0 ? many : few];
  if (i > 1)
    return;
  float3 plain = 9;
  packed_float3 a = 0, b = 0;
  shared[i] = 0.5;
  // Two packed operands stay packed, and can be assigned.
  (i ? a : b) = in[i];
  device packed_float3 *row = i < 2 ? out + 6 * i : 0;
  row[0] = i ? in[i] : plain;
  row[1] = i ? plain * 2 : *(const device packed_float3 *)&in[1];
  row[2] = i > 1 ? a : i ? plain.xyz : b;
  row[3] = either(i, in[0], in[1]);
  row[4] = (i ? float3(0.5h) : in[0]) * (i ? shared[i] : plain.r);
  row[5] = a - b;
}

// Overloads that differ in an address space, and also in a number's type or a `const`.
float sized(const device float *p, uint n) { return p[0] + n; }
float sized(const threadgroup float *p,
            ushort n) { return -float(n); }
float scaled(device float *p, half by) { return by; }
float scaled(thread float *p, int by) { return -by; }
template <typename T> T plain(threadgroup T *p) { return 2; }
template <typename T> T plain(const device T *p) { return 1; }
struct Loader {
  float value;
  void load(const thread float &x, int n = 1) { value = 10 * n; }
  void load(device float &x, short n = 2) { value = 100 * n; }
};

kernel void relatives(device float *out, uint i [[thread_position_in_grid]]) {
  threadgroup float shared[1];
  if (i > 0)
    return;
  float own = 0;
  uint wide = 65539;
  Loader a, b;
  a.load(own, short(3)), b.load(out[0], 4);
  float results[] = {sized(out, wide),  sized(out, ushort(3)), sized(shared, wide), sized(shared, 5),
                     scaled(out, 2049), scaled(&own, 2.5h),    plain(out),          plain(shared),
                     a.value,           b.value};
  for (float result : results)
    *out++ = result;
}

#include <metal_stdlib>
using namespace metal;

struct Counter {
  int operator()() const { return simd_sum(1); }
  template <typename T> T total(T x) const { return simd_sum(x); }
};

// Each result is a row of 64.
kernel void divergent(device int *out, uint i [[thread_position_in_threadgroup]],
                      ushort lane [[thread_index_in_simdgroup]]) {
  Counter count;
  out += i;
  out[0] = lane % 3 == 0 ? count() : -count();
  int seen = 0;
  for (int turn = 0; turn < 4; ++turn) {
    if (lane % 4 < turn)
      continue;
    for (int k = 0; k <= lane / 16; ++k)
      seen += count() * (turn + 1);
  }
  out[64] = seen;
  out[128] = count.total(int(lane));
  out[192] = simd_shuffle_and_fill_up(int(i), -int(i), 3);
  out[256] = simd_shuffle_and_fill_down(int(i), -int(i), 3, 8);
  out[320] = quad_sum(int(i));
  if (lane >= 20)
    return;
  out[384] = simd_prefix_exclusive_sum(int(i)) + count();
}

// No barrier orders the accesses after the initializers.
kernel void lockstep(const device int *in, device int *out,
                     uint i [[thread_position_in_threadgroup]],
                     uint lane [[thread_index_in_simdgroup]]) {
  threadgroup int sums[64], first[2] = {0}, *own;
  alignas(16) threadgroup int2 pairs[64];
  threadgroup metal::int32_t bias{7};
  threadgroup int last = -1;
  own = sums + i;
  if (i == 5)
    last = 9;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  *own = in[i] + bias + last - 16;
  for (uint step = 1; step < 32; step *= 2)
    if (lane >= step)
      sums[i] += sums[i - step];
  if (lane == 17)
    first[i / 32] = sums[i + 1];
  out[i] = sums[i];
  out[64 + i] = first[i / 32];
  pairs[i] = int2(in[i], 0);
  pairs[i] = pairs[i ^ 5];
  out[128 + i] = pairs[i].x;
}

// Each SIMD group multiplies two matrices that its lanes fill as on Apple's GPUs.
kernel void matrices(const device float *a, const device float *b, device float *out,
                     uint lane [[thread_index_in_simdgroup]],
                     uint group [[simdgroup_index_in_threadgroup]]) {
  uint row = lane / 16 * 4 + lane / 2 % 4, column = lane / 8 % 2 * 4 + lane % 2 * 2;
  uint own = group * 64 + row * 8 + column;
  simdgroup_float8x8 left, right, sum(2);
  reinterpret_cast<thread float2 &>(left.thread_elements()) = float2(a[own], a[own + 1]);
  simdgroup_load(right, b + group * 64, 8, 0, true);
  simdgroup_multiply_accumulate(sum, left, right, sum);
  out[own] = sum.thread_elements()[0];
  out[own + 1] = sum.thread_elements()[1];
  simdgroup_store(left * right, out + 128 + group * 64);
}

#pragma METAL internals : enable
kernel void built_in(const device float2 *a, const device float2 *b, device float2 *out,
                     uint i [[thread_position_in_grid]]) {
  uint own = (i & 0x31) | (i & 6) << 1 | (i & 8) >> 2;
  vec<half, 64> left;
  vec<float, 64> right, sum;
  *(thread half2 *)&left = half2(a[own]);
  *(thread float2 *)&right = b[own];
  *(thread float2 *)&sum = out[own];
  sum = __metal_simdgroup_matrix_8x8_multiply_accumulate(left, right, sum, vec<float, 64>());
  out[own] = *(thread float2 *)&sum;
}
#pragma METAL internals : disable

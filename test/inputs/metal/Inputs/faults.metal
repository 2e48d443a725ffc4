#include <metal_stdlib>
#include "tile.h"
using namespace metal;

// CHECK: error: kernel `reverse_float` failed the check
template <typename T>
[[kernel]] void reverse(const device T *in, device T *out, uint i [[thread_index_in_threadgroup]]) {
  threadgroup T shared[64], sums[4];
  Tile<T>{shared}(i, in[i]);
#ifndef FAULTY
  threadgroup_barrier(mem_flags::mem_threadgroup);
#endif
  // CHECK-DAG: faults.metal:[[@LINE+3]]: {{error: data race|note}}: thread {{.*}} reads
  // CHECK-DAG: tile.h:4: {{error: data race|note}}: thread {{.*}} writes
  // CHECK-DAG: values[index] = value;
  T own[4] = {shared[63 - i], 1, 1, 1}, total = 0;
  for (thread T *each = own, *end = &own[4]; each != end; ++each)
    total += *each;

  if (i % 32 == 7)
    sums[i / 32] = 1;
  total += simd_sum(T(1));
  // Of the sums that no thread has written, one is used if LANE is odd.
  // UNWRITTEN: faults.metal:[[@LINE+1]]: error: uninitialised read: {{.*}} variable `sums`
  T sum = sums[i / 32 + i % 2 * 2];
  out[i] = total + simd_shuffle(sum, 0) + max(simd_shuffle(sum, LANE), T(1)) - 1;

#ifdef FAULTY
  // CHECK-DAG: faults.metal:[[@LINE+1]]: error: out of bounds: {{.*}} of `in` (argument 0)
  total = in[i + 1];
  for (uint turn = 0; turn < 2; ++turn)
    if (turn == i % 2)
      // CHECK-DAG: faults.metal:[[@LINE+1]]: error: divergent barrier: {{.*}} another iteration
      threadgroup_barrier(mem_flags::mem_none);
#endif
}
template [[host_name("reverse_float")]] [[kernel]] decltype(reverse<float>) reverse<float>;

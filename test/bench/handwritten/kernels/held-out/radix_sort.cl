// Sorts each run of 1,024 keys by their low 16 bits, two bits at a time. Equal keys keep their order.
#define THREADS 128
#define OWN 8

// The sums over the earlier threads, and in `total` over all.
inline uint2 sums_before(local uint2 sums[2][THREADS], uint2 own, uint2 *total) {
  const uint thread = get_local_id(0);
  uint2 sum = own;
  int side = 0;
#pragma unroll
  for (uint distance = 1; distance < THREADS; distance <<= 1, side ^= 1) {
    sums[side][thread] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread >= distance) sum += sums[side][thread - distance];
  }
  sums[side][thread] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  *total = sums[side][THREADS - 1];
  return sum - own;
}

__attribute__((reqd_work_group_size(THREADS, 1, 1)))
kernel void radix_sort(global const uint *restrict keys, global uint *restrict result) {
  local uint tile[THREADS * OWN];
  local uint2 sums[2][THREADS];
  uint own[OWN];
  vstore8(vload8(get_global_id(0), keys), 0, own);
  for (uint shift = 0; shift < 16; shift += 2) {
    // Four counters of 16 bits, one for each digit.
    ulong counts = 0;
#pragma unroll
    for (int i = 0; i < OWN; i++) counts += 1ul << (own[i] >> shift & 3) * 16;
    uint2 total;
    ulong places = as_ulong(sums_before(sums, as_uint2(counts), &total));
    places += as_ulong(total) * 0x0001000100010000ul;
#pragma unroll
    for (int i = 0; i < OWN; i++) {
      const uint field = (own[i] >> shift & 3) * 16;
      tile[(ushort)(places >> field)] = own[i];
      places += 1ul << field;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < OWN; i++) own[i] = tile[get_local_id(0) * OWN + i];
  }
  vstore8(vload8(0, own), get_global_id(0), result);
}

// Sorts each run of 1,024 keys with a bitonic network.
#define KEYS 1024
#define THREADS 256

inline void order(local uint *low, local uint *high, bool rises) {
  const uint a = *low, b = *high;
  if ((a > b) == rises) *low = b, *high = a;
}

__attribute__((reqd_work_group_size(THREADS, 1, 1)))
kernel void bitonic_sort(global const uint *restrict keys, global uint *restrict result) {
  local uint tile[KEYS];
  const uint thread = get_local_id(0);
  vstore4(vload4(get_global_id(0), keys), thread, tile);
#pragma unroll
  for (uint size = 2; size <= KEYS; size <<= 1) {
#pragma unroll
    for (uint distance = size / 2; distance > 0; distance >>= 1) {
      barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
      for (uint i = 0; i < KEYS / 2 / THREADS; i++) {
        const uint pair = thread + i * THREADS, low = 2 * pair - (pair & (distance - 1));
        order(&tile[low], &tile[low + distance], (low & size) == 0);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  vstore4(vload4(thread, tile), get_global_id(0), result);
}

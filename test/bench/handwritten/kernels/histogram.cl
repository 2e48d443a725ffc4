// Counts the values of the bytes in `count` vectors. Four copies of the counters lessen contention.
#define BINS 256
#define COPIES 4

inline void count_bytes(local uint *bins, uint word) {
  const uchar4 bytes = as_uchar4(word);
  atomic_inc(bins + bytes.x * COPIES);
  atomic_inc(bins + bytes.y * COPIES);
  atomic_inc(bins + bytes.z * COPIES);
  atomic_inc(bins + bytes.w * COPIES);
}

__attribute__((reqd_work_group_size(BINS, 1, 1)))
kernel void histogram(global const uint4 *restrict words, global uint *restrict result, int count) {
  local uint bins[BINS * COPIES];
  const int thread = get_local_id(0);
  for (int i = 0; i < COPIES; i++) bins[i * BINS + thread] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  local uint *own = bins + thread % COPIES;
  for (int i = get_global_id(0); i < count; i += get_global_size(0)) {
    const uint4 four = words[i];
    count_bytes(own, four.x), count_bytes(own, four.y), count_bytes(own, four.z), count_bytes(own, four.w);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  uint sum = 0;
  for (int i = 0; i < COPIES; i++) sum += bins[thread * COPIES + i];
  if (sum != 0) atomic_add(result + thread, sum);
}

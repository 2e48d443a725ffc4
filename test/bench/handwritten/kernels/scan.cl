// The inclusive prefix sums of each run of 1,024 numbers. A thread takes four.
#define THREADS 256

__attribute__((reqd_work_group_size(THREADS, 1, 1)))
kernel void scan(global const uint4 *restrict numbers, global uint4 *restrict result) {
  local uint sums[2][THREADS];
  const uint thread = get_local_id(0), at = get_global_id(0);
  uint4 own = numbers[at];
  own.y += own.x, own.z += own.y, own.w += own.z;
  uint sum = own.w, side = 0;
#pragma unroll
  for (uint distance = 1; distance < THREADS; distance *= 2) {
    sums[side][thread] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread >= distance) sum += sums[side][thread - distance];
    side ^= 1;
  }
  result[at] = own + (sum - own.w);
}

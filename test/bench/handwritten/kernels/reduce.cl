// The sum of the squares of each of `length` vectors in a row, for each threadgroup.
#define THREADS 256

inline float sum_of_group(local float *partial, float own) {
  const uint thread = get_local_id(0);
  partial[thread] = own;
#pragma unroll
  for (uint distance = THREADS / 2; distance > 0; distance >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread < distance) partial[thread] = own += partial[thread + distance];
  }
  return own;
}

__attribute__((reqd_work_group_size(THREADS, 1, 1)))
kernel void reduce(global const float *restrict numbers, global float *restrict result, int length) {
  local float partial[THREADS];
  global const float4 *row = (global const float4 *)numbers + get_group_id(0) * length;
  float4 sums = 0;
#pragma unroll 4
  for (int i = get_local_id(0); i < length; i += THREADS) sums += row[i] * row[i];
  const float sum = sum_of_group(partial, (sums.x + sums.y) + (sums.z + sums.w));
  if (get_local_id(0) == 0) result[get_group_id(0)] = sum;
}

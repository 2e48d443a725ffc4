// A matrix of compressed rows times a vector. Eight threads share a row.
#define THREADS 256
#define LANES 8

__attribute__((reqd_work_group_size(THREADS, 1, 1)))
kernel void sparse_matvec(global const int *restrict starts, global const int *restrict columns,
                          global const float *restrict values, global const float *restrict x,
                          global float *restrict result, int rows) {
  local float partial[THREADS];
  const uint thread = get_local_id(0), lane = thread % LANES, row = get_global_id(0) / LANES;
  float sum = 0;
  if (row < rows) {
    const int end = starts[row + 1];
    for (int i = starts[row] + lane; i < end; i += LANES) sum += values[i] * x[columns[i]];
  }
  partial[thread] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lane != 0 || row >= rows) return;
#pragma unroll
  for (int i = 1; i < LANES; i++) sum += partial[thread + i];
  result[row] = sum;
}

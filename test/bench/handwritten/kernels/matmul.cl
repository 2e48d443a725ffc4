// c = a b for square matrices whose size is a multiple of 64. A thread computes 4 x 4 results.
#define TILE 64
#define DEPTH 16
#define BLOCK 4
#define SIDE (TILE / BLOCK)

__attribute__((reqd_work_group_size(SIDE, SIDE, 1)))
kernel void matmul(global const float *restrict a, global const float *restrict b, global float *restrict c, int n) {
  local float left[TILE][DEPTH + 1], right[DEPTH][TILE];
  const int x = get_local_id(0), y = get_local_id(1);
  const int row = get_group_id(1) * TILE, column = get_group_id(0) * TILE;
  float sums[BLOCK][BLOCK] = {{0}};

  for (int start = 0; start < n; start += DEPTH) {
#pragma unroll
    for (int i = 0; i < BLOCK; i++) {
      left[y + i * SIDE][x] = a[(row + y + i * SIDE) * n + start + x];
      right[y][x + i * SIDE] = b[(start + y) * n + column + x + i * SIDE];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
      float factors[BLOCK];
#pragma unroll
      for (int j = 0; j < BLOCK; j++) factors[j] = right[k][x + j * SIDE];
#pragma unroll
      for (int i = 0; i < BLOCK; i++) {
        const float factor = left[y + i * SIDE][k];
#pragma unroll
        for (int j = 0; j < BLOCK; j++) sums[i][j] += factor * factors[j];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (int i = 0; i < BLOCK; i++)
#pragma unroll
    for (int j = 0; j < BLOCK; j++) c[(row + y + i * SIDE) * n + column + x + j * SIDE] = sums[i][j];
}

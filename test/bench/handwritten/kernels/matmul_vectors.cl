// c = a b for square matrices whose size is a multiple of 128. A thread computes 4 x 8 results, and
// fetches the next tiles while it multiplies the present ones.
#define ROWS 64
#define COLUMNS 128
#define DEPTH 16

inline void add_outer_product(float4 sums[4][2], float4 column, float4 low, float4 high) {
  const float factors[4] = {column.x, column.y, column.z, column.w};
#pragma unroll
  for (int i = 0; i < 4; i++) {
    sums[i][0] += factors[i] * low;
    sums[i][1] += factors[i] * high;
  }
}

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void matmul_vectors(global const float *restrict a, global const float *restrict b, global float4 *restrict c,
                           int n) {
  local float left[DEPTH][ROWS + 4] __attribute__((aligned(16)));
  local float4 right[DEPTH][COLUMNS / 4];
  const int thread = get_local_id(0), x = thread % 16, y = thread / 16;
  const int row = get_group_id(1) * ROWS, column = get_group_id(0) * COLUMNS;
  global const float4 *from_a = (global const float4 *)(a + (row + thread / 4) * n) + thread % 4;
  global const float4 *from_b = (global const float4 *)(b + y * n + column) + x;
  float4 next_a = from_a[0], next_low = from_b[0], next_high = from_b[16];
  float4 sums[4][2] = {{0}};

  for (int start = 0; start < n; start += DEPTH) {
    left[thread % 4 * 4 + 0][thread / 4] = next_a.x;
    left[thread % 4 * 4 + 1][thread / 4] = next_a.y;
    left[thread % 4 * 4 + 2][thread / 4] = next_a.z;
    left[thread % 4 * 4 + 3][thread / 4] = next_a.w;
    right[y][x] = next_low;
    right[y][x + 16] = next_high;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (start + DEPTH < n) {
      from_a += DEPTH / 4;
      from_b += DEPTH * (n / 4);
      next_a = from_a[0], next_low = from_b[0], next_high = from_b[16];
    }
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
      add_outer_product(sums, ((local const float4 *)left[k])[y], right[k][x], right[k][x + 16]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (int i = 0; i < 4; i++) {
    global float4 *to = c + ((row + y * 4 + i) * n + column) / 4 + x;
    to[0] = sums[i][0];
    to[16] = sums[i][1];
  }
}

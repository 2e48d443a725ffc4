// A matrix of 4-bit weights times a vector. Each 32 weights share a scale, and 32 threads four rows.
#define LANES 32
#define TEAMS 4
#define ROWS 4

inline float dot_of_word(uint word, float4 low, float4 high) {
  const float4 evens = convert_float4(as_uchar4(word & 0x0f0f0f0f)) - 8;
  const float4 odds = convert_float4(as_uchar4(word >> 4 & 0x0f0f0f0f)) - 8;
  return dot(evens, (float4)(low.even, high.even)) + dot(odds, (float4)(low.odd, high.odd));
}

__attribute__((reqd_work_group_size(LANES, TEAMS, 1)))
kernel void matvec_4bit(global const uint4 *restrict weights, global const half *restrict scales,
                        global const float4 *restrict x, global float *restrict result, int blocks) {
  local float partial[TEAMS][ROWS][LANES + 1];
  const int lane = get_local_id(0), team = get_local_id(1), first = get_global_id(1) * ROWS;
  float sums[ROWS] = {0};
  for (int block = lane; block < blocks; block += LANES) {
    float4 v[8];
#pragma unroll
    for (int i = 0; i < 8; i++) v[i] = x[block * 8 + i];
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      const int at = (first + row) * blocks + block;
      const uint4 w = weights[at];
      sums[row] += vload_half(at, scales) * (dot_of_word(w.x, v[0], v[1]) + dot_of_word(w.y, v[2], v[3]) +
                                             dot_of_word(w.z, v[4], v[5]) + dot_of_word(w.w, v[6], v[7]));
    }
  }
#pragma unroll
  for (int row = 0; row < ROWS; row++) partial[team][row][lane] = sums[row];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lane >= ROWS) return;
  float sum = 0;
  for (int i = 0; i < LANES; i++) sum += partial[team][lane][i];
  result[first + lane] = sum;
}

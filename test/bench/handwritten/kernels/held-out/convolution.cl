// Slides 3 x 3 filters over padded planes. A thread computes four pixels of a row for eight filters.
#define FILTERS 8
#define PIXELS 4

__attribute__((reqd_work_group_size(16, 8, 1)))
kernel void convolution(global const float *restrict planes, global const float8 *restrict weights,
                        global float4 *restrict result, int side, int channels) {
  const int x = get_global_id(0) * PIXELS, y = get_global_id(1), bank = get_global_id(2), pitch = side + 2;
  float8 sums[PIXELS] = {0};
  weights += bank * channels * 9;
  planes += y * pitch + x;
  for (int channel = 0; channel < channels; channel++, planes += pitch * pitch) {
#pragma unroll
    for (int i = 0; i < 3; i++) {
      float row[PIXELS + 2];
#pragma unroll
      for (int p = 0; p < PIXELS + 2; p++) row[p] = planes[i * pitch + p];
#pragma unroll
      for (int j = 0; j < 3; j++) {
        const float8 weight = *weights++;
#pragma unroll
        for (int p = 0; p < PIXELS; p++) sums[p] += weight * row[p + j];
      }
    }
  }
  const float *scalars = (const float *)sums;
#pragma unroll
  for (int f = 0; f < FILTERS; f++) {
    const float4 pixels = (float4)(scalars[f], scalars[FILTERS + f], scalars[2 * FILTERS + f], scalars[3 * FILTERS + f]);
    result[(((bank * FILTERS + f) * side + y) * side + x) / PIXELS] = fmax(pixels, 0);
  }
}

// A 5x5 binomial filter of a picture in floats.
const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
__constant float weights[5] = {1 / 16.0f, 4 / 16.0f, 6 / 16.0f, 4 / 16.0f, 1 / 16.0f};

__kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void blur(read_only image2d_t in, write_only image2d_t out) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = 0;
  for (int y = 0; y < 5; y++)
    for (int x = 0; x < 5; x++)
      sum += weights[x] * weights[y] * read_imagef(in, nearest, at + (int2)(x - 2, y - 2));
  write_imagef(out, at, sum);
}

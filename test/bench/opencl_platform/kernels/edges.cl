// Sobel's gradient of a grey picture of bytes.
const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

__kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void edges(read_only image2d_t in, write_only image2d_t out) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  float2 gradient = 0;
  for (int y = -1; y <= 1; y++)
    for (int x = -1; x <= 1; x++)
      gradient += (float2)(x * (y ? 1 : 2), y * (x ? 1 : 2)) * read_imagef(in, nearest, at + (int2)(x, y)).x;
  write_imagef(out, at, (float4)(length(gradient), 0, 0, 1));
}

// Bilinear colors from a sensor's 16-bit mosaic, whose even rows are red and green.
const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

float site(read_only image2d_t in, int2 at, int x, int y) {
  return read_imageui(in, nearest, at + (int2)(x, y)).x * (1.0f / 65535);
}

__kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void demosaic(read_only image2d_t in, write_only image2d_t out) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const float own = site(in, at, 0, 0);
  const float across = 0.5f * (site(in, at, -1, 0) + site(in, at, 1, 0));
  const float down = 0.5f * (site(in, at, 0, -1) + site(in, at, 0, 1));
  const float corners =
      0.25f * (site(in, at, -1, -1) + site(in, at, 1, -1) + site(in, at, -1, 1) + site(in, at, 1, 1));
  const float3 color = (at.x ^ at.y) & 1 ? (float3)(across, own, down)
                                         : (float3)(own, 0.5f * (across + down), corners);
  write_imagef(out, at, (float4)(at.y & 1 ? color.zyx : color, 1));
}

// Turns a picture of bytes about its centre, with bilinear filtering and a black border.
const sampler_t smooth = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;

__kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void turn(read_only image2d_t in, write_only image2d_t out) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const float2 centre = 0.5f * convert_float2(get_image_dim(in));
  const float2 from = convert_float2(at) + 0.5f - centre;
  const float2 turned = (float2)(0.96f * from.x - 0.28f * from.y, 0.28f * from.x + 0.96f * from.y);
  write_imagef(out, at, read_imagef(in, smooth, centre + turned));
}

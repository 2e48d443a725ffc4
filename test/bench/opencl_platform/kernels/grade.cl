// Looks each color of a picture up in a cube, with trilinear filtering.
const sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

__kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void grade(read_only image2d_t in, read_only image3d_t cube, write_only image2d_t out) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const float side = get_image_width(cube);
  const float4 place = (read_imagef(in, at) * (side - 1) + 0.5f) / side;
  write_imagef(out, at, read_imagef(cube, smooth, place));
}

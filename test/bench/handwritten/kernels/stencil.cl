// One step of heat flow in a box whose faces stay as they are. A thread marches through 16 planes.
#define PLANES 16

__attribute__((reqd_work_group_size(64, 4, 1)))
kernel void stencil(global const float *restrict heat, global float *restrict result, int width, int height, int depth) {
  const int x = get_global_id(0), y = get_global_id(1), first = get_global_id(2) * PLANES;
  if (x >= width || y >= height) return;
  const int plane = width * height;
  const bool is_edge = x == 0 || y == 0 || x == width - 1 || y == height - 1;
  int at = first * plane + y * width + x;
  float below = first > 0 ? heat[at - plane] : 0, here = heat[at];
#pragma unroll 4
  for (int z = first; z < min(first + PLANES, depth); z++, at += plane) {
    const float above = z + 1 < depth ? heat[at + plane] : 0;
    if (is_edge || z == 0 || z == depth - 1) {
      result[at] = here;
    } else {
      const float around = heat[at - 1] + heat[at + 1] + heat[at - width] + heat[at + width] + below + above;
      result[at] = 0.4f * here + 0.1f * around;
    }
    below = here, here = above;
  }
}

const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
__constant sampler_t border = CLK_ADDRESS_CLAMP;
typedef image2d_t picture;
typedef sampler_t way;

uint inner(picture in, way how, int x) { return read_imageui(in, how, (int2)(x, 0)).x; }
uint outer(picture in, way how, int x) {
  uint sum = 0;
  for (int step = 0; step <= x % 2; step++) sum += inner(in, how, x);
  return sum;
}

kernel void samplers(int before, picture in, way given, global uint *out, picture other, int after) {
  const sampler_t own = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
  int x = get_global_id(0);
  out += 6 * x;
  out[0] = inner(in, edge, x);
  out[1] = inner(in, border, x);
  out[2] = inner(other, own, x);
  out[3] = inner(other, CLK_ADDRESS_CLAMP_TO_EDGE, x);
  out[4] = outer(in, given, x);
  out[5] = x & 1 ? inner(in, given, before) : inner(other, edge, after);
}

kernel void sizes(image1d_t line, image1d_buffer_t buffer, write_only image1d_array_t lines,
                  read_write image2d_t plane, image2d_array_t planes, write_only image3d_t volume,
                  global int *out) {
  int2 flat = get_image_dim(plane), layered = get_image_dim(planes);
  int4 deep = get_image_dim(volume);
  int all[] = {
      get_image_width(line),    get_image_width(buffer),  get_image_width(lines),
      get_image_array_size(lines), get_image_width(plane), get_image_height(plane), flat.x, flat.y,
      layered.x, layered.y, get_image_array_size(planes), get_image_height(volume),
      get_image_depth(volume), deep.x, deep.y, deep.z, deep.w,
      get_image_channel_order(line) == CLK_RG, get_image_channel_data_type(line) == CLK_HALF_FLOAT,
      get_image_channel_order(plane) == CLK_RGBA, get_image_channel_data_type(plane) == CLK_FLOAT};
  for (int i = 0; i < 21; i++) out[i] = all[i];
}

// Each work-item has one texel of each image, and a word holds those of several.
kernel void writes(global int4 *from, write_only image1d_t line, write_only image1d_buffer_t buffer,
                   write_only image1d_array_t lines, write_only image2d_t plane,
                   write_only image2d_array_t planes, write_only image3d_t volume) {
  int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), -9);
  int row = at.y + 3 * at.z, i = at.x + 5 * row;
  write_imagei(line, i, from[i]);
  write_imageui(buffer, i, as_uint4(from[i]));
  write_imagef(lines, (int2)(at.x, row), convert_float4(from[i]) / 256);
  write_imagef(plane, (int2)(at.x, row), convert_float4(from[i]) / 7);
  write_imagei(planes, at, from[i]);
  write_imageui(volume, at, as_uint4(from[i]));
}

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void halves(image1d_buffer_t in, write_only image2d_t out) {
  int x = get_global_id(0);
  write_imageh(out, (int2)(x, 0), read_imageh(in, x).wzyx * 2.0h);
}

// A read sees the work-item's own writes, and after a barrier those of the others.
kernel __attribute__((reqd_work_group_size(64, 1, 1))) void in_place(read_write image1d_t both) {
  int x = get_local_id(0);
  for (int round = 0; round < 3; round++) {
    write_imagei(both, x, read_imagei(both, x) + 1);
    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
  }
  barrier(CLK_IMAGE_MEM_FENCE);
  int4 opposite = read_imagei(both, 63 - x);
  barrier(CLK_IMAGE_MEM_FENCE);
  write_imagei(both, x, opposite);
}

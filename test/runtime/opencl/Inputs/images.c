#include "host.h"

#define AT(...) ((size_t[]){__VA_ARGS__})
#define IMAGE(flags, format, host, ...) \
  clCreateImage(context, flags, &format, &(cl_image_desc){__VA_ARGS__}, host, &code)
#define ASK(image, name) INFO(size_t, clGetImageInfo, image, name)

static const cl_image_format shorts = {CL_R, CL_UNSIGNED_INT16}, floats = {CL_R, CL_FLOAT};
// Each element is its own index.
static cl_ushort numbers[512];

static int texel(cl_mem image, size_t x, size_t y, size_t z) {
  cl_ushort value;
  OK(clEnqueueReadImage(queue, image, CL_TRUE, AT(x, y, z), AT(1, 1, 1), 0, 0, &value, ALONE));
  return value;
}

// Rows are 10 elements apart on the host, and slices or layers 50.
static void pitches(cl_mem_flags how) {
  cl_mem volume = MADE(IMAGE(how, shorts, numbers, CL_MEM_OBJECT_IMAGE3D, 5, 4, 3, 0, 20, 100));
  cl_mem lines = MADE(IMAGE(how, shorts, numbers, CL_MEM_OBJECT_IMAGE1D_ARRAY, 5, 9, 9, 3, 20, 100));
  SAME(texel(volume, 4, 3, 2), 134);
  SAME(texel(lines, 4, 2, 0), 104);
  SAME(ASK(lines, CL_IMAGE_HEIGHT), 0);
  SAME(ASK(lines, CL_IMAGE_ARRAY_SIZE), 3);
  SAME(ASK(volume, CL_IMAGE_DEPTH), 3);
  SAME(ASK(volume, CL_IMAGE_ARRAY_SIZE), 0);

  cl_ushort got[64] = {0};
  OK(clEnqueueReadImage(queue, volume, CL_TRUE, AT(1, 1, 1), AT(2, 2, 2), 6, 18, got, ALONE));
  SAME(memcmp(got, (cl_ushort[]){61, 62, 0, 71, 72, 0, 0, 0, 0, 111, 112, 0, 121, 122, 0}, 30), 0);
  OK(clEnqueueWriteImage(queue, lines, CL_TRUE, AT(1, 1, 0), AT(2, 2, 1), 0, 18, got, ALONE));
  SAME(texel(lines, 2, 2, 0), 112);
  SAME(texel(lines, 3, 2, 0), 103);

  size_t row, slice;
  cl_map_flags both = CL_MAP_READ | CL_MAP_WRITE;
  cl_ushort *mapped = MADE(clEnqueueMapImage(queue, volume, CL_TRUE, both, AT(1, 2, 1), AT(2, 2, 2),
                                             &row, &slice, ALONE, &code));
  SAME(row, ASK(volume, CL_IMAGE_ROW_PITCH));
  SAME(mapped == numbers + 71 && row == 20 && slice == 100, how == CL_MEM_USE_HOST_PTR);
  SAME(mapped[1 + row / 2 + slice / 2], 132);
  mapped[1 + row / 2 + slice / 2] = 7;
  OK(clEnqueueUnmapMemObject(queue, volume, mapped, ALONE));
  SAME(texel(volume, 2, 3, 2), 7);
  mapped = MADE(clEnqueueMapImage(queue, lines, CL_TRUE, CL_MAP_READ, AT(1, 1, 0), AT(2, 2, 1), &row,
                                  &slice, ALONE, &code));
  SAME(mapped[1 + slice / 2], 112);
  OK(clEnqueueUnmapMemObject(queue, lines, mapped, ALONE));
  OK(clFinish(queue));
  for (int i = 0; i < 512; i++) numbers[i] = i;
}

static void copies(void) {
  cl_mem_flags how = CL_MEM_COPY_HOST_PTR;
  cl_mem layers = MADE(IMAGE(how, shorts, numbers, CL_MEM_OBJECT_IMAGE2D_ARRAY, 10, 5, 0, 3));
  cl_mem plane = MADE(clCreateImage2D(context, 0, &shorts, 4, 4, 0, NULL, &code));
  cl_uint color[4] = {70000};
  OK(clEnqueueFillImage(queue, plane, color, AT(0, 0, 0), AT(4, 4, 1), ALONE));
  color[0] = 9;
  OK(clEnqueueFillImage(queue, plane, color, AT(3, 1, 0), AT(1, 2, 1), ALONE));
  OK(clEnqueueCopyImage(queue, layers, plane, AT(3, 1, 2), AT(1, 2, 0), AT(2, 2, 1), ALONE));
  cl_mem buffer = counting(16);
  OK(clEnqueueCopyImageToBuffer(queue, plane, buffer, AT(0, 2, 0), AT(4, 2, 1), 4, ALONE));
  cl_ushort got[12];
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof got, got, ALONE));
  SAME(memcmp(got, (cl_ushort[]){0, 0, 65535, 113, 114, 9, 65535, 123, 124, 65535, 5, 0}, 24), 0);
  OK(clEnqueueCopyBufferToImage(queue, buffer, layers, 6, AT(9, 3, 1), AT(1, 2, 2), ALONE));
  SAME(texel(layers, 9, 3, 2), 9);

  cl_mem other = MADE(IMAGE(0, floats, NULL, CL_MEM_OBJECT_IMAGE2D, 4, 4));
  size_t *start = AT(0, 0, 0), *four = AT(2, 2, 1);
  SAME(clEnqueueCopyImage(queue, plane, other, start, start, four, ALONE), CL_IMAGE_FORMAT_MISMATCH);
  SAME(clEnqueueCopyImage(queue, plane, plane, start, AT(1, 1, 0), four, ALONE), CL_MEM_COPY_OVERLAP);
  OK(clEnqueueCopyImage(queue, plane, plane, start, AT(2, 0, 0), four, ALONE));
  SAME(clEnqueueCopyImage(queue, plane, plane, start, AT(3, 2, 0), four, ALONE), CL_INVALID_VALUE);
  SAME(clEnqueueFillImage(queue, plane, color, AT(-1, 0, 0), four, ALONE), CL_INVALID_VALUE);
  SAME(clEnqueueFillImage(queue, plane, color, start, AT(1, 1, 0), ALONE), CL_INVALID_VALUE);
  SAME(clEnqueueFillImage(queue, buffer, color, start, four, ALONE), CL_INVALID_MEM_OBJECT);
  SAME(clEnqueueCopyImageToBuffer(queue, plane, buffer, start, four, 58, ALONE), CL_INVALID_VALUE);
  SAME(clEnqueueReadBuffer(queue, plane, CL_TRUE, 0, 2, got, ALONE), CL_INVALID_MEM_OBJECT);
}

static void descriptors(void) {
  cl_image_format packed = {CL_RGB, CL_UNORM_SHORT_565}, wrong = {CL_BGRA, CL_FLOAT};
  cl_mem_object_type flat = CL_MEM_OBJECT_IMAGE2D;
  REFUSED(IMAGE(0, packed, NULL, flat, 4, 4), CL_IMAGE_FORMAT_NOT_SUPPORTED);
  REFUSED(IMAGE(0, wrong, NULL, flat, 4, 4), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  REFUSED(IMAGE(0, shorts, NULL, CL_MEM_OBJECT_BUFFER, 4, 4), CL_INVALID_IMAGE_DESCRIPTOR);
  REFUSED(IMAGE(0, shorts, NULL, CL_MEM_OBJECT_IMAGE1D_BUFFER, 4), CL_INVALID_IMAGE_DESCRIPTOR);
  REFUSED(IMAGE(0, shorts, NULL, flat, 4, 4, 0, 0, 8), CL_INVALID_IMAGE_DESCRIPTOR);
  REFUSED(IMAGE(CL_MEM_COPY_HOST_PTR, shorts, numbers, flat, 4, 4, 0, 0, 6), CL_INVALID_IMAGE_DESCRIPTOR);
  REFUSED(IMAGE(CL_MEM_COPY_HOST_PTR, shorts, numbers, flat, 4, 4, 0, 0, 9), CL_INVALID_IMAGE_DESCRIPTOR);
  REFUSED(IMAGE(0, shorts, numbers, flat, 4, 4), CL_INVALID_HOST_PTR);
  REFUSED(IMAGE(0, shorts, NULL, flat, 4, 0), CL_INVALID_IMAGE_SIZE);
  size_t most = INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_IMAGE2D_MAX_WIDTH);
  SAME(texel(MADE(IMAGE(0, shorts, NULL, flat, most, 2)), most - 1, 1, 0), 0);
  REFUSED(IMAGE(0, shorts, NULL, flat, most + 1, 2), CL_INVALID_IMAGE_SIZE);
  REFUSED(IMAGE(0, floats, NULL, CL_MEM_OBJECT_IMAGE3D, most, most, most), CL_INVALID_IMAGE_SIZE);
  REFUSED(IMAGE(0, floats, NULL, flat, 4, 4, .buffer = counting(15)), CL_INVALID_IMAGE_SIZE);
  REFUSED(clCreateSampler(context, CL_TRUE, CL_FILTER_LINEAR, CL_FILTER_LINEAR, &code), CL_INVALID_VALUE);
}

// One kernel gets images over buffers, in two formats and with two samplers.
static void launches(void) {
  cl_kernel kernel = kernel_of(built(
      "kernel void k(local int *unused, image2d_t in, sampler_t how, write_only image1d_buffer_t out) {"
      "  int x = get_global_id(0); write_imageui(out, x, read_imageui(in, how, (int2)(x, 2))); }",
      NULL), "k");
  cl_image_format words = {CL_R, CL_UNSIGNED_INT32};
  cl_mem source = counting(128), result = counting(4), part = part_of(source, 256, 256);
  cl_mem in = MADE(IMAGE(CL_MEM_READ_ONLY, words, NULL, CL_MEM_OBJECT_IMAGE2D, 3, 3, 0, 0, 40, .buffer = part));
  cl_mem out = MADE(IMAGE(CL_MEM_WRITE_ONLY, words, NULL, CL_MEM_OBJECT_IMAGE1D_BUFFER, 4, .buffer = result));
  SAME(INFO(cl_mem, clGetImageInfo, out, CL_IMAGE_BUFFER), result);
  OK(clReleaseMemObject(part));
  cl_sampler edge = MADE(clCreateSampler(context, 0, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, &code));
  cl_sampler_properties listed[] = {CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE, 0};
  cl_sampler border = MADE(clCreateSamplerWithProperties(context, listed, &code));
  SAME(INFO(cl_uint, clGetSamplerInfo, border, CL_SAMPLER_ADDRESSING_MODE), CL_ADDRESS_CLAMP);
  SAME(INFO(cl_uint, clGetSamplerInfo, edge, CL_SAMPLER_NORMALIZED_COORDS), CL_FALSE);

  OK(clSetKernelArg(kernel, 0, 4, NULL));
  SET(kernel, 1, in), SET(kernel, 2, edge), SET(kernel, 3, out);
  OK(launch(kernel, 4, 0));
  SAME(element(result, 1), 64 + 21);
  SAME(element(result, 3), 64 + 22);
  cl_mem narrow = MADE(IMAGE(CL_MEM_COPY_HOST_PTR, shorts, numbers, CL_MEM_OBJECT_IMAGE2D, 3, 3));
  SET(kernel, 1, narrow), SET(kernel, 2, border);
  OK(launch(kernel, 4, 0));
  SAME(element(result, 1), 7);
  SAME(element(result, 3), 0);

  cl_mem unreadable = MADE(IMAGE(CL_MEM_WRITE_ONLY, words, NULL, CL_MEM_OBJECT_IMAGE2D, 3, 3));
  SAME(clSetKernelArg(kernel, 1, sizeof in, &unreadable), CL_INVALID_ARG_VALUE);
  SAME(clSetKernelArg(kernel, 3, sizeof in, &narrow), CL_INVALID_ARG_VALUE);
  SAME(clSetKernelArg(kernel, 1, sizeof in, &source), CL_INVALID_MEM_OBJECT);
  SAME(clSetKernelArg(kernel, 2, sizeof in, &in), CL_INVALID_SAMPLER);
  SAME(clSetKernelArg(kernel, 2, 4, &edge), CL_INVALID_ARG_SIZE);
}

int main(void) {
  start();
  for (int i = 0; i < 512; i++) numbers[i] = i;
  pitches(CL_MEM_COPY_HOST_PTR);
  pitches(CL_MEM_USE_HOST_PTR);
  copies();
  descriptors();
  launches();
}

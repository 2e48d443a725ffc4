// Buffers, against the same steps on an array of the host's.
#include "host.h"

enum { SIZE = 4099 };
static unsigned char model[SIZE], got[SIZE];

static void compare(cl_mem buffer) {
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, SIZE, got, ALONE));
  for (int i = 0; i < SIZE; i++) SAME(got[i], model[i]);
}

static cl_mem fresh(cl_mem_flags flags, unsigned char *host) {
  for (int i = 0; i < SIZE; i++) host[i] = model[i] = i * 7 + i / 256;
  return MADE(clCreateBuffer(context, flags, SIZE, host, &code));
}

static void move_box(unsigned char *to, const size_t *to_at, size_t to_row, size_t to_slice,
                     const unsigned char *from, const size_t *at, size_t row, size_t slice,
                     const size_t *region) {
  for (size_t z = 0; z < region[2]; z++)
    for (size_t y = 0; y < region[1]; y++)
      memcpy(to + to_at[0] + (to_at[1] + y) * to_row + (to_at[2] + z) * to_slice,
             from + at[0] + (at[1] + y) * row + (at[2] + z) * slice, region[0]);
}

static void copies(void) {
  cl_mem buffer = fresh(CL_MEM_COPY_HOST_PTR, got), part = part_of(buffer, 1024, 1001);
  OK(clEnqueueFillBuffer(queue, part, "ab", 2, 6, 994, ALONE));
  for (int i = 1030; i < 2024; i++) model[i] = "ab"[i % 2];
  OK(clEnqueueCopyBuffer(queue, buffer, part, 3, 990, 11, ALONE));
  memcpy(model + 2014, model + 3, 11);
  OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, SIZE - 3, 3, "xyz", ALONE));
  memcpy(model + SIZE - 3, "xyz", 3);
  compare(buffer);

  // The rows of the two boxes take turns, and share no byte.
  const size_t region[] = {7, 3, 2}, at[] = {1, 2, 1}, beside[] = {8, 2, 1}, into[] = {7, 3, 1};
  OK(clEnqueueCopyBufferRect(queue, buffer, buffer, at, beside, region, 20, 200, 20, 200, ALONE));
  move_box(model, beside, 20, 200, model, at, 20, 200, region);
  SAME(clEnqueueCopyBufferRect(queue, buffer, buffer, at, into, region, 20, 200, 20, 200, ALONE),
       CL_MEM_COPY_OVERLAP);
  unsigned char host[600] = {0}, wanted[600] = {0};
  OK(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, at, beside, region, 31, 310, 16, 160, host, ALONE));
  move_box(wanted, beside, 16, 160, model, at, 31, 310, region);
  SAME(memcmp(host, wanted, sizeof host), 0);
  OK(clEnqueueWriteBufferRect(queue, part, CL_TRUE, into, beside, region, 0, 0, 16, 160, host, ALONE));
  move_box(model + 1024, into, 7, 21, host, beside, 16, 160, region);
  compare(buffer);

  SAME(clEnqueueCopyBuffer(queue, buffer, part, 1020, 0, 5, ALONE), CL_MEM_COPY_OVERLAP);
  SAME(clEnqueueReadBuffer(queue, part, CL_TRUE, 1000, 2, got, ALONE), CL_INVALID_VALUE);
  SAME(clEnqueueReadBuffer(queue, part, CL_TRUE, -1, 2, got, ALONE), CL_INVALID_VALUE);
  SAME(clEnqueueFillBuffer(queue, buffer, "abc", 3, 0, 6, ALONE), CL_INVALID_VALUE);
  SAME(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, at, at, region, 6, 0, 0, 0, host, ALONE),
       CL_INVALID_VALUE);
}

static void mappings(cl_mem_flags flags) {
  static unsigned char host[SIZE];
  cl_mem buffer = fresh(flags, host), part = part_of(buffer, 256, 512);
  OK(clEnqueueFillBuffer(queue, buffer, "q", 1, 260, 3, ALONE));
  memset(model + 260, 'q', 3);
  unsigned char *view = MADE(
      clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 1, 9, ALONE, &code));
  if (flags == CL_MEM_USE_HOST_PTR) SAME(view, host + 257);
  SAME(memcmp(view, model + 257, 9), 0);
  view[8] = model[265] = 1;
  unsigned char *tail = MADE(clEnqueueMapBuffer(
      queue, part, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 510, 2, ALONE, &code));
  tail[0] = tail[1] = model[766] = model[767] = 2;
  SAME(INFO(cl_uint, clGetMemObjectInfo, part, CL_MEM_MAP_COUNT), 2);
  OK(clEnqueueUnmapMemObject(queue, part, view, ALONE));
  OK(clEnqueueUnmapMemObject(queue, part, tail, ALONE));
  compare(buffer);
  SAME(clEnqueueUnmapMemObject(queue, part, view, ALONE), CL_INVALID_VALUE);
}

static int order;
static void note(cl_mem buffer, void *digit) { order = order * 10 + (long)digit; }

static void lifetimes(void) {
  cl_mem buffer = counting(128), part = part_of(buffer, 256, 4);
  OK(clSetMemObjectDestructorCallback(buffer, note, (void *)1));
  OK(clSetMemObjectDestructorCallback(buffer, note, (void *)2));
  OK(clReleaseMemObject(buffer));
  SAME(element(part, 0), 64);
  SAME(order, 0);
  OK(clReleaseMemObject(part));
  SAME(order, 21);
}

// As for an empty array, also at the very end of a buffer.
static void no_bytes(void) {
  cl_mem buffer = counting(64);
  int untouched = 7;
  for (size_t offset = 0; offset <= 256; offset += 256) {
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, offset, 0, &untouched, ALONE));
    OK(clEnqueueCopyBuffer(queue, buffer, buffer, offset, 0, 0, ALONE));
    OK(clEnqueueFillBuffer(queue, buffer, &untouched, 4, offset, 0, ALONE));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, 0, &untouched, ALONE));
  }
  SAME(untouched, 7);
  SAME(element(buffer, 0), 0);
  SAME(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 257, 0, &untouched, ALONE), CL_INVALID_VALUE);
  REFUSED(clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 0, ALONE, &code), CL_INVALID_VALUE);
}

static void refusals(void) {
  REFUSED(clCreateBuffer(context, 0, 0, NULL, &code), CL_INVALID_BUFFER_SIZE);
  REFUSED(clCreateBuffer(context, 0, -1, NULL, &code), CL_INVALID_BUFFER_SIZE);
  REFUSED(clCreateBuffer(context, 0, 4, got, &code), CL_INVALID_HOST_PTR);
  REFUSED(clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL, &code), CL_INVALID_VALUE);
  cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY;
  cl_mem buffer = MADE(clCreateBuffer(context, flags, 1024, NULL, &code)), part = part_of(buffer, 0, 8);
  SAME(INFO(cl_mem_flags, clGetMemObjectInfo, part, CL_MEM_FLAGS), flags);
  SAME(clEnqueueReadBuffer(queue, part, CL_TRUE, 0, 4, got, ALONE), CL_INVALID_OPERATION);
  cl_buffer_region odd = {4, 4}, first = {0, 4};
  const cl_buffer_create_type how = CL_BUFFER_CREATE_TYPE_REGION;
  REFUSED(clCreateSubBuffer(buffer, 0, how, &odd, &code), CL_MISALIGNED_SUB_BUFFER_OFFSET);
  REFUSED(clCreateSubBuffer(buffer, CL_MEM_READ_WRITE, how, &first, &code), CL_INVALID_VALUE);
  REFUSED(clCreateSubBuffer(part, 0, how, &first, &code), CL_INVALID_MEM_OBJECT);
  cl_context other = MADE(clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, &code));
  cl_mem foreign = MADE(clCreateBuffer(other, 0, 4, NULL, &code));
  SAME(clEnqueueReadBuffer(queue, foreign, CL_TRUE, 0, 4, got, ALONE), CL_INVALID_CONTEXT);
}

int main(void) {
  start();
  copies();
  mappings(CL_MEM_COPY_HOST_PTR);
  mappings(CL_MEM_USE_HOST_PTR);
  lifetimes();
  no_bytes();
  refusals();
}

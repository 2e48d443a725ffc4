/* Uses every function of mtlc.h on program.mtl1, in the current folder. It is both C and C++. */

#include <pthread.h>

#include "check.h"

static mtlc_device *device;
static mtlc_module *module;
static const mtlc_kernel *axpy;

static const uint64_t shape[] = {2, 4}, pair = 2;
static const uint32_t one = 1, rows = 2;
static const float half = 0.5f, in[8] = {2, 4, 6, 8, 10, 12, 14, 16};

static void host_arrays(void) {
  float out[8] = {100};
  uint32_t size[3], threads[] = {8, 1}, offset[] = {0, 0};
  mtlc_value arguments[] = {mtlc_scalar(MTLC_F32, &half), mtlc_input(MTLC_F32, 2, shape, in),
                            mtlc_inout(MTLC_F32, 2, shape, out)};
  OK(mtlc_kernel_threadgroup_size(axpy, size));
  CHECK(size[0] == 4 && size[1] == 1 && size[2] == 1);
  OK(mtlc_dispatch_threadgroups(axpy, 1, &rows, arguments, 3));
  CHECK(out[0] == 101 && out[7] == 8);
  OK(mtlc_dispatch_threads(axpy, 2, threads, offset, arguments, 3));
  CHECK(out[0] == 102 && out[7] == 16);

  offset[0] = 4;
  FAILS(mtlc_dispatch_threads(axpy, 2, threads, offset, arguments, 3), ARGUMENT, "offset");
  threads[0] = 7;
  FAILS(mtlc_dispatch_threads(axpy, 1, threads, NULL, arguments, 3), ARGUMENT, "not a multiple");
  FAILS(mtlc_dispatch_threadgroups(axpy, 1, &rows, arguments, 2), ARGUMENT, "takes 3 inputs");
  FAILS(mtlc_dispatch_threadgroups(axpy, 4, size, arguments, 3), USAGE, "1 to 3 dimensions");
  if (strstr(mtlc_device_name(device), "CPU device"))
    FAILS(mtlc_dispatch_threadgroups(axpy, 1, threads, arguments, 3), FAULT, "has 32 bytes");

  /* An input is never written, whatever the kernel does with its copy. */
  arguments[2].kind = MTLC_VALUE_INPUT;
  OK(mtlc_dispatch_threadgroups(axpy, 1, &rows, arguments, 3));
  CHECK(out[0] == 102 && out[7] == 16);

  arguments[1].type = MTLC_I32;
  FAILS(mtlc_dispatch_threadgroups(axpy, 1, &rows, arguments, 3), ARGUMENT, "got 2x4xi32");
  arguments[1].data = NULL;
  FAILS(mtlc_dispatch_threadgroups(axpy, 1, &rows, arguments, 3), USAGE, "argument 1: `data`");
  arguments[1].shape = NULL;
  FAILS(mtlc_dispatch_threadgroups(axpy, 1, &rows, arguments, 3), USAGE, "`shape` is NULL");
  arguments[1].type = (mtlc_type)15;
  FAILS(mtlc_dispatch_threadgroups(axpy, 1, &rows, arguments, 3), USAGE, "15 is no mtlc_type");
  memset(arguments, 0, sizeof arguments);
  FAILS(mtlc_dispatch_threadgroups(axpy, 1, &rows, arguments, 3), USAGE, "no mtlc_value_kind");
}

static void indices_are_widened_again(void) {
  const mtlc_kernel *kernel;
  int32_t low = -5, high = 6;
  int64_t out[2] = {0, -1};
  mtlc_value arguments[] = {mtlc_scalar(MTLC_I32, &low), mtlc_scalar(MTLC_I32, &high),
                            mtlc_inout(MTLC_I64, 1, &pair, out)};
  OK(mtlc_module_find_kernel(module, "new", &kernel));
  OK(mtlc_dispatch_threadgroups(kernel, 1, &one, arguments, 3));
  CHECK(out[0] == -5 && out[1] == 6);
}

static void *accumulate(void *arguments) {
  CHECK(strcmp(mtlc_last_error(), "") == 0);
  for (int i = 0; i < 25; i++)
    OK(mtlc_dispatch_threadgroups(axpy, 1, &rows, (mtlc_value *)arguments, 3));
  return NULL;
}

static void buffers_on_many_threads(void) {
  mtlc_buffer *source, *sum, *none;
  float start = 7, out[9];
  pthread_t threads[4];
  OK(mtlc_buffer_create(device, sizeof in, in, &source));
  OK(mtlc_buffer_create(device, sizeof out, NULL, &sum));
  OK(mtlc_buffer_write(sum, 4, &start, 4));
  mtlc_value arguments[] = {mtlc_scalar(MTLC_F32, &half), mtlc_in_buffer(MTLC_F32, 2, shape, source),
                            mtlc_in_buffer(MTLC_F32, 2, shape, sum)};
  for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, accumulate, arguments) == 0);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  OK(mtlc_buffer_read(sum, 0, out, sizeof out));
  CHECK(out[0] == 100 && out[1] == 207 && out[7] == 800 && out[8] == 0);

  OK(mtlc_buffer_read(sum, 36, NULL, 0));
  FAILS(mtlc_buffer_read(sum, 33, out, 4), USAGE, "not inside a buffer of 36 bytes");
  FAILS(mtlc_buffer_write(sum, SIZE_MAX, out, 4), USAGE, "not inside");
  FAILS(mtlc_buffer_create(device, SIZE_MAX, NULL, &none), OUT_OF_MEMORY, "cannot allocate");
  FAILS(mtlc_buffer_create(device, SIZE_MAX / 2, NULL, &none), OUT_OF_MEMORY, "cannot allocate");
  CHECK(none == NULL);
  const uint64_t larger[] = {3, 4};
  arguments[2].shape = larger;
  FAILS(mtlc_dispatch_threadgroups(axpy, 1, &rows, arguments, 3), ARGUMENT, "has 48 bytes");
  mtlc_buffer_release(source);
  mtlc_buffer_release(sum);
}

static void functions(const mtlc_module *from) {
  const mtlc_function *head;
  mtlc_results *results;
  mtlc_value doubled, entry;
  const uint64_t size = 5;
  int32_t x[] = {1, 2, 3, 4, 5}, n = 0;
  mtlc_value arguments[] = {mtlc_input(MTLC_I32, 1, &size, x), mtlc_scalar(MTLC_INDEX, &n)};
  OK(mtlc_module_find_function(from, "head", &head));
  for (n = 0; n <= 5; n++) {
    OK(mtlc_call(head, arguments, 2, &results));
    CHECK(mtlc_results_count(results) == 2);
    OK(mtlc_results_get(results, 0, &doubled));
    CHECK(doubled.type == MTLC_I32 && doubled.rank == 1 && doubled.shape[0] == (uint64_t)n);
    CHECK(doubled.size == 4u * n && (uintptr_t)doubled.data % 4 == 0);
    for (int i = 0; i < n; i++) CHECK(((const int32_t *)doubled.data)[i] == 2 * x[i]);
    OK(mtlc_results_get(results, 1, &entry));
    CHECK(entry.rank == 0 && *(const int32_t *)entry.data == 100 + n);
    FAILS(mtlc_results_get(results, 2, &entry), USAGE, "no result 2");
    FAILS(mtlc_results_get(results, 0, NULL), USAGE, "`value` is NULL");
    mtlc_results_release(results);
  }
  FAILS(mtlc_call(head, arguments, 2, &results), STOPPED, "n is too large");
  CHECK(results == NULL);
  n = 1;
  OK(mtlc_call(head, arguments, 2, NULL));
}

static size_t slurp(const char *path, char *to) {
  FILE *file = fopen(path, "rb");
  CHECK(file != NULL);
  size_t size = fread(to, 1, 1 << 20, file);
  fclose(file);
  return size;
}

static void from_memory(void) {
  static char code[1 << 20], json[1 << 20], weights[1 << 20];
  size_t c = slurp("program.mtl1", code), j = slurp("program.mtl1.json", json),
         w = slurp("program.mtl1.safetensors", weights);
  mtlc_module *whole, *bare, *none;
  OK(mtlc_module_load_memory(device, code, c, json, j, weights, w, &whole));
  OK(mtlc_module_load_memory(device, code, c, NULL, 0, NULL, 0, &bare));
  FAILS(mtlc_module_load_memory(device, code, c, json, j, NULL, 0, &none), EXECUTABLE, "weights");
  FAILS(mtlc_module_load_memory(device, code, c, json, j, weights, w - 1, &none), EXECUTABLE,
        "another executable");
  FAILS(mtlc_module_load_memory(device, code, c, json, 9, NULL, 0, &none), EXECUTABLE, "manifest");
  FAILS(mtlc_module_load_memory(device, code, 20, NULL, 0, NULL, 0, &none), EXECUTABLE, "");
  FAILS(mtlc_module_load_memory(device, NULL, c, NULL, 0, NULL, 0, &none), USAGE, "`executable`");
  memset(code, 0, c), memset(json, 0, j), memset(weights, 0, w);

  /* Without a manifest, a struct fills the constants. */
  const mtlc_kernel *kernel;
  struct { int32_t low; int16_t high; } fields = {-3, 9};
  int32_t out[2] = {0, 0};
  mtlc_value arguments[] = {mtlc_bytes(&fields, 6), mtlc_inout(MTLC_I32, 1, &pair, out)};
  OK(mtlc_module_find_kernel(bare, "new", &kernel));
  if (getenv("NEEDS_SPIRV")) {
    FAILS(mtlc_dispatch_threadgroups(kernel, 1, &one, arguments, 2), UNSUPPORTED, "SPIR-V");
  } else {
    OK(mtlc_dispatch_threadgroups(kernel, 1, &one, arguments, 2));
    CHECK(out[0] == -3 && out[1] == 9);
    functions(whole);
  }
  mtlc_module_release(whole);
  mtlc_module_release(bare);
}

static void missing_things(void) {
  mtlc_device *no_device = device;
  mtlc_module *no_module = module;
  mtlc_buffer *buffer;
  const mtlc_kernel *kernel = axpy;
  const mtlc_function *function;
  mtlc_value value;
  uint32_t size[3];
  FAILS(mtlc_device_open("tpu", &no_device), USAGE, "no device called `tpu`");
#ifndef __APPLE__
  FAILS(mtlc_device_open("metal", &no_device), NO_DEVICE, "there is no Metal device");
#endif
  FAILS(mtlc_module_load_file(device, "absent.mtl1", &no_module), IO, "absent.mtl1");
  FAILS(mtlc_module_find_kernel(module, "axpy_rows", &kernel), NOT_FOUND, "no kernel `axpy_rows`");
  FAILS(mtlc_module_find_function(module, "new", &function), NOT_FOUND, "no function `new`");
  CHECK(!no_device && !no_module && !kernel);

#define NO(name, call) FAILS(call, USAGE, "`" #name "` is NULL")
  NO(device, mtlc_device_open("cpu", NULL));
  NO(device, mtlc_module_load_file(NULL, "program.mtl1", &no_module));
  NO(path, mtlc_module_load_file(device, NULL, &no_module));
  NO(module, mtlc_module_load_file(device, "program.mtl1", NULL));
  NO(device, mtlc_module_load_memory(NULL, "", 1, NULL, 0, NULL, 0, &no_module));
  NO(module, mtlc_module_find_kernel(NULL, "new", &kernel));
  NO(name, mtlc_module_find_kernel(module, NULL, &kernel));
  NO(function, mtlc_module_find_function(module, "head", NULL));
  NO(device, mtlc_buffer_create(NULL, 4, NULL, &buffer));
  NO(buffer, mtlc_buffer_read(NULL, 0, size, 4));
  NO(data, mtlc_buffer_write(NULL, 0, NULL, 4));
  NO(kernel, mtlc_kernel_threadgroup_size(NULL, size));
  NO(size, mtlc_kernel_threadgroup_size(axpy, NULL));
  NO(kernel, mtlc_dispatch_threadgroups(NULL, 1, &one, NULL, 0));
  NO(counts, mtlc_dispatch_threadgroups(axpy, 1, NULL, NULL, 0));
  NO(arguments, mtlc_dispatch_threadgroups(axpy, 1, &one, NULL, 3));
  NO(global_size, mtlc_dispatch_threads(axpy, 1, NULL, NULL, NULL, 0));
  NO(function, mtlc_call(NULL, NULL, 0, NULL));
  NO(results, mtlc_results_get(NULL, 0, &value));
  CHECK(mtlc_results_count(NULL) == 0 && strcmp(mtlc_device_name(NULL), "") == 0);
  mtlc_device_release(NULL);
  mtlc_module_release(NULL);
  mtlc_buffer_release(NULL);
  mtlc_results_release(NULL);
}

/* A module works without its device's handle, and as late as this. */
static void at_exit(void) {
  indices_are_widened_again();
  CHECK(mtlc_call(NULL, NULL, 0, NULL) == MTLC_ERROR_USAGE);
  mtlc_module_release(module);
  puts("done");
}

int main(void) {
  OK(mtlc_device_open(NULL, &device));
  printf("mtlc %s on %s\n", mtlc_version(), mtlc_device_name(device));
  OK(mtlc_module_load_file(device, "program.mtl1", &module));
  OK(mtlc_module_find_kernel(module, "axpy.rows", &axpy));
  host_arrays();
  indices_are_widened_again();
  buffers_on_many_threads();
  functions(module);
  from_memory();
  missing_things();
  mtlc_device_release(device);
  return atexit(at_exit);
}

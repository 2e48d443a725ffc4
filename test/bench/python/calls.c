/* The calls of __main__.py, through the C API. */
#include <mtlc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const mtlc_function *same, *add;
static const mtlc_kernel *scale;
static const uint64_t shape[] = {4};
static float x[] = {1, 2, 3, 4}, y[] = {5, 6, 7, 8};
static mtlc_buffer *on_device;

static void check(mtlc_status status) {
  if (status == MTLC_OK) return;
  fprintf(stderr, "%s\n", mtlc_last_error());
  exit(1);
}

void load(const char *path) {
  mtlc_device *device;
  mtlc_module *module;
  check(mtlc_device_open("auto", &device));
  check(mtlc_module_load_file(device, path, &module));
  check(mtlc_module_find_function(module, "same", &same));
  check(mtlc_module_find_function(module, "add", &add));
  check(mtlc_module_find_kernel(module, "scale", &scale));
  check(mtlc_buffer_create(device, sizeof x, x, &on_device));
}

static void call(const mtlc_function *function, const mtlc_value *arguments, size_t count) {
  mtlc_results *results;
  mtlc_value result;
  const size_t first = 0, kept = arguments->kind == MTLC_VALUE_BUFFER;
  check(mtlc_call_keeping(function, arguments, count, &first, kept, &results));
  check(mtlc_results_get(results, 0, &result));
  mtlc_results_release(results);
}

static void dispatch(mtlc_value array) {
  const float factor = 1;
  const uint32_t threadgroups = 1;
  const mtlc_value arguments[] = {array, mtlc_scalar(MTLC_F32, &factor)};
  check(mtlc_dispatch_threadgroups(scale, 1, &threadgroups, arguments, 2));
}

/* The nanoseconds that the call at `index` of the table takes once. */
int64_t time_call(int index) {
  const mtlc_value host[] = {mtlc_input(MTLC_F32, 1, shape, x), mtlc_input(MTLC_F32, 1, shape, y)};
  const mtlc_value buffer = mtlc_in_buffer(MTLC_F32, 1, shape, on_device), both[] = {buffer, buffer};
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  switch (index) {
    case 0: call(same, host, 1); break;
    case 1: call(add, host, 2); break;
    case 2: call(add, both, 2); break;
    case 3: dispatch(mtlc_inout(MTLC_F32, 1, shape, x)); break;
    case 4: dispatch(buffer); break;
    default: abort();
  }
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (int64_t)(end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
}

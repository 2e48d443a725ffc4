#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mtlc.h>

/* Where one result goes. */
typedef struct {
  void *array;     /* The caller's array, if the shape is static. */
  size_t size;     /* Its bytes. */
  void *pointer;   /* Otherwise, the caller's pointer that receives new memory, */
  int64_t **sizes; /* and for each dimension the caller's variable, or NULL if it is static. */
  void *allocated;
} mtlc_hat_result;

static mtlc_status mtlc_hat_load(const mtlc_device *device, mtlc_module **module);

static __thread char mtlc_hat_error[2048];

/* If hatlib is the caller, runs a step of hatlib_guard.py. False leaves the reason in mtlc_hat_error. */
static bool mtlc_hat_ask_hatlib(const char *step, const char *function, const char *message);

/* The message is printed too, for callers that drop what a function returns. */
static int mtlc_hat_fail(const char *function, mtlc_status status, const char *message) {
  fprintf(stderr, "%s: error: %s\n", function, message);
  mtlc_hat_ask_hatlib("failure", function, message);
  if (message != mtlc_hat_error) snprintf(mtlc_hat_error, sizeof mtlc_hat_error, "%s", message);
  return (int)status;
}

/* The first call that succeeds loads the executable, for the rest of the process. */
static mtlc_status mtlc_hat_module(const mtlc_module **module) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static mtlc_module *loaded;
  mtlc_status status = MTLC_OK;
  pthread_mutex_lock(&lock);
  if (!loaded) {
    mtlc_device *device = NULL;
    status = mtlc_device_open(NULL, &device);
    if (status == MTLC_OK) status = mtlc_hat_load(device, &loaded);
    mtlc_device_release(device);
  }
  *module = loaded;
  pthread_mutex_unlock(&lock);
  return status;
}

__attribute__((unused))
static int mtlc_hat_reset(const char *function) {
  const mtlc_module *module = NULL;
  mtlc_status status = mtlc_hat_module(&module);
  if (status == MTLC_OK) status = mtlc_module_reset(module);
  return status == MTLC_OK ? 0 : mtlc_hat_fail(function, status, mtlc_last_error());
}

__attribute__((unused))
static int mtlc_hat_dispatch(const char *function, const char *name, const mtlc_value *arguments,
                             size_t argument_count, const int64_t *grid, bool counts_threads) {
  uint32_t sizes[3];
  if (!mtlc_hat_ask_hatlib("check", function, NULL))
    return mtlc_hat_fail(function, MTLC_ERROR_ARGUMENT, mtlc_hat_error);
  if (!grid) return mtlc_hat_fail(function, MTLC_ERROR_USAGE, "the grid is a null pointer");
  for (int axis = 0; axis < 3; axis++) {
    if (grid[axis] < 0 || grid[axis] > UINT32_MAX)
      return mtlc_hat_fail(function, MTLC_ERROR_ARGUMENT,
                           "a size of the grid is negative or does not fit in 32 bits");
    sizes[axis] = (uint32_t)grid[axis];
  }
  const mtlc_module *module = NULL;
  const mtlc_kernel *kernel = NULL;
  mtlc_status status = mtlc_hat_module(&module);
  if (status == MTLC_OK) status = mtlc_module_find_kernel(module, name, &kernel);
  if (status == MTLC_OK && counts_threads) {
    size_t dimensions = sizes[2] != 1 ? 3 : sizes[1] != 1 ? 2 : 1;
    status = mtlc_dispatch_threads(kernel, dimensions, sizes, NULL, arguments, argument_count);
  } else if (status == MTLC_OK) {
    status = mtlc_dispatch_threadgroups(kernel, 3, sizes, arguments, argument_count);
  }
  return status == MTLC_OK ? 0 : mtlc_hat_fail(function, status, mtlc_last_error());
}

static bool mtlc_hat_overlap(const mtlc_hat_result *result, const void *array, size_t size) {
  uintptr_t a = (uintptr_t)result->array, b = (uintptr_t)array;
  return size && result->size && (a < b ? b - a < result->size : a - b < size);
}

/* Whether a result would overwrite another, or an argument that the function writes. It may replace
 * one that is only read. */
static bool mtlc_hat_results_collide(const mtlc_value *arguments, size_t argument_count,
                                     const mtlc_hat_result *results, size_t result_count) {
  for (size_t i = 0; i < result_count; i++) {
    for (size_t j = 0; j < i; j++)
      if (mtlc_hat_overlap(&results[i], results[j].array, results[j].size)) return true;
    for (size_t j = 0; j < argument_count; j++)
      if (mtlc_hat_overlap(&results[i], arguments[j].data, arguments[j].size)) return true;
  }
  return false;
}

/* An argument that the function writes. Only these have their bytes in `size`. */
__attribute__((unused))
static mtlc_value mtlc_hat_written(mtlc_type type, size_t rank, const uint64_t *shape, void *data,
                                   size_t element_size) {
  mtlc_value value = mtlc_inout(type, rank, shape, data);
  value.size = element_size;
  for (size_t axis = 0; axis < rank; axis++) value.size *= shape[axis];
  return value;
}

/* Hands all results to the caller, or none. */
static int mtlc_hat_deliver(const char *function, const mtlc_results *returned,
                            mtlc_hat_result *results, size_t count) {
  mtlc_value value;
  int status = 0;
  for (size_t i = 0; i < count && !status; i++) {
    if (mtlc_results_get(returned, i, &value) != MTLC_OK)
      status = mtlc_hat_fail(function, MTLC_ERROR_INTERNAL, mtlc_last_error());
    else if (!results[i].sizes && value.size != results[i].size)
      status = mtlc_hat_fail(function, MTLC_ERROR_INTERNAL, "a result has another size than its type");
    else if (results[i].sizes && !(results[i].allocated = malloc(value.size ? value.size : 1)))
      status = mtlc_hat_fail(function, MTLC_ERROR_OUT_OF_MEMORY, "there is no memory for a result");
  }
  for (size_t i = 0; i < count; i++) {
    mtlc_hat_result *result = &results[i];
    if (status) {
      free(result->allocated);
      continue;
    }
    mtlc_results_get(returned, i, &value);
    if (value.size) memcpy(result->sizes ? result->allocated : result->array, value.data, value.size);
    if (!result->sizes) continue;
    memcpy(result->pointer, &result->allocated, sizeof(void *));
    for (size_t axis = 0; axis < value.rank; axis++)
      if (result->sizes[axis]) *result->sizes[axis] = (int64_t)value.shape[axis];
  }
  return status;
}

__attribute__((unused))
static int mtlc_hat_call(const char *function, const char *name, const mtlc_value *arguments,
                         size_t argument_count, mtlc_hat_result *results, size_t result_count) {
  const mtlc_module *module = NULL;
  const mtlc_function *plan = NULL;
  mtlc_results *returned = NULL;
  if (!mtlc_hat_ask_hatlib("check", function, NULL))
    return mtlc_hat_fail(function, MTLC_ERROR_ARGUMENT, mtlc_hat_error);
  if (mtlc_hat_results_collide(arguments, argument_count, results, result_count))
    return mtlc_hat_fail(function, MTLC_ERROR_ARGUMENT,
                         "a result overlaps another, or an argument that is written; "
                         "give it an array of its own");
  mtlc_status status = mtlc_hat_module(&module);
  if (status == MTLC_OK) status = mtlc_module_find_function(module, name, &plan);
  if (status == MTLC_OK) status = mtlc_call(plan, arguments, argument_count, &returned);
  if (status != MTLC_OK) return mtlc_hat_fail(function, status, mtlc_last_error());
  int delivered = mtlc_hat_deliver(function, returned, results, result_count);
  mtlc_results_release(returned);
  if (!delivered && !mtlc_hat_ask_hatlib("finish", function, NULL))
    return mtlc_hat_fail(function, MTLC_ERROR_INTERNAL, mtlc_hat_error);
  return delivered;
}

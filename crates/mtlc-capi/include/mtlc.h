/* The C API of mtlc's runtime: loads MTL1 executables and runs their kernels and functions.
 *
 * Link with libmtlc, static or shared. docs/reference/runtime.md has examples and the linker's flags.
 *
 * - A function that can fail returns an mtlc_status. On failure it sets its output handle to NULL,
 *   and mtlc_last_error() says what went wrong.
 * - A null pointer is refused with MTLC_ERROR_USAGE unless its comment allows one. A pointer to no
 *   bytes may always be null, and releasing NULL does nothing.
 * - Every handle may be used from many threads at once, until it is released. Handles may be
 *   released in any order: a module or a buffer keeps its device alive.
 * - Every function returns when its work is done, and keeps no pointer that it was given.
 * - Later versions may add functions and enumerators. Nothing here will change.
 */
#ifndef MTLC_H
#define MTLC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mtlc_device mtlc_device;     /* Something that runs kernels. */
typedef struct mtlc_module mtlc_module;     /* An executable on a device, and its state. */
typedef struct mtlc_kernel mtlc_kernel;     /* Lives as long as its module. */
typedef struct mtlc_function mtlc_function; /* A launch plan. Lives as long as its module. */
typedef struct mtlc_buffer mtlc_buffer;     /* Memory of a device. */
typedef struct mtlc_results mtlc_results;   /* What a function returned. */

/* Errors ------------------------------------------------------------------------------------- */

typedef enum mtlc_status {
  MTLC_OK = 0,
  MTLC_ERROR_USAGE = 1,         /* A null pointer, an unknown enumerator, a range out of bounds. */
  MTLC_ERROR_IO = 2,            /* A file could not be read. */
  MTLC_ERROR_EXECUTABLE = 3,    /* The executable, manifest or weights are damaged or mismatched. */
  MTLC_ERROR_NOT_FOUND = 4,     /* No kernel or function has this name. */
  MTLC_ERROR_ARGUMENT = 5,      /* The arguments or the grid do not suit the kernel or function. */
  MTLC_ERROR_NO_DEVICE = 6,     /* The device does not exist here, or lacks a tool. */
  MTLC_ERROR_UNSUPPORTED = 7,   /* The device cannot run this program. */
  MTLC_ERROR_COMPILE = 8,       /* The device's compiler rejected a kernel. */
  MTLC_ERROR_STOPPED = 9,       /* A function's assertion failed, or a number was out of range. */
  MTLC_ERROR_FAULT = 10,        /* A kernel faulted, as by an access out of bounds. */
  MTLC_ERROR_TIMEOUT = 11,      /* A kernel ran for too long. */
  MTLC_ERROR_OUT_OF_MEMORY = 12,
  MTLC_ERROR_DEVICE = 13,       /* Any other failure of the device or its driver. */
  MTLC_ERROR_INTERNAL = 14,     /* A bug in mtlc. */
  MTLC_ERROR_STATE_LOST = 15    /* A call failed after it had overwritten state: reset the module. */
} mtlc_status;

/* The message of this thread's latest failure, in UTF-8, or "" if there was none. It is valid
 * until the thread's next failure or its end. */
const char *mtlc_last_error(void);

/* The version of the library, such as "0.1.0". */
const char *mtlc_version(void);

/* Devices ------------------------------------------------------------------------------------ */

/* `name` is "metal", "cpu", "vulkan", or "auto", which NULL also means. "auto" is the device that
 * the environment variable MTLC_DEVICE names; without it, Metal on Apple's systems and the CPU
 * device elsewhere. */
mtlc_status mtlc_device_open(const char *name, mtlc_device **device);
void mtlc_device_release(mtlc_device *device);

/* What the device calls itself, or "" for NULL. It is valid until the handle is released. */
const char *mtlc_device_name(const mtlc_device *device);

typedef enum mtlc_counter {
  MTLC_COUNTER_DISPATCHES = 1,
  MTLC_COUNTER_WAITS = 2,           /* Of the host for the device. */
  MTLC_COUNTER_BYTES_TO_DEVICE = 3, /* Weights included. */
  MTLC_COUNTER_BYTES_TO_HOST = 4,
  MTLC_COUNTER_BYTES_COPIED = 5     /* Within the device, other than by kernels. */
} mtlc_counter;

/* How much of some work the device has been given since it was opened. */
mtlc_status mtlc_device_count(const mtlc_device *device, mtlc_counter counter, uint64_t *count);

/* Modules ------------------------------------------------------------------------------------ */

/* Loads the executable at `path`, with PATH.json and PATH.safetensors if they are there. */
mtlc_status mtlc_module_load_file(const mtlc_device *device, const char *path,
                                  mtlc_module **module);

/* Loads copies of the contents of those three files. A size of 0 leaves out the manifest or the
 * weights. */
mtlc_status mtlc_module_load_memory(const mtlc_device *device,
                                    const void *executable, size_t executable_size,
                                    const void *manifest, size_t manifest_size,
                                    const void *weights, size_t weights_size,
                                    mtlc_module **module);
void mtlc_module_release(mtlc_module *module);

/* Another module of the same executable, with state of its own, which is the initial one. The two
 * share their weights and pipelines. */
mtlc_status mtlc_module_create_instance(const mtlc_module *module, mtlc_module **instance);

/* Gives every mutable global its initial value. */
mtlc_status mtlc_module_reset(const mtlc_module *module);

/* Names are spelled as in the source. Kernels are compiled when a call first needs them. */
mtlc_status mtlc_module_find_kernel(const mtlc_module *module, const char *name,
                                    const mtlc_kernel **kernel);
mtlc_status mtlc_module_find_function(const mtlc_module *module, const char *name,
                                      const mtlc_function **function);

/* Buffers ------------------------------------------------------------------------------------ */

/* A buffer of `size` bytes, which are a copy of `contents`, or zeros if that is NULL. */
mtlc_status mtlc_buffer_create(const mtlc_device *device, size_t size, const void *contents,
                               mtlc_buffer **buffer);

/* Another handle to the same memory, which lasts until it is released too. */
mtlc_status mtlc_buffer_retain(const mtlc_buffer *buffer, mtlc_buffer **handle);
void mtlc_buffer_release(mtlc_buffer *buffer);

mtlc_status mtlc_buffer_write(mtlc_buffer *buffer, size_t offset, const void *data, size_t size);
mtlc_status mtlc_buffer_read(const mtlc_buffer *buffer, size_t offset, void *data, size_t size);

/* Values ------------------------------------------------------------------------------------- */

/* MTLC_I8 to MTLC_I64 are bits: a parameter reads them with its own sign. An unsigned argument is
 * refused if a signed or index parameter cannot hold its numbers. A result has an unsigned type if
 * the source says so. 8-bit floats and narrower integers are the low bits of an MTLC_I8. */
typedef enum mtlc_type {
  MTLC_I1 = 1,    /* One byte, 0 or 1. */
  MTLC_I8 = 2,
  MTLC_I16 = 3,
  MTLC_I32 = 4,
  MTLC_I64 = 5,
  MTLC_INDEX = 6, /* An int32_t. */
  MTLC_F16 = 7,
  MTLC_BF16 = 8,
  MTLC_F32 = 9,
  MTLC_F64 = 10,  /* Never reaches a kernel. */
  MTLC_U8 = 11,
  MTLC_U16 = 12,
  MTLC_U32 = 13,
  MTLC_U64 = 14
} mtlc_type;

typedef enum mtlc_value_kind {
  MTLC_VALUE_INPUT = 1,  /* An array at `data`, which is only read; of rank 0, also a scalar. */
  MTLC_VALUE_INOUT = 2,  /* An array at `data`, which receives what the call leaves in it. */
  MTLC_VALUE_BUFFER = 3, /* An array that starts `buffer`, and is used in place. */
  MTLC_VALUE_BYTES = 4,  /* The `size` bytes at `data`: a struct or vector, passed by value. */
  MTLC_VALUE_GIVEN_UP = 5 /* A tensor that starts `buffer`, whose memory the function takes. */
} mtlc_value_kind;

/* An argument or a result. Arrays are dense and row-major. Make arguments with the six functions
 * that follow.
 *
 * Arrays may overlap freely unless the call writes one of them, and that is no MTLC_VALUE_INPUT.
 * Then a tensor keeps the value that it had at the start, and other arrays with the same `data` or
 * `buffer` are one memory. Where that cannot be, the call fails with MTLC_ERROR_ARGUMENT. */
typedef struct mtlc_value {
  mtlc_value_kind kind;
  mtlc_type type;
  size_t rank;
  const uint64_t *shape; /* `rank` sizes, outermost first. */
  const void *data;
  size_t size;           /* The bytes at `data`. Set in a result and in MTLC_VALUE_BYTES only. */
  mtlc_buffer *buffer;
} mtlc_value;

/* Each of these keeps the pointers that it is given, which must be valid during the call. */
static inline mtlc_value mtlc_scalar(mtlc_type type, const void *data) {
  mtlc_value value = {MTLC_VALUE_INPUT, type, 0, NULL, data, 0, NULL};
  return value;
}

static inline mtlc_value mtlc_input(mtlc_type type, size_t rank, const uint64_t *shape,
                                    const void *data) {
  mtlc_value value = {MTLC_VALUE_INPUT, type, rank, shape, data, 0, NULL};
  return value;
}

static inline mtlc_value mtlc_inout(mtlc_type type, size_t rank, const uint64_t *shape,
                                    void *data) {
  mtlc_value value = {MTLC_VALUE_INOUT, type, rank, shape, data, 0, NULL};
  return value;
}

static inline mtlc_value mtlc_in_buffer(mtlc_type type, size_t rank, const uint64_t *shape,
                                        mtlc_buffer *buffer) {
  mtlc_value value = {MTLC_VALUE_BUFFER, type, rank, shape, NULL, 0, buffer};
  return value;
}

/* Lets a function update a tensor in a buffer in place. Once the call has started, the buffer's
 * handles can only be released. Any other value stays as it is. */
static inline mtlc_value mtlc_given_up(mtlc_value value) {
  if (value.kind == MTLC_VALUE_BUFFER) value.kind = MTLC_VALUE_GIVEN_UP;
  return value;
}

static inline mtlc_value mtlc_bytes(const void *data, size_t size) {
  mtlc_value value = {MTLC_VALUE_BYTES, MTLC_I8, 0, NULL, data, size, NULL};
  return value;
}

/* Kernels ------------------------------------------------------------------------------------ */

/* Stores the three sizes of the kernel's threadgroups. */
mtlc_status mtlc_kernel_threadgroup_size(const mtlc_kernel *kernel, uint32_t *size);

/* Runs a kernel on `counts[i]` threadgroups along each of 1 to 3 `dimensions`.
 *
 * Arguments come in source order, and the runtime supplies the hidden constants. Without a
 * manifest, arrays fill the bindings in order, and scalars and bytes the constants. If the call
 * fails, arrays of the host are as they were; buffers may have been written. */
mtlc_status mtlc_dispatch_threadgroups(const mtlc_kernel *kernel, size_t dimensions,
                                       const uint32_t *counts,
                                       const mtlc_value *arguments, size_t argument_count);

/* Runs a kernel on `global_size[i]` threads along each of 1 to 3 `dimensions`. A kernel from
 * OpenCL C takes a `global_offset`, and sizes that end inside a threadgroup unless its threads
 * cooperate. For any other, each size is a multiple of the threadgroup's and the offset is zero.
 * A NULL offset is zero. */
mtlc_status mtlc_dispatch_threads(const mtlc_kernel *kernel, size_t dimensions,
                                  const uint32_t *global_size, const uint32_t *global_offset,
                                  const mtlc_value *arguments, size_t argument_count);

/* Functions ---------------------------------------------------------------------------------- */

/* Runs a function. `results` may be NULL, to drop them. Calls that use one module's state take
 * turns. One that fails leaves the state as it was, unless it gives MTLC_ERROR_STATE_LOST. */
mtlc_status mtlc_call(const mtlc_function *function, const mtlc_value *arguments,
                      size_t argument_count, mtlc_results **results);

/* Likewise, but the arrays among the results at the positions `kept` stay on the device. */
mtlc_status mtlc_call_keeping(const mtlc_function *function, const mtlc_value *arguments,
                              size_t argument_count, const size_t *kept, size_t kept_count,
                              mtlc_results **results);
void mtlc_results_release(mtlc_results *results);

/* How many results there are; 0 for NULL. */
size_t mtlc_results_count(const mtlc_results *results);

/* Describes one result, as an MTLC_VALUE_INPUT whose shape and data are valid until the results
 * are released. The data is aligned for its type. A result on the device is an MTLC_VALUE_BUFFER,
 * whose buffer is its own and is released with the results. Either can be an argument. */
mtlc_status mtlc_results_get(const mtlc_results *results, size_t index, mtlc_value *value);

#ifdef __cplusplus
}
#endif

#endif /* MTLC_H */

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
 * - A function returns when its work is done, unless its name starts with mtlc_start. It keeps no
 *   pointer that it was given, unless its comment says so.
 * - In a struct of options, zero is each field's default. NULL stands for a struct of zeros.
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
typedef struct mtlc_mapping mtlc_mapping;   /* Bytes of a buffer in the host's reach. */
typedef struct mtlc_event mtlc_event;       /* The end of a command that was started. */
typedef struct mtlc_interrupt mtlc_interrupt; /* A flag that stops calls. */

/* Errors ------------------------------------------------------------------------------------- */

typedef enum mtlc_status {
  MTLC_OK = 0,
  MTLC_ERROR_USAGE = 1,         /* A null pointer, an unknown enumerator, bytes out of bounds or mapped. */
  MTLC_ERROR_IO = 2,            /* A file could not be read. */
  MTLC_ERROR_EXECUTABLE = 3,    /* The executable, manifest or weights are damaged or mismatched. */
  MTLC_ERROR_NOT_FOUND = 4,     /* No kernel or function has this name. */
  MTLC_ERROR_ARGUMENT = 5,      /* The arguments or the grid do not suit the kernel or function. */
  MTLC_ERROR_NO_DEVICE = 6,     /* The device does not exist here, or lacks a tool. */
  MTLC_ERROR_UNSUPPORTED = 7,   /* The device cannot run this program. */
  MTLC_ERROR_COMPILE = 8,       /* The device's compiler rejected a kernel. */
  MTLC_ERROR_STOPPED = 9,       /* A function's assertion failed, or a number was out of range. */
  MTLC_ERROR_FAULT = 10,        /* A kernel faulted, as by an access out of bounds, or failed a check. */
  MTLC_ERROR_TIMEOUT = 11,      /* A kernel ran for too long. */
  MTLC_ERROR_OUT_OF_MEMORY = 12,
  MTLC_ERROR_DEVICE = 13,       /* Any other failure of the device or its driver. */
  MTLC_ERROR_INTERNAL = 14,     /* A bug in mtlc. */
  MTLC_ERROR_STATE_LOST = 15,   /* A call failed after it had overwritten state: reset the module. */
  MTLC_ERROR_INTERRUPTED = 16,  /* An mtlc_interrupt was raised, or the host failed an event. */
  MTLC_ERROR_SKIPPED = 17       /* Nothing was done, because an earlier command failed. */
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

typedef struct mtlc_device_options {
  const char *cache_folder; /* For compiled kernels, as --cache-dir. NULL: the user's. "": none. */
  int check;                /* Find races and stray accesses, as --check. */
  int harsh;                /* As --cpu-mode harsh. With either, "auto" is the CPU device. */
} mtlc_device_options;

mtlc_status mtlc_device_open_with(const char *name, const mtlc_device_options *options,
                                  mtlc_device **device);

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

/* The contents of a file. */
typedef struct mtlc_file {
  const void *data;
  size_t size;
} mtlc_file;

typedef struct mtlc_files {
  mtlc_file executable, manifest, weights;
  const mtlc_file *spirv; /* For the Vulkan device: the files of --emit spirv, by their numbers. */
  size_t spirv_count;
  int lends_weights; /* They are not copied, and must stay as they are while any instance or call
                        of the module lasts. */
} mtlc_files;

/* Likewise, with more choices. */
mtlc_status mtlc_module_load(const mtlc_device *device, const mtlc_files *files,
                             mtlc_module **module);
void mtlc_module_release(mtlc_module *module);

/* Compiles the kernels of the function `name`, or else that kernel, ahead of the first call. */
mtlc_status mtlc_module_compile(const mtlc_module *module, const char *name);

/* Another module of the same executable, with state of its own, which is the initial one. The two
 * share their weights and pipelines. */
mtlc_status mtlc_module_create_instance(const mtlc_module *module, mtlc_module **instance);

/* Likewise, but its state is a copy of this module's. */
mtlc_status mtlc_module_fork(const mtlc_module *module, mtlc_module **instance);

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

/* Its bytes; 0 for NULL. */
size_t mtlc_buffer_size(const mtlc_buffer *buffer);

/* A call uses a range in place if it starts at a multiple of this in its memory. It works on a copy
 * of any other, and copies back what it may have written. */
#define MTLC_RANGE_ALIGNMENT 256

/* A handle to the `size` bytes at `offset`. It serves wherever a buffer does, shares those bytes with
 * `buffer`, and keeps all of the memory alive until it is released too. */
mtlc_status mtlc_buffer_range(const mtlc_buffer *buffer, size_t offset, size_t size,
                              mtlc_buffer **range);

/* The two buffers belong to one device. The ranges may overlap. */
mtlc_status mtlc_buffer_copy(mtlc_buffer *target, size_t target_offset,
                             const mtlc_buffer *source, size_t source_offset, size_t size);

/* Repeats a pattern through `size` bytes, which are a multiple of `pattern_size`. */
mtlc_status mtlc_buffer_fill(mtlc_buffer *buffer, size_t offset, size_t size,
                             const void *pattern, size_t pattern_size);

typedef enum mtlc_map_mode {
  MTLC_MAP_READ = 1,     /* The host only reads. */
  MTLC_MAP_WRITE = 2,    /* It reads and writes. */
  MTLC_MAP_OVERWRITE = 3 /* It writes every byte, and the old contents need not be fetched. */
} mtlc_map_mode;

/* Puts bytes in the host's reach: the buffer's own on the CPU device and with Metal's unified memory,
 * and elsewhere a copy. Until they are unmapped, any other use of them fails with MTLC_ERROR_USAGE,
 * unless both only read. */
mtlc_status mtlc_buffer_map(mtlc_buffer *buffer, size_t offset, size_t size, mtlc_map_mode mode,
                            mtlc_mapping **mapping);

/* The first byte, or NULL for NULL. It is aligned as its offset is, up to 32 bytes. */
void *mtlc_mapping_data(const mtlc_mapping *mapping);

/* Gives the bytes back to the device. It releases the mapping, even if it fails. */
mtlc_status mtlc_buffer_unmap(mtlc_mapping *mapping);

/* Values ------------------------------------------------------------------------------------- */

/* MTLC_I8 to MTLC_I64 are bits: a parameter reads them with its own sign. An unsigned argument is
 * refused if a signed or index parameter cannot hold its numbers. A result has an unsigned type if
 * the source says so. 8-bit floats and narrower integers are the low bits of an MTLC_I8. */
typedef enum mtlc_type {
  MTLC_UNTYPED = 0, /* Only in a signature: any bytes, such as those of a struct. */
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
  MTLC_VALUE_BUFFER = 3, /* An array that starts `buffer`, which may be a range. */
  MTLC_VALUE_BYTES = 4,  /* The `size` bytes at `data`: a struct or vector, passed by value. */
  MTLC_VALUE_GIVEN_UP = 5 /* A tensor that starts `buffer`, whose memory the function takes. */
} mtlc_value_kind;

/* An argument or a result. Arrays are dense and row-major. Make arguments with the six functions
 * that follow.
 *
 * Arrays may overlap freely unless the call writes one of them, and that is no MTLC_VALUE_INPUT.
 * Then a tensor keeps the value that it had at the start, and other arrays with the same `data` or
 * start in a buffer are one memory. So are aligned ranges, wherever they start. Where that cannot
 * be, the call fails with MTLC_ERROR_ARGUMENT. */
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

/* Lets a function update a tensor in a whole buffer in place. Once the call has started, the buffer's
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

/* Signatures --------------------------------------------------------------------------------- */

typedef enum mtlc_passing {
  MTLC_PASSING_SCALAR = 1, /* One number. */
  MTLC_PASSING_BYTES = 2,  /* A vector or struct, by value. The shape counts its lanes or bytes. */
  MTLC_PASSING_TENSOR = 3, /* An array that keeps its value. */
  MTLC_PASSING_READ = 4,   /* Memory that the call only reads. */
  MTLC_PASSING_WRITTEN = 5 /* Memory that the call may write. */
} mtlc_passing;

/* A size that may differ from call to call. */
#define MTLC_DYNAMIC UINT64_MAX

/* A parameter, a result or a mutable global. */
typedef struct mtlc_slot {
  const char *name;      /* "" if the manifest has none. */
  const char *type_name; /* For people, such as "?x4xf32" or "float4*". */
  mtlc_passing passing;
  mtlc_type type;
  int has_shape;         /* A pointer, an image or a shader's buffer has none. */
  size_t rank;
  const uint64_t *shape;
} mtlc_slot;

/* A function or a kernel. All that it points to lives as long as the module. */
typedef struct mtlc_signature {
  const char *name;
  const char *text;              /* For people, such as "f(x: ?xf32) -> (f32)". */
  const mtlc_function *function; /* One of these two is NULL. */
  const mtlc_kernel *kernel;
  size_t parameter_count;
  const mtlc_slot *parameters;
  size_t result_count;
  const mtlc_slot *results;
  int uses_state;
} mtlc_signature;

/* The exports are the functions, and then the kernels that the source wrote. NULL has none. */
size_t mtlc_module_export_count(const mtlc_module *module);
mtlc_status mtlc_module_get_export(const mtlc_module *module, size_t index,
                                   mtlc_signature *signature);

mtlc_status mtlc_function_signature(const mtlc_function *function, mtlc_signature *signature);
mtlc_status mtlc_kernel_signature(const mtlc_kernel *kernel, mtlc_signature *signature);

/* State -------------------------------------------------------------------------------------- */

/* The mutable globals, whose slots live as long as the module. NULL has none. */
size_t mtlc_module_global_count(const mtlc_module *module);
mtlc_status mtlc_module_get_global(const mtlc_module *module, size_t index, mtlc_slot *slot);

/* Copies the value of each global to the host, in that order. */
mtlc_status mtlc_module_read_state(const mtlc_module *module, mtlc_results **values);

/* Gives the globals `names` these values, and leaves the others. If `names` is NULL, there is a value
 * for each global, in order; state that is lost needs them all. A failure changes nothing. */
mtlc_status mtlc_module_write_state(const mtlc_module *module, const char *const *names,
                                    const mtlc_value *values, size_t count);

/* Timeouts, interrupts, and grids from a buffer ---------------------------------------------- */

/* While it is raised, the calls that have it among their options stop with MTLC_ERROR_INTERRUPTED.
 * The CPU device stops in the middle of a kernel; a GPU finishes what it has been given. A signal
 * handler may raise it. It may be released while calls have it. */
mtlc_status mtlc_interrupt_create(mtlc_interrupt **interrupt);
void mtlc_interrupt_raise(const mtlc_interrupt *interrupt);
void mtlc_interrupt_lower(const mtlc_interrupt *interrupt);
void mtlc_interrupt_release(mtlc_interrupt *interrupt);

typedef struct mtlc_options {
  double timeout; /* The seconds that the call may run once its kernels are compiled; 0 is no limit.
                     A GPU cannot stop a kernel, so after a timeout it takes no more work. */
  const mtlc_interrupt *interrupt;
  const size_t *kept; /* As for mtlc_call_keeping. */
  size_t kept_count;
} mtlc_options;

typedef enum mtlc_grid_kind {
  MTLC_GRID_THREADGROUPS = 1, /* As for mtlc_dispatch_threadgroups. */
  MTLC_GRID_THREADS = 2,      /* As for mtlc_dispatch_threads. */
  MTLC_GRID_INDIRECT = 3      /* The threadgroups along x, y and z are three uint32_t in `buffer`. */
} mtlc_grid_kind;

typedef struct mtlc_grid {
  mtlc_grid_kind kind;
  size_t dimensions;         /* 1 to 3. An indirect grid may have 0, for as many as it uses. */
  uint32_t size[3];
  uint32_t offset[3];        /* For a kernel from OpenCL C. */
  const mtlc_buffer *buffer; /* It is read when the dispatch has its turn, and may be a range. */
} mtlc_grid;

mtlc_status mtlc_call_with(const mtlc_function *function, const mtlc_value *arguments,
                           size_t argument_count, const mtlc_options *options,
                           mtlc_results **results);
mtlc_status mtlc_dispatch_with(const mtlc_kernel *kernel, const mtlc_grid *grid,
                               const mtlc_value *arguments, size_t argument_count,
                               const mtlc_options *options);

/* Commands that return at once --------------------------------------------------------------- */

/* Each of these starts a command, which runs after the `after_count` events at `after`. It gives the
 * command's event, unless `event` is NULL. Any handle may be released meanwhile, and the host's
 * data is copied before it returns. An MTLC_VALUE_INOUT is refused: use a buffer.
 *
 * Commands that share a buffer or a module's state run in the order of their starts, unless both
 * only read. A function that waits, such as mtlc_buffer_read, comes after them in the same way.
 *
 * The event has the command's status, also for arguments that do not suit. After a failure, the
 * commands that wait for its event end with MTLC_ERROR_SKIPPED. So does whatever uses what it may
 * have written, until you have been given the failure in any of these ways. */
mtlc_status mtlc_start_call(const mtlc_function *function, const mtlc_value *arguments,
                            size_t argument_count, const mtlc_options *options,
                            mtlc_event *const *after, size_t after_count, mtlc_event **event);
mtlc_status mtlc_start_dispatch(const mtlc_kernel *kernel, const mtlc_grid *grid,
                                const mtlc_value *arguments, size_t argument_count,
                                const mtlc_options *options,
                                mtlc_event *const *after, size_t after_count, mtlc_event **event);
mtlc_status mtlc_start_write(mtlc_buffer *buffer, size_t offset, const void *data, size_t size,
                             mtlc_event *const *after, size_t after_count, mtlc_event **event);
mtlc_status mtlc_start_copy(mtlc_buffer *target, size_t target_offset,
                            const mtlc_buffer *source, size_t source_offset, size_t size,
                            mtlc_event *const *after, size_t after_count, mtlc_event **event);
mtlc_status mtlc_start_fill(mtlc_buffer *buffer, size_t offset, size_t size,
                            const void *pattern, size_t pattern_size,
                            mtlc_event *const *after, size_t after_count, mtlc_event **event);

/* This one keeps `data`, which you must leave alone until the command has ended. */
mtlc_status mtlc_start_read(const mtlc_buffer *buffer, size_t offset, void *data, size_t size,
                            mtlc_event *const *after, size_t after_count, mtlc_event **event);

/* Waits for the command, and returns its status. */
mtlc_status mtlc_event_wait(const mtlc_event *event);

/* Likewise, and gives the results of a call. They can be taken once; other commands have none. */
mtlc_status mtlc_event_results(const mtlc_event *event, mtlc_results **results);

/* Waits for at most `seconds`, which may be 0, and sets `*has_ended` to 1 or 0. */
mtlc_status mtlc_event_poll(const mtlc_event *event, double seconds, int *has_ended);

/* Waits for the command, and gives the seconds for which it waited and ran, by the host's clock. */
mtlc_status mtlc_event_times(const mtlc_event *event, double *waited, double *ran);

/* Calls `callback` once with the command's status, whose message is then in mtlc_last_error(): now
 * if it has ended, and otherwise on the thread that ends it. mtlc_event_wait does not wait for that;
 * releasing the device's last handle, module or buffer does. It should not wait for commands, since
 * it holds up one of the threads that run them. */
typedef void (*mtlc_callback)(mtlc_status status, void *context);
mtlc_status mtlc_event_on_done(const mtlc_event *event, mtlc_callback callback, void *context);

/* An event that the host ends, once. It fails with MTLC_ERROR_INTERRUPTED if `succeeded` is 0, or if
 * it is released first. */
mtlc_status mtlc_event_create(mtlc_event **event);
mtlc_status mtlc_event_signal(const mtlc_event *event, int succeeded);

/* A command goes on without its event. */
void mtlc_event_release(mtlc_event *event);

/* Waits for every command that has been started, and returns the first failure among them that you
 * have not been given. Let all commands end before the process does. */
mtlc_status mtlc_device_finish(const mtlc_device *device);

#ifdef __cplusplus
}
#endif

#endif /* MTLC_H */

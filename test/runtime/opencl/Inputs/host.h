// What the hosts share: a context with a queue, and checks that name their line.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int code;

static inline void same(long long got, long long wanted, const char *text, int line) {
  if (got == wanted) return;
  fprintf(stderr, "line %d: %s is %lld, not %lld\n", line, text, got, wanted);
  exit(1);
}

#define SAME(got, wanted) same((long long)(got), (long long)(wanted), #got, __LINE__)
#define OK(call) SAME(call, CL_SUCCESS)
#define HAS(text, part) SAME(strstr(text, part) != NULL, 1)
// For a call whose last argument is `&code`.
#define MADE(call) ({ __auto_type made = call; same(code, CL_SUCCESS, #call, __LINE__); made; })
#define REFUSED(call, wanted) (SAME(call, NULL), same(code, wanted, #call, __LINE__))
// The answer of a clGet...Info function, which must have the size of `type`.
#define INFO(type, function, ...) ({ \
  type answer; size_t size; \
  OK(function(__VA_ARGS__, sizeof answer, &answer, &size)); SAME(size, sizeof answer); answer; })
#define TEXT(function, ...) ({ \
  static char text[4096]; OK(function(__VA_ARGS__, sizeof text, text, NULL)); text; })
#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))
#define ALONE 0, NULL, NULL

static inline void start(void) {
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
  context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &code));
  queue = MADE(clCreateCommandQueue(context, device, 0, &code));
}

static inline cl_program from_source(const char *source) {
  return MADE(clCreateProgramWithSource(context, 1, &source, NULL, &code));
}

static inline const char *log_of(cl_program program) {
  return TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
}

static inline cl_program built(const char *source, const char *options) {
  cl_program program = from_source(source);
  code = clBuildProgram(program, 0, NULL, options, NULL, NULL);
  if (code != CL_SUCCESS) fputs(log_of(program), stderr);
  return MADE(program);
}

static inline cl_kernel kernel_of(cl_program program, const char *name) {
  return MADE(clCreateKernel(program, name, &code));
}

// A buffer of `count` integers: 0, 1, 2 and so on.
static inline cl_mem counting(size_t count) {
  int numbers[count];
  for (size_t i = 0; i < count; i++) numbers[i] = i;
  return MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, &code));
}

static inline int element(cl_mem buffer, size_t index) {
  int value;
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4 * index, 4, &value, ALONE));
  return value;
}

static inline cl_mem part_of(cl_mem buffer, size_t origin, size_t size) {
  cl_buffer_region region = {origin, size};
  return MADE(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &code));
}

// A group of 0 leaves its size to the platform.
static inline cl_int launch(cl_kernel kernel, size_t size, size_t group) {
  return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, group ? &group : NULL, ALONE);
}

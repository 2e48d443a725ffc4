// What goes wrong around an application: handles, the compiler, and kernels.
#include "host.h"

static const char *SOURCE =
    "kernel void racy(global int *x) {\n"
    "  x[0] += get_global_id(0);\n"
    "}\n"
    "kernel void wild(global int *x) { x[1 << 20] = 1; }\n";

// A loader would follow these handles itself, so this needs the library to be linked.
static void handles(void) {
  cl_mem buffer = counting(1);
  SAME(clFinish((cl_command_queue)buffer), CL_INVALID_COMMAND_QUEUE);
  SAME(clRetainKernel((cl_kernel)8), CL_INVALID_KERNEL);
  SAME(clReleaseEvent(NULL), CL_INVALID_EVENT);
  OK(clReleaseMemObject(buffer));
  SAME(clReleaseMemObject(buffer), CL_INVALID_MEM_OBJECT);
  // The queue keeps its context alive, but the application's references are gone.
  OK(clReleaseContext(context));
  SAME(clReleaseContext(context), CL_INVALID_CONTEXT);
  OK(clRetainContext(INFO(cl_context, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT)));
  char small[2];
  SAME(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof small, small, NULL), CL_INVALID_VALUE);
  SAME(strstr(TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS), "fp64"), NULL);
  REFUSED(clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &code),
          CL_INVALID_QUEUE_PROPERTIES);
  REFUSED(clCreateProgramWithIL(context, "", 1, &code), CL_INVALID_OPERATION);
}

static void notify(const char *message, const void *more, size_t size, void *data) {
  printf("%s: %s\n", (char *)data, message);
}

int main(int count, char **words) {
  start();
  if (count == 1) return handles(), 0;
  context = MADE(clCreateContext(NULL, 1, &device, notify, "notified", &code));
  queue = MADE(clCreateCommandQueue(context, device, 0, &code));
  cl_program program = from_source(SOURCE);
  if ((code = clBuildProgram(program, 0, NULL, NULL, NULL, NULL)))
    return printf("build: %d: %s", code, log_of(program)), 0;

  // The read after a failed kernel fails too, and then the queue works again.
  cl_kernel kernel = kernel_of(program, words[1]);
  cl_mem x = counting(2);
  int value = 77;
  SET(kernel, 0, x);
  OK(launch(kernel, 2, 0));
  OK(clEnqueueFillBuffer(queue, x, &value, 4, 4, 4, ALONE));
  printf("read: %d\n", clEnqueueReadBuffer(queue, x, CL_TRUE, 0, 4, &value, ALONE));
  printf("then: %d\n", element(x, 1));
}

// Launches: sizes that come late, arguments that are null or aliased, events and threads.
#include <pthread.h>
#include <stdatomic.h>

#include "host.h"

static const char *SOURCE =
    "typedef struct { char tag; long wide; } Pair;\n"
    "kernel void sums(global const int *in, local int *tile, global int *out) {\n"
    "  tile[get_local_id(0)] = in[get_global_id(0)];\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  int sum = 0;\n"
    "  for (int i = 0; i < get_local_size(0); i++) sum += tile[i];\n"
    "  if (get_local_id(0) == 0) out[get_group_id(0)] = sum;\n"
    "}\n"
    "kernel void places(global int *out, Pair pair, short3 steps) {\n"
    "  size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - 20;\n"
    "  int is_whole = get_num_groups(0) * get_local_size(0) == 7 && get_local_id(1) <= y;\n"
    "  out[y * 7 + x] = is_whole * (get_global_id(0) * steps.z + pair.tag + (pair.wide >> 40))\n"
    "      + get_work_dim();\n"
    "}\n"
    "kernel void pointers(local int *unused, global int *a, global int *b, global int *out) {\n"
    "  out[0] = !a ? -1 : a == b ? -2 : a + 64 == b ? a[64] + b[1] : a == b + 64 ? -3 : *a + *b;\n"
    "}\n"
    "typedef struct { short s[255]; } Table;\n"
    "kernel void large(char tag, Table table, global int *null, long wide, global int *out) {\n"
    "  out[get_global_id(0)] = table.s[254 - get_global_id(0)] + tag + (wide >> 33) + !null;\n"
    "}\n"
    "kernel __attribute__((reqd_work_group_size(4, 1, 1)))\n"
    "void step(global int *x, global const int *never, int by) {\n"
    "  x[get_global_id(0)] = x[get_global_id(0)] * 3 % 1009 + by;\n"
    "}\n";
static cl_program program;

static void late_sizes(void) {
  cl_kernel sums = kernel_of(program, "sums");
  cl_mem in = counting(96), out = counting(96);
  SET(sums, 0, in);
  SET(sums, 2, out);
  SAME(launch(sums, 96, 32), CL_INVALID_KERNEL_ARGS);
  for (int group = 48; group >= 3; group /= 16) {
    OK(clSetKernelArg(sums, 1, 4 * group, NULL));
    OK(launch(sums, 96, group));
    SAME(element(out, 1), group * (3 * group - 1) / 2);
  }
  SAME(INFO(cl_ulong, clGetKernelWorkGroupInfo, sums, device, CL_KERNEL_LOCAL_MEM_SIZE), 12);
  SAME(launch(sums, 96, 5), CL_INVALID_WORK_GROUP_SIZE);
  SAME(launch(sums, 1 << 20, 1 << 20), CL_INVALID_WORK_GROUP_SIZE);
  SAME(clSetKernelArg(sums, 1, 4, &in), CL_INVALID_ARG_VALUE);
  SAME(clSetKernelArg(sums, 0, 4, &in), CL_INVALID_ARG_SIZE);
  SAME(clSetKernelArg(sums, 3, sizeof in, &in), CL_INVALID_ARG_INDEX);

  cl_kernel places = kernel_of(program, "places");
  struct { cl_char tag; cl_long wide; } pair = {5, 3LL << 40};
  cl_short3 steps = {{1, 2, 100}};
  SET(places, 0, out);
  SET(places, 1, pair);
  SET(places, 2, steps);
  const size_t offset[] = {10, 20, 0}, size[] = {7, 6, 1};
  OK(clEnqueueNDRangeKernel(queue, places, 3, offset, size, NULL, ALONE));
  for (int i = 0; i < 42; i++) SAME(element(out, i), (10 + i % 7) * 100 + 5 + 3 + 3);
  SAME(element(out, 42), 42);
  SAME(clEnqueueNDRangeKernel(queue, places, 4, NULL, size, NULL, ALONE), CL_INVALID_WORK_DIMENSION);
}

// More bytes by value than Metal's constants hold.
static void large_values(void) {
  cl_kernel large = kernel_of(program, "large");
  cl_mem out = counting(255), none = NULL;
  cl_char tag = -3;
  cl_long wide = 1000LL << 33;
  cl_short table[255];
  for (int i = 0; i < 255; i++) table[i] = i * 100 - 9000;
  SET(large, 0, tag);
  SET(large, 1, table);
  SET(large, 2, none);
  SET(large, 3, wide);
  SET(large, 4, out);
  OK(launch(large, 255, 0));
  for (int i = 0; i < 255; i++) SAME(element(out, i), table[254 - i] - 3 + 1000 + 1);
}

static int compared(cl_mem a, cl_mem b) {
  cl_kernel pointers = kernel_of(program, "pointers");
  cl_mem out = counting(1);
  OK(clSetKernelArg(pointers, 0, 4, NULL));
  SET(pointers, 1, a);
  SET(pointers, 2, b);
  SET(pointers, 3, out);
  OK(clEnqueueTask(queue, pointers, ALONE));
  return element(out, 0);
}

static void aliases(void) {
  cl_mem whole = counting(256), head = part_of(whole, 0, 512), tail = part_of(whole, 256, 768);
  SAME(compared(tail, counting(1)), 64);
  SAME(compared(NULL, whole), -1);
  SAME(compared(whole, whole), -2);
  SAME(compared(head, tail), 64 + 65);
  SAME(compared(tail, head), -3);
}

static cl_kernel stepping(cl_mem x) {
  cl_kernel step = kernel_of(program, "step");
  int by = 1;
  SET(step, 0, x);
  OK(clSetKernelArg(step, 1, sizeof x, NULL));
  SET(step, 2, by);
  return step;
}

static cl_int status_of(cl_event event) {
  return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

static atomic_int calls;
static void note(cl_event event, cl_int status, void *wanted) { calls += status == (long)wanted; }

static void events(void) {
  cl_command_queue timed = MADE(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &code));
  cl_mem x = counting(8);
  cl_kernel step = stepping(x);
  SAME(launch(step, 8, 8), CL_INVALID_WORK_GROUP_SIZE);
  const size_t size = 8, group = 4;
  cl_event gate = MADE(clCreateUserEvent(context, &code)), first, second;
  OK(clEnqueueNDRangeKernel(timed, step, 1, NULL, &size, &group, 1, &gate, &first));
  // A launch keeps the arguments that it was given, and outlives its kernel.
  int by = 100;
  SET(step, 2, by);
  OK(clEnqueueNDRangeKernel(queue, step, 1, NULL, &size, &group, 1, &first, &second));
  OK(clReleaseKernel(step));
  OK(clSetEventCallback(first, CL_RUNNING, note, (void *)CL_RUNNING));
  OK(clSetEventCallback(first, CL_COMPLETE, note, (void *)CL_COMPLETE));
  SAME(status_of(second) > CL_RUNNING, 1);
  SAME(calls, 0);
  cl_ulong time = 0;
  SAME(clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_END, 8, &time, NULL),
       CL_PROFILING_INFO_NOT_AVAILABLE);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  SAME(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
  OK(clWaitForEvents(1, &second));
  SAME(element(x, 5), (5 * 3 + 1) * 3 + 100);
  OK(clFinish(timed));
  SAME(calls, 2);
  for (int point = CL_PROFILING_COMMAND_QUEUED; point <= CL_PROFILING_COMMAND_END; point++) {
    cl_ulong next = INFO(cl_ulong, clGetEventProfilingInfo, first, point);
    SAME(point == CL_PROFILING_COMMAND_END ? next > time : next >= time, 1);
    time = next;
  }
  SAME(INFO(cl_command_type, clGetEventInfo, first, CL_EVENT_COMMAND_TYPE), CL_COMMAND_NDRANGE_KERNEL);

  gate = MADE(clCreateUserEvent(context, &code));
  OK(clEnqueueFillBuffer(queue, x, &by, 4, 0, 32, 1, &gate, &first));
  OK(clSetUserEventStatus(gate, -5));
  SAME(clWaitForEvents(1, &first), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  SAME(status_of(first) < 0, 1);
  SAME(element(x, 5), 148);
  SAME(clEnqueueMarkerWithWaitList(queue, 1, NULL, NULL), CL_INVALID_EVENT_WAIT_LIST);
}

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static void take(cl_event event, cl_int status, void *data) {
  pthread_mutex_lock(&held);
  calls++;
  pthread_mutex_unlock(&held);
}

// A thread that waits may run commands itself, but no callback, which may want a lock that it holds.
static void waiting_with_a_lock(void) {
  cl_mem x = counting(8);
  calls = 0;
  for (int round = 0; round < 50; round++) {
    cl_event gate = MADE(clCreateUserEvent(context, &code)), filled;
    OK(clEnqueueFillBuffer(queue, x, &round, 4, 0, 32, 1, &gate, &filled));
    OK(clSetEventCallback(filled, CL_COMPLETE, take, NULL));
    pthread_mutex_lock(&held);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &filled));
    SAME(calls, round);
    pthread_mutex_unlock(&held);
    SAME(element(x, 5), round);
  }
}

// Each thread has a chain of launches that depend on each other. Half of them share one queue.
static cl_mem chains[6];
static cl_kernel steps[6];
static void *chain(void *number) {
  long own = (long)number;
  cl_command_queue used = own % 2 ? queue : clCreateCommandQueue(context, device, 0, NULL);
  const size_t size = 8, group = 4;
  for (int by = 0, wanted = 7, got; by < 120; by++) {
    SET(steps[own], 2, by);
    OK(clEnqueueNDRangeKernel(used, steps[own], 1, NULL, &size, &group, ALONE));
    wanted = wanted * 3 % 1009 + by;
    if (by % 40 < 39) continue;
    OK(clEnqueueReadBuffer(used, chains[own], CL_TRUE, 28, 4, &got, ALONE));
    SAME(got, wanted);
  }
  return NULL;
}

// Stencils read beyond both ends of an array and drop the values, as other platforms let them.
static void stray_reads(void) {
  cl_kernel kernel = kernel_of(built(
      "kernel void k(global const int *in, global int *out, int step) {\n"
      "  local int tile[64];\n"
      "  int i = get_global_id(0), own = get_local_id(0), last = get_global_size(0) - 1;\n"
      "  int left = in[i - 1], right = in[i + 64], far = ((global const int4 *)in)[i / 4 - 2].x;\n"
      "  tile[own] = *(global const int *)((global const char *)in + (i - 1) * step);\n"
      "  barrier(CLK_LOCAL_MEM_FENCE);\n"
      "  int before = tile[own - 1];\n"
      "  barrier(CLK_LOCAL_MEM_FENCE);\n"
      "  out[i] = i < 8 || i + 64 > last || own == 0 ? -1 : left + right + far + before;\n"
      "}\n", NULL), "k");
  // It fills its pages.
  cl_mem in = counting(16384), out = counting(16384);
  int step = 4;
  SET(kernel, 0, in), SET(kernel, 1, out), SET(kernel, 2, step);
  OK(launch(kernel, 16384, 64));
  SAME(element(out, 0), -1);
  SAME(element(out, 101), 100 + 165 + 92 + 99);
}

int main(void) {
  start();
  program = built(SOURCE, NULL);
  late_sizes();
  large_values();
  aliases();
  stray_reads();
  events();
  waiting_with_a_lock();
  pthread_t threads[6];
  for (int i = 0; i < 6; i++) steps[i] = stepping(chains[i] = counting(8));
  for (long i = 0; i < 6; i++) SAME(pthread_create(&threads[i], NULL, chain, (void *)i), 0);
  for (int i = 0; i < 6; i++) pthread_join(threads[i], NULL);
}

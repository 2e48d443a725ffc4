// Sub-groups agree with their queries, printf keeps its place among the host's lines, and a kernel
// may have more buffers than bindings.
#include "host.h"

static const char *SOURCE =
    "kernel void groups(global int *out) {"
    "  out += 4 * get_global_id(0);"
    "  out[0] = get_max_sub_group_size(), out[1] = get_num_sub_groups();"
    "  out[2] = sub_group_scan_inclusive_add(1), out[3] = work_group_reduce_add(2);"
    "}"
    "kernel void say(global int *a) { printf(\"kernel %d\\n\", a[0]++); }"
    "\n#define SIX(p) global int *p##0, global int *p##1, global int *p##2, global int *p##3, \\\n"
    "  global int *p##4, global int *p##5\n"
    "kernel void many(SIX(a), SIX(b), SIX(c), int n) {"
    "  a0[get_local_id(0)] = a1[1] + b2[2] + c4[n] + (c5 ? 1000 : 100) + get_local_size(0);"
    "  if (get_local_id(0) == 0) a2[0] += 50, b1[7] = b0[7] + c3[6];"
    "}";

static void sub_groups(cl_program program) {
  HAS(TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS), "cl_khr_subgroup_shuffle ");
  SAME(INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT), 1);
  cl_kernel kernel = kernel_of(program, "groups");
  cl_mem out = counting(4 * 70);
  size_t group = 70, two = 2, local[3];
  SET(kernel, 0, out);
  OK(launch(kernel, group, group));
#define ASK(name, input) INFO(size_t, clGetKernelSubGroupInfo, kernel, device, name, sizeof input, &input)
  size_t width = ASK(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, group);
  SAME(element(out, 4 * 69), width);
  SAME(element(out, 4 * 69 + 1), ASK(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, group));
  SAME(element(out, 4 * 69 + 2), 69 % width + 1);
  SAME(element(out, 4 * 69 + 3), 140);
  SAME(ASK(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, two), 2 * width);
  size_t most = INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_NUM_SUB_GROUPS), more = most + 1;
  SAME(ASK(CL_KERNEL_MAX_NUM_SUB_GROUPS, two), most);
  SAME(ASK(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, more), 0);
  SAME(clGetKernelSubGroupInfo(kernel, device, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 5, &group, 8, local, NULL),
       CL_INVALID_VALUE);
  SAME(clGetExtensionFunctionAddressForPlatform(platform, "clGetKernelSubGroupInfoKHR") != NULL, 1);
}

static void printing(cl_program program) {
  cl_kernel kernel = kernel_of(program, "say");
  cl_mem count = counting(1);
  SET(kernel, 0, count);
  puts("before");
  OK(launch(kernel, 1, 1));
  OK(launch(kernel, 1, 1));
  OK(clFinish(queue));
  puts("after");
}

static void many_arguments(cl_program program) {
  cl_kernel kernel = kernel_of(program, "many");
  cl_mem out = counting(2), in = counting(256), part = part_of(in, 256, 64), none = NULL;
  int n = 3;
  cl_mem own[18];
  for (int index = 0; index < 18; index++) {
    own[index] = counting(index == 2 || index == 6 || index == 7 ? 8 : 200);
    SET(kernel, index, own[index]);
  }
  SET(kernel, 18, n);
  OK(launch(kernel, 2, 0));
  SAME(element(own[0], 1), 1 + 2 + 3 + 1000 + 2);
  SAME(element(own[2], 0), 50), SAME(element(own[7], 7), 13), SAME(element(own[7], 6), 6);

  // One of those that are copied is passed twice.
  SET(kernel, 15, own[6]), SET(kernel, 8, own[7]);
  OK(launch(kernel, 2, 0));
  SAME(element(own[0], 1), 1 + 2 + 3 + 1000 + 2);
  SAME(element(own[2], 0), 100), SAME(element(own[7], 7), 13);

  SET(kernel, 0, out), SET(kernel, 1, in), SET(kernel, 16, part), SET(kernel, 17, none);
  OK(launch(kernel, 2, 0));
  SAME(element(out, 1), 1 + 2 + 67 + 100 + 2);
}

int main(void) {
  start();
  cl_program program = built(SOURCE, "-cl-std=CL3.0");
  sub_groups(program);
  printing(program);
  many_arguments(program);
}

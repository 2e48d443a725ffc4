// A program has the macro of an extension or a feature just if the device lists it. Prints those.
#include "host.h"

static const char *NAMES[] = {
    "cl_khr_subgroups", "cl_khr_subgroup_ballot", "cl_khr_subgroup_rotate", "__opencl_c_subgroups",
    "cl_khr_fp16", "cl_khr_fp64", "cl_khr_int64_base_atomics", "cl_khr_integer_dot_product",
    "__opencl_c_work_group_collective_functions"};
#define COUNT (sizeof NAMES / sizeof *NAMES)

static int is_listed(const char *name) {
  const cl_device_info lists[] = {CL_DEVICE_EXTENSIONS_WITH_VERSION, CL_DEVICE_OPENCL_C_FEATURES};
  cl_name_version items[64];
  size_t size;
  OK(clGetDeviceInfo(device, lists[name[0] == '_'], sizeof items, items, &size));
  for (size_t i = 0; i < size / sizeof *items; i++)
    if (!strcmp(items[i].name, name)) return 1;
  return 0;
}

int main(void) {
  start();
  char source[4096], *end = source;
  for (size_t i = 0; i < COUNT; i++) {
    if (is_listed(NAMES[i])) puts(NAMES[i]);
    end += sprintf(end, "#if defined(%s) != %d\n#error %s\n#endif\n", NAMES[i], is_listed(NAMES[i]), NAMES[i]);
  }
  built(source, NULL);
  built(source, "-cl-std=CL3.0");
}

#include <mtlc.h>
#include <stdio.h>

#include "pkg/embedded.h"
#include "pkg/functions.hat"

int main(int count, char **arguments) {
  mtlc_device *device;
  mtlc_module *module;
  const mtlc_kernel *kernel;
  int32_t word = 0;
  const uint64_t size = 1;
  const uint32_t threads = 1;
  const mtlc_value value = mtlc_inout(MTLC_I32, 1, &size, &word);
  if (count != 2 || mtlc_device_open("cpu", &device) ||
      mtlc_module_load_file(device, arguments[1], &module) ||
      mtlc_module_find_kernel(module, my_embedded_store_name, &kernel) ||
      mtlc_dispatch_threads(kernel, 1, &threads, NULL, &value, 1))
    return puts(mtlc_last_error()), 1;
  printf("store %d\n", word);

  static float x[4096] = {[96] = 2}, y[4096];
  if (weighted_main(x, y)) return 1;
  printf("weighted %g\n", y[96]);
  return 0;
}

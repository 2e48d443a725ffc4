/* The CPU device's threads outlive a call, and the host must not notice. */
#include <fenv.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static const mtlc_kernel *axpy;

/* y + x in every element of 64 rows. */
static void expect_sum(float y, float x, float sum) {
  const uint32_t rows = 64;
  const uint64_t shape[] = {rows, 4};
  float one = 1, xs[256], ys[256];
  for (int i = 0; i < 256; i++) xs[i] = x, ys[i] = y;
  mtlc_value arguments[] = {mtlc_scalar(MTLC_F32, &one), mtlc_input(MTLC_F32, 2, shape, xs),
                            mtlc_inout(MTLC_F32, 2, shape, ys)};
  OK(mtlc_dispatch_threadgroups(axpy, 1, &rows, arguments, 3));
  for (int i = 0; i < 256; i++) CHECK(ys[i] == sum);
}

int main(void) {
  mtlc_device *device;
  mtlc_module *module;
  OK(mtlc_device_open("cpu", &device));
  OK(mtlc_module_load_file(device, "program.mtl1", &module));
  OK(mtlc_module_find_kernel(module, "axpy.rows", &axpy));

  /* Kernels round to nearest, whatever the thread does that starts the workers. */
  fesetround(FE_UPWARD);
  expect_sum(1, 0x1p-30f, 1);
  CHECK(fegetround() == FE_UPWARD);

  /* A worker that took this signal would end the process. */
  sigset_t set;
  int taken;
  sigemptyset(&set);
  sigaddset(&set, SIGTERM);
  sigprocmask(SIG_BLOCK, &set, NULL);
  kill(getpid(), SIGTERM);
  CHECK(sigwait(&set, &taken) == 0 && taken == SIGTERM);

  /* A child has none of its parent's workers, to use or to end. */
  for (int calls = 0; calls < 2; calls++) {
    int status;
    if (fork() == 0) {
      if (calls) expect_sum(2, 3, 5);
      mtlc_module_release(module);
      mtlc_device_release(device);
      _Exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
  }
  expect_sum(4, 5, 9);
  mtlc_module_release(module);
  mtlc_device_release(device);
}

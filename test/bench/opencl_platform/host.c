// Prints three costs of a launch, in microseconds: to the calling thread, in a chain, and with a wait.
#include <time.h>

#include "host.h"

enum { CHAIN = 5000, WAITS = 500, SIZE = 64 };

static double now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static void add(cl_kernel kernel, cl_mem sums, cl_mem steps) {
  int factor = 1;
  SET(kernel, 0, sums);
  SET(kernel, 1, steps);
  SET(kernel, 2, factor);
  OK(launch(kernel, SIZE, SIZE));
}

// A file that is no source is a binary.
static cl_program read_program(const char *path) {
  static unsigned char bytes[1 << 20];
  FILE *file = fopen(path, "rb");
  SAME(file != NULL, 1);
  const size_t size = fread(bytes, 1, sizeof bytes - 1, file);
  if (!strcmp(strrchr(path, '.'), ".cl")) return built((char *)bytes, NULL);
  const unsigned char *binary = bytes;
  cl_program program = MADE(clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, &code));
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  return program;
}

int main(int count, char **arguments) {
  SAME(count, 2);
  start();
  cl_kernel kernel = kernel_of(read_program(arguments[1]), "add");
  cl_mem sums = counting(SIZE), steps = counting(SIZE);
  add(kernel, sums, steps);
  OK(clFinish(queue));

  double own = now(CLOCK_THREAD_CPUTIME_ID), wall = now(CLOCK_MONOTONIC);
  for (int i = 0; i < CHAIN; i++) add(kernel, sums, steps);
  double enqueueing = now(CLOCK_THREAD_CPUTIME_ID) - own;
  OK(clFinish(queue));
  double chain = now(CLOCK_MONOTONIC) - wall;

  wall = now(CLOCK_MONOTONIC);
  for (int i = 0; i < WAITS; i++) {
    add(kernel, sums, steps);
    OK(clFinish(queue));
  }
  double waits = now(CLOCK_MONOTONIC) - wall;
  SAME(element(sums, 3), 3 * (2 + CHAIN + WAITS));
  printf("%f %f %f\n", enqueueing / CHAIN, chain / CHAIN, waits / WAITS);
}

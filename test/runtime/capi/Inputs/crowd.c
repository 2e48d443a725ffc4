/* crowd DISPATCHES [leak]: eight threads share one module and make that many dispatches, of many
 * sizes. Every result is checked, and the last four fifths must take no more memory. With `leak`,
 * buffers are not released, which shows that growth is noticed. */

#include <mtlc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { THREADS = 8, MOST_ROWS = 200, MOST_RESIDENT_GROWTH = 4 << 20, MOST_HEAP_GROWTH = 128 << 10 };

static mtlc_device *device;
static const mtlc_kernel *axpy;
static mtlc_buffer *ramp; /* All threads read it. Element i is i. */
static int leaks;

static void ok(mtlc_status status) {
  if (status == MTLC_OK) return;
  fprintf(stderr, "%s\n", mtlc_last_error());
  _Exit(2);
}

typedef struct {
  int thread, done, goal;
} Worker;

static void *work(void *state) {
  Worker *worker = state;
  for (; worker->done < worker->goal; worker->done++) {
    uint32_t rows = 1 + (worker->done * 37 + worker->thread * 11) % MOST_ROWS;
    uint64_t shape[] = {rows, 4};
    float factor = worker->thread + 1, start = worker->done, out[4 * MOST_ROWS];
    mtlc_value arguments[] = {mtlc_scalar(MTLC_F32, &factor), mtlc_in_buffer(MTLC_F32, 2, shape, ramp),
                              mtlc_inout(MTLC_F32, 2, shape, out)};
    mtlc_buffer *own = NULL;
    if (worker->done % 2) {
      /* This is memory that another thread has just filled, and it must read as zeros. */
      ok(mtlc_buffer_create(device, 16 * rows, NULL, &own));
      arguments[2] = mtlc_in_buffer(MTLC_F32, 2, shape, own);
      start = 0;
    }
    for (uint32_t i = 0; i < 4 * rows; i++) out[i] = worker->done;
    ok(mtlc_dispatch_threadgroups(axpy, 1, &rows, arguments, 3));
    if (own) ok(mtlc_buffer_read(own, 0, out, 16 * rows));
    if (!leaks) mtlc_buffer_release(own);
    for (uint32_t i = 0; i < 4 * rows; i++) {
      if (out[i] == start + factor * i) continue;
      fprintf(stderr, "thread %d, dispatch %d: element %u is %g\n", worker->thread, worker->done, i, out[i]);
      _Exit(2);
    }
  }
  return NULL;
}

static int run(Worker *workers, int dispatches) {
  pthread_t threads[THREADS];
  int done = 0;
  for (int i = 0; i < THREADS; i++) {
    workers[i].thread = i, workers[i].goal = dispatches / THREADS;
    if (pthread_create(&threads[i], NULL, work, &workers[i])) _Exit(2);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL), done += workers[i].done;
  return done;
}

static long resident_peak(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return usage.ru_maxrss;
#else
  return usage.ru_maxrss * 1024;
#endif
}

static long heap(void) {
#ifdef __GLIBC__
  return mallinfo2().uordblks;
#else
  return 0;
#endif
}

int main(int count, char **words) {
  static float values[4 * MOST_ROWS];
  static Worker workers[THREADS];
  mtlc_module *module;
  int dispatches = atoi(words[1]);
  leaks = count > 2;
  for (int i = 0; i < 4 * MOST_ROWS; i++) values[i] = i;
  ok(mtlc_device_open(NULL, &device));
  ok(mtlc_module_load_file(device, "program.mtl1", &module));
  ok(mtlc_module_find_kernel(module, "axpy.rows", &axpy));
  ok(mtlc_buffer_create(device, sizeof values, values, &ramp));

  /* The pool gets all that it can need now, so that its size does not depend on chance. */
  for (size_t size = 256; size < 32 * MOST_ROWS; size *= 2) {
    mtlc_buffer *buffers[THREADS];
    for (int i = 0; i < THREADS; i++) ok(mtlc_buffer_create(device, size, NULL, &buffers[i]));
    for (int i = 0; i < THREADS; i++) mtlc_buffer_release(buffers[i]);
  }
  run(workers, dispatches / 5);
  long resident = resident_peak(), allocated = heap();
  int done = run(workers, dispatches);
  resident = resident_peak() - resident, allocated = heap() - allocated;

  int is_flat = resident < MOST_RESIDENT_GROWTH && allocated < MOST_HEAP_GROWTH;
  printf("%d right dispatches on %s; memory %s (resident %+ld KiB, heap %+ld KiB)\n", done,
         mtlc_device_name(device), is_flat ? "is flat" : "grows", resident >> 10, allocated >> 10);
  mtlc_buffer_release(ramp);
  mtlc_module_release(module);
  mtlc_device_release(device);
  return !is_flat;
}

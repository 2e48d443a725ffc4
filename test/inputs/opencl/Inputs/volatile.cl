#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void widths(volatile global uchar *a, volatile global short *b, volatile global half *c,
                   volatile global long *d) {
  int i = get_global_id(0);
  a[i] += a[i] + 1, b[i] += b[i] + 1, c[i] += c[i] + 1, d[i] += d[i] + 1;
}

typedef struct { uchar tag; long wide; short2 pair; } Record;
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void aggregates(volatile global Record *records, volatile global char4 *vectors) {
  volatile local Record held;
  held = records[0];
  records[1] = held;
  vectors[0] = vectors[1];
  vectors[1].y = 9;
}

// The second group waits for the first.
#define ALONE kernel __attribute__((reqd_work_group_size(1, 1, 1)))
#define WAIT(T)                                   \
  ALONE void wait_##T(volatile global T *flags) { \
    if (get_group_id(0) == 0) flags[0] = 5;       \
    while (flags[0] == 0) {}                      \
    if (get_group_id(0) == 1) flags[1] = 7;       \
  }
WAIT(uchar) WAIT(short) WAIT(half)

typedef struct { short value, spare; } Message;
ALONE void wait_record(volatile global Message *messages) {
  Message own = {5, 0};
  if (get_group_id(0) == 0) messages[0] = own;
  do own = messages[0]; while (own.value == 0);
  if (get_group_id(0) == 1) messages[1].value = own.value + 1;
}

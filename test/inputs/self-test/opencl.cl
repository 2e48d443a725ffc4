// Local memory, barriers, atomics, vectors, structs and built-in functions.

// RUN: run-everywhere %s --function sums --global-size 128 --input 128xi32=3 --input 2xi32=0 \
// RUN:   --expect 1=2xi32=6048,18336
__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void sums(global const int *in, global int *out) {
  local int tile[64];
  int id = get_local_id(0);
  tile[id] = in[get_global_id(0)] * (int)get_global_id(0);
  for (int step = 32; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < step) tile[id] += tile[id + step];
  }
  if (id == 0) out[get_group_id(0)] = tile[0];
}

// RUN: run-everywhere %s --function histogram --global-size 1000 --input 3xi32=0 \
// RUN:   --expect 0=3xi32=334,333,333
kernel void histogram(global int *bins) { atomic_inc(&bins[get_global_id(0) % 3]); }

typedef struct { char tag; float scale; } Scale;

// RUN: run-everywhere %s --function vectors --global-size 1 --input 5xf32=0,1.5,-2.5,3,4 \
// RUN:   --input f32=2 --expect 0=5xf32=0,7,6,-5,3
kernel void vectors(global float *data, float factor) {
  Scale by = {7, factor};
  vstore4(fmin(vload4(0, data + 1).wzyx * by.scale, (float)by.tag), 0, data + 1);
}

// One planted bug of each kind that OpenCL C can have, each beside a run that is sound.
// RUN: %python -m planted %s --threadgroup-size 64 --partition module --local-mem reduce.scratch=256

// Work-items beyond the global size do nothing.
// CASE: saxpy --global-size 100 --input f32=2 --input 100xf32=1 --input 100xf32=1 --expect 100xf32=3
// CASE: saxpy --global-size 101 --input f32=2 --input 101xf32=1 --input 100xf32=1
kernel void saxpy(float a, global const float *x, global float *y) {
  size_t i = get_global_id(0);
  float old = y[i];
  // error: out of bounds: thread [36, 0, 0] of threadgroup [1, 0, 0] reads element 100 of `y` (argument 2), which has 100 elements
  y[i] = a * x[i] + old;
  // error: out of bounds: ... writes element 100 of `y` (argument 2), which has 100 elements
}

constant int primes[4] = {2, 3, 5, 7};

// CASE: arrays --global-size 1 --input 2xi32=3,4 --input 8xf32=0 --input i32=1
// CASE: arrays --global-size 1 --input 2xi32=4,5 --input 8xf32=0 --input i32=2
kernel void arrays(constant int *at, global float4 *out, int slot) {
  int stack[5];
  for (int i = 0; i < 5; ++i)
    stack[i] = i * slot;
  int prime = primes[at[0]];
  // error: out of bounds: ... accesses element 4 of `primes`, which has 4 elements
  int top = stack[at[1]];
  // error: out of bounds: ... accesses element 5 of `stack`, which has 5 elements
  out[slot] = prime + top;
  // error: out of bounds: ... writes element 2 of `out` (argument 1), which has 2 elements...
}

// CASE: reduce --global-size 128 --input 128xi32=1 --input 2xi32=0 --input i32=1 --expect 1=2xi32=64
// CASE: reduce --global-size 64 --input 64xi32=1 --input 1xi32=0 --input i32=0
kernel void reduce(global const int *in, global int *out, int waits, local int *scratch) {
  int i = get_local_id(0);
  scratch[i] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = 32; step > 0; step /= 2) {
    if (i < step) {
      int other = scratch[i + step];
      // note: ... reads it here, and no barrier between the two orders threadgroup memory
      scratch[i] += other;
      // error: data race: thread [1, 0, 0] ... writes element 1 of threadgroup variable `scratch` ...
    }
    if (waits)
      barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (i == 0)
    out[get_group_id(0)] = scratch[0];
}

// CASE: right_fence --global-size 64 --input 64xi32=1 --expect 64xi32=1
kernel void right_fence(global int *data) {
  int mirrored = data[63 - get_local_id(0)];
  barrier(CLK_GLOBAL_MEM_FENCE);
  data[get_local_id(0)] = mirrored;
}

// CASE: wrong_fence --global-size 64 --input 64xi32=1
kernel void wrong_fence(global int *data) {
  int mirrored = data[63 - get_local_id(0)];
  // note: thread [63, 0, 0] ... reads it here, and no barrier between the two orders device memory
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_local_id(0)] = mirrored;
  // error: data race: thread [0, 0, 0] ... writes element 0 of `data` (argument 0) (63 more like it)
}

// CASE: histogram --global-size 64 --input 64xi8=7 --input 8xi32=0 --input i32=8 --expect 1=8xi32=0,0,0,0,0,0,0,64
// CASE: histogram --global-size 64 --input 64xi8=7 --input 8xi32=0 --input i32=7
kernel void histogram(global const uchar *in, global int *out, int cleared) {
  local int bins[8];
  int i = get_local_id(0);
  if (i < cleared)
    bins[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&bins[in[i]]);
  // error: uninitialised read: thread [0, 0, 0] ... atomically updates element 7 of threadgroup variable `bins`, ...
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i < 8)
    atomic_add(&out[i], bins[i]);
}

void wait(void) {
  // CASE: early_return --global-size 64 --input 64xi32=0 --input i32=64 --expect 64xi32=1
  // CASE: early_return --global-size 64 --input 64xi32=0 --input i32=50
  barrier(CLK_LOCAL_MEM_FENCE);
  // error: divergent barrier: ... as 50 of 64 threads do; thread [50, 0, 0] has returned
}

kernel void early_return(global int *out, int size) {
  if (get_global_id(0) >= size)
    return;
  wait();
  out[get_global_id(0)] = 1;
}

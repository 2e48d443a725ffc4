__kernel void add_arrays(__global const float *a, __global const float *b, __global float *result) {
  size_t i = get_global_id(0);
  result[i] = a[i] + b[i];
}

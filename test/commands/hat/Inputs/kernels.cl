kernel void saxpy(float a, global const float *x, global float *y, int n) {
  int i = get_global_id(0);
  if (i < n) y[i] += a * x[i];
}

typedef struct { uchar shift; uint mask; } Field;

kernel void extract(Field field, uint2 bias, global uint *words) {
  size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  words[i] = (words[i] >> field.shift & field.mask) + bias.x * bias.y;
}

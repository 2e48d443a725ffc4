float first(const device float *p) { return p[0]; }
float first(constant float *p) { return -p[0]; }
kernel void pick(device float *out) {
#ifndef WIDE
  out[0] = first(out + 1);
#else
  float narrow = half4(out[0]) * 2;
#endif
}

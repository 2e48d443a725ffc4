kernel void race(global int *out) {
  *out = get_global_id(0);
}

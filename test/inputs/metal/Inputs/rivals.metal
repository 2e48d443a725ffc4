template <class T> float which(const device T *p) { return 1; }
float which(const threadgroup float *p) { return 2; }
constexpr float which(const thread short &x) { return x; }

kernel void right(device float *out) {
  threadgroup float shared[1];
  constexpr short three = 3;
  constexpr float folded = which(three);
  *out = 100 * which((const device int *)out) + 10 * which((const threadgroup float *)shared) + folded;
}

kernel void wrong(device float *out) { *out = which((const device float *)out); }

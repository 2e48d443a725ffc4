typedef unsigned long long Unsigned;
typedef long long Signed;

Unsigned join(ulong2 halves) { return (Unsigned)halves.y << 64 | halves.x; }
ulong2 split(Unsigned n) { return (ulong2)(n, n >> 64); }

kernel void integers(global const ulong2 *lhs, global const ulong2 *rhs, global ulong2 *out) {
  size_t i = get_global_id(0);
  Unsigned a = join(lhs[i]), b = join(rhs[i]);
  Signed c = a, d = b;
  int tests = (a < b) | (a >= b) << 1 | (c <= d) << 2 | (c > d) << 3 | (a == b) << 4 | !a << 5;
  Unsigned results[] = {a + b,  a - b,  a * b,  a / b,  a % b,  c / d, c % d,
                        a << i, a >> i, c >> i, ~a & b, c < 0 ? -c : d, (short)a, (uint)a, tests};
  for (int n = 0; n < 15; n++) out[15 * i + n] = split(results[n]);
}

kernel void floats(global const ulong2 *in, global float2 *rounded, global const float *x, global ulong2 *whole) {
  size_t i = get_global_id(0);
  rounded[i] = (float2)(join(in[i]), (Signed)join(in[i]));
  whole[2 * i] = split((Unsigned)fabs(x[i]));
  whole[2 * i + 1] = split((Signed)(x[i] / 2));
}

typedef struct { char tag; Signed n; } Tagged;
constant Tagged table[] = {{1, -3LL}, {2, 5LL << 70}};

kernel void literals(global ulong *x) {
  Tagged entry = table[x[4]];
  x[0] += 11400714819323198485;
  x[1] = x[1] * 0x9E3779B97F4A7C15ULL % 1000000007LL;
  x[2] = (1ULL << x[2]) - 1;
  x[3] = entry.n >> 68;
  x[4] = entry.tag + sizeof entry;
}

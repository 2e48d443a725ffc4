#define ID int i = get_global_id(0)

// A loop with two entries.
kernel void irreducible(global int *out) {
  ID;
  int n = i, steps = 0;
  if (n & 1) goto odd;
even:
  if (n == 0) goto done;
  n /= 2, steps++;
  if (!(n & 1)) goto even;
odd:
  if (n == 1) goto done;
  n = 3 * n + 1, steps++;
  goto even;
done:
  out[i] = steps;
}

kernel void duff(global int *out) {
  ID;
  int count = i + 1, turns = (count + 3) / 4, sum = 0;
  switch (count % 4) {
    case 0: do { sum += 1000;
    case 3:      sum += 100;
    case 2:      sum += 10;
    case 1:      sum += 1;
            } while (--turns > 0);
  }
  out[i] = sum;
}

int classify(long value) {
  switch (value) {
    case -1: return 1;
    case 1L << 40: return 2;
    case 0: case 7: break;
    default: return 4;
  }
  return 3;
}

inline int first_factor(int n) {
  for (int a = 2;; a++) {
    if (a >= n) break;
    if (a > 2 && a % 2 == 0) continue;
    for (int b = a; a * b <= n; b++)
      if (a * b == n) return a;
  }
  return -1;
}

kernel void helpers(global const long *in, global int *out) {
  ID;
  if (i == 5) return;
  out[i] = classify(in[i]) * 100 + first_factor(i + 7);
}

kernel void inner(global int *out, int add) { out[get_global_id(0)] += add; }
kernel void outer(global int *out) { inner(out, 1), inner(out + 2, 10); }

// The work-items that divide by zero get some value, and the others the right one.
kernel void division(global const int *a, global const int *b, global int *out, long wide) {
  ID;
  int quotient = a[i] / b[i], rest = a[i] % b[i];
  uint unsigned_rest = (uint)a[i] % (uint)b[i];
  out += 4 * i;
  if (b[i] != 0) out[0] = quotient, out[1] = rest, out[2] = unsigned_rest;
  out[3] = (get_global_id(0) + 10) / 4 * 1000 + get_global_id(0) / wide * 100 + get_global_id(0) % wide;
}

// `size_t` has 64 bits, and `0.1` is a `float`.
kernel void widths(global long *out) {
  out[0] = get_global_id(0) - 5;
  out[1] = (get_global_id(0) + 3) * 4000000000u;
  out[2] = sizeof(size_t) * 10 + sizeof(0.1);
}

// The work-items leave the loop at different times, each with a value that it loaded inside.
kernel void search(global const int *sorted, global int *out) {
  ID;
  int found;
  do found = *sorted++; while (found < i);
  out[i] = found;
}

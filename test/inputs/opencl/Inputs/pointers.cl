#define ID int i = get_global_id(0)

kernel void choose(global int *a, global int *b) {
  ID;
  global int *p = i & 1 ? a + 1 : b;
  p[i] = 10 + i;
}

// The two buffers change places in each turn.
kernel void ping_pong(global int *a, global int *b, int turns) {
  ID;
  global int *from = a + i, *to = b + i;
  for (int n = 0; n < turns; n++) {
    *to = *from * 2;
    global int *other = from;
    from = to;
    to = other;
  }
}

kernel void walk(global const int *a, global int *out, int n) {
  int sum = 0;
  for (global const int *p = a + n - 1; p >= a; p--) sum = sum * 10 + *p;
  global const int *found = a;
  while (found != a + n && *found != 3) ++found;
  out[0] = sum;
  out[1] = found - a;
  out[2] = (global const char *)a - (global const char *)found;
  out[3] = (a == (global const int *)out) + 2 * (found < a) + 4 * (found > a);
  out[4] = (size_t)(found + 1) & 15;
}

void divide(int a, int b, int *quotient, global int *rest) {
  if (quotient) *quotient = a / b;
  if (rest != 0) *rest = a % b;
}

kernel void null(global int *out) {
  ID;
  int quotient = -1;
  divide(17 + i, 5, i & 1 ? &quotient : 0, i & 2 ? out + 4 + i : 0);
  out[i] = quotient;
}

typedef struct { global int *data; int stride; } View;
int at(const View *view, int n) { return view->data[n * view->stride]; }

kernel void in_structs(global int *a, global int *b, global int *out) {
  ID;
  View one = {a + 1, 2};
  View views[3] = {one, {b, 1}, {b + 3, -1}};
  View copy = views[i];
  int x = 5, y = 6, z = 7;
  int *scalars[] = {&x, &y, &z};
  int **indirect = scalars + i;
  **indirect += 100;
  out[i] = at(&one, 1) * 10000 + at(&copy, 1) * 1000 + x + 2 * y + 3 * z;
}

kernel void list(global int *out) {
  struct Node { int value; struct Node *next; } nodes[4];
  for (int n = 0; n < 4; n++) nodes[n] = (struct Node){n + 1, n ? &nodes[n - 1] : 0};
  ID;
  for (struct Node *node = &nodes[i]; node; node = node->next) out[i] = out[i] * 10 + node->value;
}

kernel void through_integers(global int *a, global int *b) {
  ID;
  uintptr_t address = (uintptr_t)(i ? b : a) + 5;
  *(global int *)((address + 3) & ~(uintptr_t)3) = 7 + i;
}

kernel void several_types(global uint *data) {
  ((global uchar *)data)[1] = 0xab;
  ((global ushort *)data)[3] = 0x1234;
  *(global float *)(data + 2) = 1.0f;
  data[3] = *(global ulong *)data >> 24;
  uint own[2] = {data[0], data[2]};
  ((char *)own)[data[4]] = 0x11;
  data[4] = own[0] ^ own[1];
}

kernel void unions(global const float *in, global uint *out) {
  ID;
  union { float f; uint u; uchar4 bytes; ushort halves[2]; } x, y;
  x.f = in[i];
  y = x;
  y.halves[i] ^= 1;
  out[3 * i] = x.u;
  out[3 * i + 1] = x.bytes.w;
  out[3 * i + 2] = y.u;
}

constant short squares[] = {0, 1, 4, 9};
constant char *constant words[] = {"one", "three" + 2, 0};
constant struct { float3 v; char c; int list[3]; } records[2] = {{(float3)(1, 2, 3), 'a', {7}},
                                                                 {(float3)(4), 'b', {8, 9}}};

kernel void tables(constant short *given, global int *out) {
  ID;
  constant short *table = i ? squares : given;
  int primes[] = {2, 3, 5, 7}, blank[100] = {0};
  primes[i]++;
  blank[i + 50] = 1;
  out += 4 * i;
  out[0] = table[3];
  out[1] = words[i][1] + (words[i + 1] == 0);
  out[2] = records[i].v.z + records[i].c + records[i].list[1];
  out[3] = primes[0] * primes[1] + blank[50] + blank[99];
}

kernel void rows(global int (*matrix)[3]) {
  ID;
  int own[2][3];
  for (int n = 0; n < 6; n++) own[n / 3][n % 3] = matrix[i][n % 3] + n;
  matrix[i][0] = own[1][2 - i];
}

#version 450
// Statements whose order, scope or conversions are easy to get wrong.
layout(local_size_x = 1) in;
layout(binding = 0) buffer Results { int count; ivec2 pair; int results[]; } io;
struct Pair { int a; ivec2 b; };
const int TABLE[] = int[](3, 1, 4, 1, 5);
const int WIDTH = 2 * 3 - 1;
const int ROOM = WIDTH > 4 ? WIDTH < 6 ? 3 : 2 : 1;
const int THIRD = TABLE[2], MORE = THIRD + 1;
int calls = 0, first = calls + 4, second[2] = {first * 2, int(gl_NumWorkGroups.x)};

void put(int x) { io.results[io.count++] = x; }
bool count(bool x) { calls++; return x; }
void swap(inout int x, inout int y) { int t = x; x = y; y = t; }
int sum(int grid[2][3]) { return grid[1][2] + grid[0][1]; }
int later(int x);
float half_of(const in int x) { if (x == 0) return 0; return x / 2.0; }
int twice(int x) { int y = 2 * x; return y; }
int pick(int x) { if (x > 0) return 1; else if (x < 0) return -1; return 0; }
int past_three(int x) { for (;;) if (++x > 3) return x; }

void main() {
  int one = io.results.length() / io.results.length(), zero = one - 1;
  bool no = one == zero;

  if (no && count(true)) put(99);
  if (!no || count(true)) put(calls); // 0
  if (one > 0) no || count(false) && count(true) || calls++ > 5;
  put(calls); // 2
  put(no && atomicAdd(io.pair.y, 1) > 0 ? 9 : io.pair.y); // 0

  int n = 0;
  do { n++; if (n < 9) continue; n = 50; } while (n < 3);
  put(n); // 3
  do n += 2; while (n < 6);
  for (int i = 0; i < 5; i++) { if (i == 1) continue; if (i == 4) break; n += i; }
  while (true) { if (++n > 13) break; }
  put(n); // 14

  for (int i = 0; i < 4; i++) {
    switch (i) {
      case 0: n = 1;
      case 1: n *= 2; break;
      default: n += 100;
      case 3: n++; continue;
    }
    n += 10;
  }
  put(n); // 136

  int grid[2][3] = {{1, 2, 3}, {4, 5, 6}}, scalar = 7, row[2];
  int[2][3] same = grid;
  put(sum(same) + scalar); // 15
  put(grid.length() * 10 + grid[one].length()); // 23
  row[0] = 8; row[1] = 9;
  swap(row[zero], grid[one][2]);
  put(row[0] * 10 + grid[1][2]); // 68
  put(TABLE[one + 1] + TABLE.length() + WIDTH); // 14

  Pair p = Pair(1, ivec2(2, 3)), q = p;
  q.b.yx = p.b;
  q.b.x += p.a;
  swap(q.a, q.b.y);
  put(q.a * 100 + q.b.x * 10 + q.b.y); // 241
  ivec4 v = ivec4(p.b, q.b);
  v.zx *= 2;
  v[one]--;
  put(v.x * 1000 + v.y * 100 + v.z * 10 + v.w); // 4281

  int k = 1;
  int old = k++;
  put(old * 10 + k); // 12
  k = (old = 5, old + 1);
  k <<= 1; k |= 1; k %= 7; k ^= 010;
  put(k); // 14
  put(one > 0 ? zero > 0 ? 1 : 2 : 3); // 2
  put(later(2) + pick(-one) + (1 + 2 << 1 & 7)); // 11
  { int one = one + 1; put(one); } // 2
  for (int i = 0; i < 2; i++) { int fresh = 0; fresh += 3; n = fresh; }
  put(n); // 3
  int x = 1, y = x + 1;
  x = y = x + y;
  put(x + y); // 6
  put(int(0xFFFFFFFFu >> 28) + 0x80000000 / 0x40000000 + int(-2.7)); // 11

  const int columns = ROOM + 1, cells = 2 * columns;
  int board[cells];
  board[2] = second[0] + second[1];
  board[twice(one)] += board.length();
  put(board[2] + int(4 * half_of(one))); // 19
  uint big = -one;
  put(int(min(big, 9) + max(1, big) + clamp(uvec2(big), 0, 3).y)); // 11
  put(int(float(bitCount(big) - 40))); // -8

  n = 0;
  for (int i = 0; i < 3; i++) {
    switch (i) { case 0: case 3: n += 1; case 1: case 4: n += 10; case 2: n += 100; }
  }
  put(n); // 321
  switch (one) { case 1: int calls = 9; n = calls; }
  put(n * 10 + calls); // 92
  if (no) do n++; while (n < 3); else n = past_three(zero);
  put(n); // 4
  put(int(dot(vec3(!no), vec3(1, 2, 4)) + vec2(bvec3(!no)).y + float(bvec2(no, true)))); // 8
  put(int(mix(no, !no, !no))); // 1
  mat2 m = mat2(one);
  m[one].x = 3;
  m[0].y += 2;
  put(int(m[1][0] * 10 + m[0][1])); // 32
  put((no ? v : ivec4(6, 7, 8, 9))[one]); // 7

  put(THIRD * 10 + MORE); // 45

  put(atomicAdd(io.pair.x, 5) + atomicMax(io.pair.x, -3) + atomicMin(io.pair[0], -4)); // 10
  put(atomicCompSwap(io.pair.x, 0, 1) + atomicCompSwap(io.pair.x, -4, 12)); // -8
  put(atomicOr(io.pair.x, 3) + atomicAnd(io.pair.x, 6) + atomicXor(io.pair.x, 5)); // 33
  put(atomicExchange(io.pair.x, 0)); // 3
}

int later(int x) { return 3 * x; }

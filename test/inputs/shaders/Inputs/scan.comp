#version 430 core
// An inclusive prefix sum in place, by one workgroup that goes through the array in tiles.
#define SIZE 128
layout(local_size_x = SIZE) in;
layout(std430, binding = 0) buffer Data { int values[]; } data;
shared int tile[2][SIZE];
shared int carry;

void main() {
  int lane = int(gl_LocalInvocationID.x), count = data.values.length();
  if (lane == 0) carry = 0;
  for (int start = 0; start < count; start += SIZE) {
    int side = 0;
    tile[0][lane] = start + lane < count ? data.values[start + lane] : 0;
    for (int gap = 1; gap < SIZE; gap *= 2, side = 1 - side) {
      barrier();
      tile[1 - side][lane] = tile[side][lane] + (lane >= gap ? tile[side][lane - gap] : 0);
    }
    int total = tile[side][lane] + carry;
    barrier();
    if (start + lane < count) data.values[start + lane] = total;
    if (lane == SIZE - 1) carry = total;
  }
}

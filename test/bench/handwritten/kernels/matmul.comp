// The algorithm of matmul.cl.
#version 460
#extension GL_EXT_control_flow_attributes : require
const uint TILE = 64, DEPTH = 16, BLOCK = 4, SIDE = TILE / BLOCK;
layout(local_size_x = SIDE, local_size_y = SIDE) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Sizes { uint n; };
shared float left[TILE][DEPTH + 1], right[DEPTH][TILE];

void main() {
  const uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
  const uint row = gl_WorkGroupID.y * TILE, column = gl_WorkGroupID.x * TILE;
  float sums[BLOCK][BLOCK];
  [[unroll]] for (uint i = 0; i < BLOCK; i++)
    [[unroll]] for (uint j = 0; j < BLOCK; j++) sums[i][j] = 0.0;

  for (uint start = 0; start < n; start += DEPTH) {
    [[unroll]] for (uint i = 0; i < BLOCK; i++) {
      left[y + i * SIDE][x] = a[(row + y + i * SIDE) * n + start + x];
      right[y][x + i * SIDE] = b[(start + y) * n + column + x + i * SIDE];
    }
    barrier();
    [[unroll]] for (uint k = 0; k < DEPTH; k++) {
      float factors[BLOCK];
      [[unroll]] for (uint j = 0; j < BLOCK; j++) factors[j] = right[k][x + j * SIDE];
      [[unroll]] for (uint i = 0; i < BLOCK; i++) {
        const float factor = left[y + i * SIDE][k];
        [[unroll]] for (uint j = 0; j < BLOCK; j++) sums[i][j] += factor * factors[j];
      }
    }
    barrier();
  }

  [[unroll]] for (uint i = 0; i < BLOCK; i++)
    [[unroll]] for (uint j = 0; j < BLOCK; j++) c[(row + y + i * SIDE) * n + column + x + j * SIDE] = sums[i][j];
}

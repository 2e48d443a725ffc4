#version 460
#extension GL_EXT_control_flow_attributes : require
layout(constant_id = 7) const uint TILE = 8;
layout(local_size_x = 8, local_size_y = 8) in;
layout(set = 1, binding = 4) uniform Sizes { uint m, n, k; } sizes;
layout(set = 0, binding = 0) readonly buffer A { float a[]; };
layout(set = 0, binding = 2) readonly buffer B { float b[]; };
layout(set = 0, binding = 30) writeonly buffer C { float c[]; };
shared float left[TILE][TILE], right[TILE][TILE];

void main() {
  uvec2 id = gl_GlobalInvocationID.xy, at = gl_LocalInvocationID.xy;
  precise float sum = 0.0;
  for (uint k = 0; k < sizes.k; k += TILE) {
    left[at.y][at.x] = id.y < sizes.m && k + at.x < sizes.k ? a[id.y * sizes.k + k + at.x] : 0.0;
    right[at.y][at.x] = id.x < sizes.n && k + at.y < sizes.k ? b[(k + at.y) * sizes.n + id.x] : 0.0;
    barrier();
    [[unroll]] for (uint i = 0; i < TILE; i++) sum += left[at.y][i] * right[i][at.x];
    barrier();
  }
  if (id.x < sizes.n && id.y < sizes.m) c[id.y * sizes.n + id.x] = sum;
}

// The algorithm of scan.cl.
#version 460
#extension GL_EXT_control_flow_attributes : require
const uint THREADS = 256;
layout(local_size_x = THREADS) in;
layout(binding = 0) readonly buffer Numbers { uvec4 numbers[]; };
layout(binding = 1) writeonly buffer Result { uvec4 result[]; };
shared uint sums[2][THREADS];

void main() {
  const uint thread = gl_LocalInvocationID.x, at = gl_GlobalInvocationID.x;
  uvec4 own = numbers[at];
  own.y += own.x, own.z += own.y, own.w += own.z;
  uint sum = own.w, side = 0;
  [[unroll]] for (uint gap = 1; gap < THREADS; gap *= 2) {
    sums[side][thread] = sum;
    barrier();
    if (thread >= gap) sum += sums[side][thread - gap];
    side ^= 1;
  }
  result[at] = own + (sum - own.w);
}

#version 310 es
precision highp int;
layout(local_size_x = 64) in;
layout(std430, binding = 0) restrict readonly buffer Values { uint values[]; };
layout(std430, binding = 1) coherent buffer Counts { uint bins[256]; } counts;
shared highp uint bins[256];

void main() {
  uint id = gl_GlobalInvocationID.x, lane = gl_LocalInvocationIndex;
  for (uint bin = lane; bin < 256u; bin += 64u) bins[bin] = 0u;
  barrier();
  if (id < uint(values.length())) atomicAdd(bins[values[id] & 255u], 1u);
  groupMemoryBarrier();
  barrier();
  for (uint bin = lane; bin < 256u; bin += 64u) atomicAdd(counts.bins[bin], bins[bin]);
}

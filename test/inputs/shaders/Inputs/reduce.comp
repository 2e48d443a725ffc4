#version 450
// Sums `values`, one partial sum for each workgroup.
layout(local_size_x = 64, local_size_x_id = 0) in;
layout(binding = 0) readonly buffer Values { float values[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };
shared float partial[gl_WorkGroupSize.x];

void main() {
  uint lane = gl_LocalInvocationIndex;
  float sum = 0;
  for (uint i = gl_GlobalInvocationID.x; i < values.length(); i += gl_NumWorkGroups.x * gl_WorkGroupSize.x)
    sum += values[i];
  partial[lane] = sum;
  for (uint step = gl_WorkGroupSize.x / 2; step > 0; step >>= 1) {
    memoryBarrierShared();
    barrier();
    if (lane < step) partial[lane] += partial[lane + step];
  }
  if (lane == 0) sums[gl_WorkGroupID.x] = partial[0];
}

#version 450
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
// Shuffles whose operand differs between lanes, and a ballot's bits beyond the SIMD group. Each
// count is of the threads that got the right value.

// RUN: run-everywhere %s --threadgroups 1 --input 4xu32=0 --expect 0=4xu32=64

layout(local_size_x = 64) in;
layout(binding = 0) buffer Counts { uint right[4]; };

void main() {
  uint lane = gl_SubgroupInvocationID, last = gl_SubgroupSize - 1, step = lane % 3;
  uint up = min(step, lane), down = min(step, last - lane);
  uvec4 all = subgroupBallot(true);
  ivec4 bits = bitCount(all);
  atomicAdd(right[0], uint(subgroupShuffleXor(lane, step) == (lane ^ step)));
  atomicAdd(right[1], uint(subgroupShuffleUp(lane, up) == lane - up));
  atomicAdd(right[2], uint(subgroupShuffleDown(lane, down) == lane + down));
  atomicAdd(right[3], uint(bits.x + bits.y + bits.z + bits.w == gl_SubgroupSize));
}

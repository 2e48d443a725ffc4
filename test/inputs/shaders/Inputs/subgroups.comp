#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Rows { uint rows[][16]; };
shared uint turns[64];

uint meet(uint i) {
  barrier();
  uint sum = subgroupAdd(turns[63 - i]);
  barrier();
  return sum;
}

void main() {
  uint i = gl_LocalInvocationIndex, lane = gl_SubgroupInvocationID, x = rows[i][0], total = 0;
  turns[i] = 0;
  // Threads take different ways to one barrier and one sum.
  for (uint turn = 0; turn < 2; total += turn < 9 ? meet(i) : 0, turn++) {
    if ((i + turn) % 2 == 0) { turns[i] += 1; continue; }
    turns[i] += 10;
  }
  subgroupBarrier();
  uvec4 odd = subgroupBallot(x % 2 == 1);
  rows[i] = uint[](gl_SubgroupSize, lane, gl_SubgroupID, gl_NumSubgroups, subgroupAdd(x),
    subgroupExclusiveAdd(ivec2(x)).y, subgroupInclusiveAdd(x), uint(subgroupMax(float(x))),
    subgroupXor(x), subgroupBroadcast(x, 3), subgroupShuffleXor(x, 1),
    odd.x + subgroupBallotBitCount(odd) - bitCount(odd.x), uint(subgroupElect()),
    uint(subgroupAny(lane == 2)) + uint(subgroupAllEqual(lane)), subgroupBroadcastFirst(x), total);
}

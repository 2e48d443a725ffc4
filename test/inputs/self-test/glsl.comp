#version 450
// A uniform buffer, a struct's layout, shared memory, and constant arrays of matrices.

// RUN: run-everywhere %s --threadgroups 1 --input 4xf32=1,2,3,4 --input 4xf32=10,0,0,0 \
// RUN:   --expect 0=4xf32=26,32,31,30

layout(local_size_x = 2) in;
layout(binding = 0) buffer Points { vec2 points[]; };
layout(binding = 1) uniform Settings { float offset; };

struct Step { mat2 turn; float shifts[2]; };
const mat2 TURNS[2] = mat2[2](mat2(1, 2, 3, 4), mat2(2, 0, 0, 2));
const Step STEPS[2] = Step[2](Step(mat2(1), float[2](1, 2)), Step(mat2(0, 3, 3, 0), float[2](3, 4)));
shared mat2 turns[2];

vec2 turned(vec2 point, uint which) { return TURNS[which] * point; }

void main() {
  uint id = gl_LocalInvocationID.x;
  if (id == 0) turns = TURNS;
  barrier();
  vec2 point = points[id];
  points[id] = turned(point, id) + turns[0] * point * float(1 - id) + offset
      + STEPS[id].turn * point * float(id) + STEPS[id].shifts[1 - id];
}

// A Metal library with a matrix at program scope may not link.
// RUN: mtlc compile -q %s -o %t.mtl1 && mtlc inspect %t.mtl1 --msl main > %t.metal
// RUN: grep '^    const .*float2x2' %t.metal && not grep '^constant .*float2x2' %t.metal

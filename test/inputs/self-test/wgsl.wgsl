// Bounds checks, cleared threadgroup memory, a `return` in a `switch`, and a constant array of
// matrices that a function reads.

// RUN: run-everywhere %s --threadgroups 1 --input 4xf32=1,2,3,4 --expect 0=4xf32=7,10,6,8

@group(0) @binding(0) var<storage, read_write> points: array<vec2f>;
var<workgroup> arrived: atomic<u32>;
const TURNS = array(mat2x2f(1, 2, 3, 4), mat2x2f(2, 0, 0, 2));

fn turned(point: vec2f, which: u32) -> vec2f {
  switch which {
    case 0u, 1u: { return TURNS[which] * point; }
    default: {}
  }
  return vec2f(99);
}

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) id: u32) {
  atomicAdd(&arrived, 1u);
  workgroupBarrier();
  if id < arrayLength(&points) {
    points[id] = turned(points[id], id + 64u - atomicLoad(&arrived));
  }
}

// The algorithm of matmul.cl.
const TILE = 64u;
const DEPTH = 16u;
const BLOCK = 4u;
const SIDE = TILE / BLOCK;
@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
var<immediate> n: u32;
var<workgroup> left: array<array<f32, DEPTH + 1>, TILE>;
var<workgroup> right: array<array<f32, TILE>, DEPTH>;

@compute @workgroup_size(SIDE, SIDE)
fn main(@builtin(local_invocation_id) thread: vec3u, @builtin(workgroup_id) group: vec3u) {
  let x = thread.x;
  let y = thread.y;
  let row = group.y * TILE;
  let column = group.x * TILE;
  var sums: array<array<f32, BLOCK>, BLOCK>;

  for (var start = 0u; start < n; start += DEPTH) {
    for (var i = 0u; i < BLOCK; i++) {
      left[y + i * SIDE][x] = a[(row + y + i * SIDE) * n + start + x];
      right[y][x + i * SIDE] = b[(start + y) * n + column + x + i * SIDE];
    }
    workgroupBarrier();
    for (var k = 0u; k < DEPTH; k++) {
      var factors: array<f32, BLOCK>;
      for (var j = 0u; j < BLOCK; j++) { factors[j] = right[k][x + j * SIDE]; }
      for (var i = 0u; i < BLOCK; i++) {
        let factor = left[y + i * SIDE][k];
        for (var j = 0u; j < BLOCK; j++) { sums[i][j] += factor * factors[j]; }
      }
    }
    workgroupBarrier();
  }

  for (var i = 0u; i < BLOCK; i++) {
    for (var j = 0u; j < BLOCK; j++) { c[(row + y + i * SIDE) * n + column + x + j * SIDE] = sums[i][j]; }
  }
}

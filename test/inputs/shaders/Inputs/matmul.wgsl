struct Sizes { m: u32, n: u32, k: u32 }
const TILE = 8u;
@group(1) @binding(4) var<uniform> sizes: Sizes;
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;
@group(0) @binding(30) var<storage, read_write> c: array<f32>;
var<workgroup> left: array<array<f32, TILE>, TILE>;
var<workgroup> right: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) at: vec3u) {
  var sum = 0.0;
  for (var k = 0u; k < sizes.k; k += TILE) {
    left[at.y][at.x] = select(0.0, a[id.y * sizes.k + k + at.x], k + at.x < sizes.k);
    right[at.y][at.x] = b[(k + at.y) * sizes.n + id.x];
    workgroupBarrier();
    for (var i = 0u; i < TILE; i++) { sum += left[at.y][i] * right[i][at.x]; }
    workgroupBarrier();
  }
  if id.x < sizes.n && id.y < sizes.m { c[id.y * sizes.n + id.x] = sum; }
}

// The algorithm of forces.cl.
const TILE = 256u;
const SOFTENING = 0.01;
@group(0) @binding(0) var<storage> bodies: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> result: array<vec4f>;
var<immediate> count: u32;
var<workgroup> tile: array<vec4f, TILE>;

fn pull(position: vec3f, other: vec4f) -> vec3f {
  let way = other.xyz - position;
  let inverse = inverseSqrt(dot(way, way) + SOFTENING);
  return way * (other.w * inverse * inverse * inverse);
}

@compute @workgroup_size(TILE)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(global_invocation_id) body: vec3u) {
  let position = bodies[body.x].xyz;
  var sum = vec3f();
  for (var start = 0u; start < count; start += TILE) {
    tile[thread] = bodies[start + thread];
    workgroupBarrier();
    for (var i = 0u; i < TILE; i++) { sum += pull(position, tile[i]); }
    workgroupBarrier();
  }
  result[body.x] = vec4f(sum, 0.0);
}

@group(0) @binding(0) var<storage, read_write> values: array<f32>;
override factor = 2.0;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
  values[id.x] *= factor;
}

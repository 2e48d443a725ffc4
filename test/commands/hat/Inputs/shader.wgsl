@group(0) @binding(0) var<storage, read_write> values: array<f32>;

@compute @workgroup_size(4)
fn add_length(@builtin(global_invocation_id) id: vec3<u32>) {
  if id.x < arrayLength(&values) {
    values[id.x] += f32(arrayLength(&values));
  }
}

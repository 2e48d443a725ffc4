// Sums `values`, one partial sum for each workgroup.
override SIZE: u32 = 64;

@group(0) @binding(0) var<storage, read> values: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;
var<workgroup> partial: array<f32, SIZE>;

@compute @workgroup_size(SIZE)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
        @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u) {
  for (var i = id.x; i < arrayLength(&values); i += groups.x * SIZE) {
    partial[lane] += values[i];
  }
  for (var step = SIZE / 2; step > 0; step >>= 1) {
    workgroupBarrier();
    if lane < step { partial[lane] += partial[lane + step]; }
  }
  if lane == 0 { sums[group.x] = partial[0]; }
}

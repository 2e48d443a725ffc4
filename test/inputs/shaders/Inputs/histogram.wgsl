@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>>;
var<workgroup> bins: array<atomic<u32>, 256>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  if id.x < arrayLength(&values) { atomicAdd(&bins[values[id.x] & 255], 1u); }
  workgroupBarrier();
  for (var bin = lane; bin < 256; bin += 64) { atomicAdd(&counts[bin], atomicLoad(&bins[bin])); }
}

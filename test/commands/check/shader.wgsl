// WGSL checks its own indices and clears its workgroup memory, which leaves races.
// RUN: %python -m planted %s

@group(0) @binding(0) var<storage, read_write> values: array<u32>;
var<workgroup> tile: array<u32, 64>;

// CASE: sound --threadgroups 2 --input 100xi32=1 --expect 100xi32=1
@compute @workgroup_size(64)
fn sound(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
    if group.x == 0 {
        tile[i] = values[i];
        workgroupBarrier();
        values[i] = tile[63 - i];
    }
}

// CASE: wrong_barrier --threadgroups 1 --input 64xi32=1
@compute @workgroup_size(64)
fn wrong_barrier(@builtin(local_invocation_index) i: u32) {
    let mirrored = values[63 - i];
    // note: thread [63, 0, 0] ... reads it here, and no barrier between the two orders device memory
    workgroupBarrier();
    values[i] = mirrored;
    // error: data race: thread [0, 0, 0] ... writes element 0 of `values` (argument 0) (63 more like it)
}

fn mirror(i: u32) -> u32 {
    // CASE: no_barrier --threadgroups 1 --input 64xi32=1
    let found = tile[63 - i];
    // note: thread [31, 0, 0] ... reads it here, and no barrier between the two orders threadgroup memory
    return found + 1;
}

@compute @workgroup_size(64)
fn no_barrier(@builtin(local_invocation_index) i: u32) {
    tile[i] = values[i];
    // error: data race: thread [32, 0, 0] ... writes bytes 128 to 131 of threadgroup variable `tile` ...
    values[i] = mirror(i);
}

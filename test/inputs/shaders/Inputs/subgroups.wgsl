enable subgroups;
@group(0) @binding(0) var<storage, read_write> rows: array<array<u32, 16>>;
var<workgroup> turns: array<u32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32, @builtin(subgroup_invocation_id) lane: u32,
        @builtin(subgroup_size) width: u32, @builtin(subgroup_id) group: u32,
        @builtin(num_subgroups) groups: u32) {
  let x = rows[i][0];
  // Threads take different ways to one barrier and one sum.
  var total = 0u;
  var turn = 0u;
  loop {
    if (i + turn) % 2 == 0 { turns[i] += 1; continue; }
    turns[i] += 10;
    continuing {
      workgroupBarrier();
      total += subgroupAdd(turns[63 - i]);
      workgroupBarrier();
      turn++;
      break if turn == 2;
    }
  }
  rows[i] = array(width, lane, group, groups, subgroupAdd(x), subgroupExclusiveAdd(x),
    subgroupInclusiveAdd(x), u32(subgroupMax(f32(x))), subgroupXor(x), subgroupBroadcast(x, 3u),
    subgroupShuffleXor(x, 1u), subgroupBallot(x % 2 == 1).x, u32(subgroupElect()),
    u32(subgroupAny(lane == 2)) + u32(subgroupAll(lane == 2)), subgroupBroadcastFirst(x), total);
}

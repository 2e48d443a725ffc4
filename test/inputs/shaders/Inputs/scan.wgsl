// An inclusive prefix sum in place, by one workgroup that goes through the array in tiles.
const SIZE = 128u;
@group(0) @binding(0) var<storage, read_write> values: array<i32>;
var<workgroup> tile: array<array<i32, SIZE>, 2>;
var<workgroup> carry: i32;

@compute @workgroup_size(SIZE)
fn main(@builtin(local_invocation_index) lane: u32) {
  for (var start = 0u; start < arrayLength(&values); start += SIZE) {
    var side = 0;
    tile[0][lane] = values[start + lane];
    for (var gap = 1u; gap < SIZE; gap *= 2) {
      workgroupBarrier();
      tile[1 - side][lane] = tile[side][lane] + select(0, tile[side][lane - gap], lane >= gap);
      side = 1 - side;
    }
    let total = tile[side][lane] + workgroupUniformLoad(&carry);
    values[start + lane] = total;
    if lane == SIZE - 1 { carry = total; }
    workgroupBarrier();
  }
}

// What WGSL defines and SPIR-V does not, and statements that are hard on the way to MSL.
struct Results { count: atomic<i32>, spare: i32, pair: vec2i, results: array<i32> }
struct Cell { flag: bool, m: mat2x3f, hits: array<i32, 3> }
@group(0) @binding(0) var<storage, read_write> io: Results;
var<workgroup> cells: array<Cell, 5>;
var<workgroup> counters: array<atomic<i32>, 3>;
var<workgroup> guard: vec2i;
var<private> own: array<i32, 3>;
const TABLE = array(3, 1, 4, 1, 5);

fn put(x: i32) { io.results[atomicAdd(&io.count, 1)] = x; }
fn bump(p: ptr<function, i32>) -> bool { *p += 1; return true; }
fn raise(p: ptr<private, i32>) { *p += 7; }

@compute @workgroup_size(1)
fn main() {
  let length = i32(arrayLength(&io.results));
  let one = length / length;
  let far = one << 30;
  put(length); // 64
  io.results[length] = 9; io.results[-one] = 9; io.results[far] = 9;
  put(io.results[length] + io.results[-one] + io.results[far] + io.results[length - 1]); // 0

  put(cells[4].hits[2] + i32(cells[one].flag) + i32(cells[3].m[1].z) + guard.y); // 0
  cells[one + 4].hits[0] = 9; cells[0].hits[one + 2] = 9; cells[0].m[one + 1][one] = 9;
  put(cells[1].hits[0] + i32(cells[1].flag) + cells[far].hits[0] + guard.x); // 0
  atomicAdd(&counters[one + 2], 9);
  put(atomicAdd(&counters[-one], 1) + atomicLoad(&counters[2]) + atomicLoad(&counters[0])); // 0
  cells[2] = Cell(true, mat2x3f(1, 2, 3, 4, 5, 6), array(7, 8, 9));
  let cell = workgroupUniformLoad(&cells[one + 1]);
  put(i32(cell.flag) + i32(cell.m[one][2]) + cell.hits[one]); // 15

  var row = array(1, 2, 3);
  var lanes = vec3i(4, 5, 6);
  row[one + 2] = 9; lanes[one + 2] = 9; own[-one] = 9;
  put(row[2] + lanes.z + own[0] + own[2] + row[far] + TABLE[one + 4] + TABLE[one + 1]); // 13
  if bump(&row[one]) || bump(&row[0]) { _ = bump(&row[far]); }
  raise(&own[one]);
  put(row[0] * 100 + row[1] * 10 + own[1]); // 137

  var n = 0;
  for (var i = 0; i < 3; i++) { var fresh: i32; fresh += 2; n += fresh; }
  loop {
    switch n % 3 { case 0, 1: { n += 1; continue; } default: { n += 10; } }
    continuing { break if n > 20; }
  }
  put(n); // 30

  var exchange = atomicCompareExchangeWeak(&counters[1], 5, 6);
  put(i32(exchange.exchanged) + exchange.old_value); // 0
  while !atomicCompareExchangeWeak(&counters[one], 0, -6).exchanged {}
  put(atomicSub(&counters[1], 1) + atomicMax(&counters[1], 3) + atomicMin(&counters[1], -1)); // -10
  put(atomicExchange(&counters[1], 12) + atomicXor(&counters[1], 5) + atomicLoad(&counters[1])); // 20
}

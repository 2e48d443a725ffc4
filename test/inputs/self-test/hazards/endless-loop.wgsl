// A loop that may not end, and one that cannot: the code around them must stay.

// On lavapipe, lanes without a thread would load zero and enter the endless loop.
// RUN: run-everywhere %s --threadgroups 1 --input 3xu32=1,6,27 --expect 0=3xu32=0,8,111

@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;

@compute @workgroup_size(3)
fn main(@builtin(local_invocation_index) id: u32) {
  var n = numbers[id];
  if n == 0u { loop { if n != 0u { break; } } }
  var steps = 0u;
  while n != 1u {
    n = select(3u * n + 1u, n / 2u, n % 2u == 0u);
    steps++;
  }
  numbers[id] = steps;
}

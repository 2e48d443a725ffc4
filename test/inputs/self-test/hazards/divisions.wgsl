// The remainder and the quotient of a shifted or divided word.

// RUN: run-everywhere %s --threadgroups 1 --input 6xu32=50000,123456789,4000000000,1048575,4294967295,987654321 \
// RUN:   --expect 0=6xu32=1,0,3,3,4681,1076

@group(0) @binding(0) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) id: u32) {
  words[id] = ((words[id] * words[id]) >> 16u) % 3u;
  words[2u + id] = (words[2u + id] / 65536u) % 6u;
  words[4u + id] = (words[4u + id] >> 17u) / 7u;
}

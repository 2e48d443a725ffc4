// A kernel without buffers has a placeholder in its argument buffer, which nothing binds.

// RUN: mtlc compile %s -o %t.mtl1 && mtlc inspect %t.mtl1 --msl idle | FileCheck %s
// RUN: run-exactly %t.mtl1 --threadgroups 2 --input i32=7
// CHECK: {{\[\[}}id(0)]]

func.func @idle(%x: i32) attributes {gpu.kernel, known_block_size = array<i32: 4, 1, 1>} {
  %tile = memref.alloc() : memref<4xi32, 3>
  %i = gpu.thread_id x
  memref.store %x, %tile[%i] : memref<4xi32, 3>
  gpu.barrier
  return
}

// Every lane takes part in a shuffle, also one that then discards what it got.

// RUN: run-everywhere %s --threadgroups 1 --input 4xi32=1,2,3,4 --expect 0=4xi32=2,3,4,0
// RUN: mtlc compile %s -o %t.mtl1 && mtlc inspect %t.mtl1 --msl shift | FileCheck %s
// CHECK-LABEL: kernel void shift(
// CHECK:       uint {{[_0-9]+}} = {{spvSubgroupShuffleDown|simd_shuffle_down}}(

gpu.module @kernels {
  gpu.func @shift(%data: memref<4xi32>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %width = arith.constant 4 : i32
    %i = gpu.thread_id x
    %x = memref.load %data[%i] : memref<4xi32>
    %next, %valid = gpu.shuffle down %x, %one, %width : i32
    %kept = arith.select %valid, %next, %zero : i32
    memref.store %kept, %data[%i] : memref<4xi32>
    gpu.return
  }
}

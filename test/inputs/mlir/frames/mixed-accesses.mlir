// Vectors, atomics and bytes keep their meaning in memory that they share.

// RUN: run-exactly %s --threadgroups 1 --input 8xi32=1,2,3,4,5,6,7,8 --expect 0=8xi32=81,82,83,84,77,78,79,80
// RUN: mtlc compile %s -o %t.mtl1 && mtlc inspect %t.mtl1 | FileCheck %s
// RUN: mtlc inspect %t.mtl1 --json | FileCheck %s --check-prefix=JSON

// CHECK:      threadgroup memory 24576 bytes
// CHECK-NEXT: frame field 0 24576 bytes at 0, shared
// CHECK-NEXT: frame field 1 12000 bytes at 0, shared
// CHECK-NEXT: frame field 2 11999 bytes at 12000, shared
// CHECK-NEXT: barrier 0 keeps 6144xi32 in 24576 bytes at 0
// CHECK-NEXT: barrier 1 keeps nothing
// CHECK-NEXT: barrier 2 keeps 3000xi32, 11999xi8 in 23999 bytes at 0

// JSON:      "frame": {
// JSON-NEXT:   "size": 24576,
// JSON:        {"offset": 12000, "size": 11999, "shared": true, "initialized": false}
// JSON:        {"offset": 0, "size": 24576, "types": ["6144xi32"]}

gpu.module @kernels {
  gpu.func @mixed(%data: memref<8xi32>)
      workgroup(%vectors: memref<6144xi32, 3>, %counts: memref<3000xi32, 3>, %bytes: memref<11999xi8, 3>)
      kernel attributes {known_block_size = array<i32: 8, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %zero = arith.constant 0 : i32
    %i = gpu.thread_id x
    %x = memref.load %data[%i] : memref<8xi32>
    %start = arith.muli %i, %c4 : index
    %splat = vector.broadcast %x : i32 to vector<4xi32>
    vector.store %splat, %vectors[%start] {alignment = 16} : memref<6144xi32, 3>, vector<4xi32>
    gpu.barrier
    %j = arith.xori %i, %c4 : index
    %far = arith.muli %j, %c4 : index
    %swapped = memref.load %vectors[%far] : memref<6144xi32, 3>
    gpu.barrier
    %byte = arith.trunci %swapped : i32 to i8
    memref.store %byte, %bytes[%i] : memref<11999xi8, 3>
    %cleared = memref.atomic_rmw assign %zero, %counts[%i] : (i32, memref<3000xi32, 3>) -> i32
    gpu.barrier
    %five = arith.constant 5 : i32
    %more = arith.addi %x, %five : i32
    %old = memref.atomic_rmw addi %more, %counts[%c0] : (i32, memref<3000xi32, 3>) -> i32
    gpu.barrier
    %sum = memref.load %counts[%c0] : memref<3000xi32, 3>
    %narrow = memref.load %bytes[%i] : memref<11999xi8, 3>
    %wide = arith.extui %narrow : i8 to i32
    %result = arith.addi %sum, %wide : i32
    memref.store %result, %data[%i] : memref<8xi32>
    gpu.return
  }
}

// Kernels in the form that schedules generate, whose aligned vector accesses stay whole.

// RUN: run-everywhere %s --function tiled --threadgroups 1 --input 2x4xf32=1,2,3,4,5,6,7,8 \
// RUN:   --input 8xf32=0 --expect 1=8xf32=23,26,29,32,11,14,17,20

// RUN: run-everywhere %s --function narrow --threadgroups 1 --input 8xi8=1,2,3,4,-5,0,7,0 \
// RUN:   --input 8xi1=1 --input 4xf16=0 --input 4xi64=1,2,3,-5000000000 \
// RUN:   --expect 0=8xi8=-5,0,7,0,-5,0,7,0 --expect 1=8xi1=1,1,1,1,1,0,1,0 --expect 2=4xf16=-5 \
// RUN:   --expect 3=4xi64=-5000000000

// RUN: mtlc compile %s -o %t.mtl1 && mtlc inspect %t.mtl1 --msl tiled | FileCheck %s
// CHECK-LABEL: kernel void tiled(
// CHECK:       float4 {{.*}} = {{.*}}binding0_f32x4
// CHECK:       threadgroup_barrier(mem_flags::mem_threadgroup);
// CHECK:       fma(

!tile = memref<9xf32, #gpu.address_space<workgroup>>

// Each thread gets 3 times the other's vector, plus 8.
func.func @tiled(%in: memref<?x4xf32>, %out: memref<8xf32>) attributes {
    mtlc.kernel = "tiled", mtlc.threadgroup_size = array<i32: 2, 1, 1>, mtlc.schedule = {name = "test"}} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c7 = arith.constant 7 : index
  %rows = memref.dim %in, %c0 : memref<?x4xf32>
  %count = arith.muli %rows, %c4 : index
  %flat = memref.reinterpret_cast %in to offset: [0], sizes: [%count], strides: [1]
      : memref<?x4xf32> to memref<?xf32>
  %tile = memref.alloc() : !tile
  %registers = memref.alloca() : memref<4xf32>
  %thread = gpu.thread_id x
  %own = arith.muli %thread, %c4 : index
  %other = arith.subi %c4, %own : index
  %loaded = vector.load %flat[%own] {alignment = 16} : memref<?xf32>, vector<4xf32>
  vector.store %loaded, %tile[%own] {alignment = 16} : !tile, vector<4xf32>
  gpu.barrier {mtlc.threadgroup_only}
  %last = memref.load %flat[%c7] : memref<?xf32>
  %bias = vector.broadcast %last : f32 to vector<4xf32>
  scf.for %lane = %c0 to %c4 step %c1 {
    %at = arith.addi %other, %lane : index
    %x = memref.load %tile[%at] : !tile
    memref.store %x, %registers[%lane] : memref<4xf32>
  } {mtlc.unroll}
  %ones = arith.constant dense<1.0> : vector<4xf32>
  %sum = scf.for %round = %c0 to %c3 step %c1 iter_args(%total = %bias) -> vector<4xf32> {
    %x = vector.load %registers[%c0] {alignment = 16} : memref<4xf32>, vector<4xf32>
    %next = math.fma %x, %ones, %total : vector<4xf32>
    scf.yield %next : vector<4xf32>
  }
  vector.store %sum, %out[%own] {alignment = 16} : memref<8xf32>, vector<4xf32>
  return
}

func.func @narrow(%bytes: memref<8xi8>, %flags: memref<8xi1>, %halves: memref<4xf16>,
                  %longs: memref<4xi64>) attributes {
    mtlc.kernel = "narrow", mtlc.threadgroup_size = array<i32: 1, 1, 1>, mtlc.schedule = {name = "test"}} {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %upper = vector.load %bytes[%c4] {alignment = 4} : memref<8xi8>, vector<4xi8>
  vector.store %upper, %bytes[%c0] {alignment = 4} : memref<8xi8>, vector<4xi8>
  %first = vector.extract %upper[0] : i8 from vector<4xi8>
  %second = vector.extract %upper[1] : i8 from vector<4xi8>
  %odd = arith.trunci %first : i8 to i1
  %even = arith.trunci %second : i8 to i1
  %pattern = vector.from_elements %odd, %even, %odd, %even : vector<4xi1>
  vector.store %pattern, %flags[%c4] {alignment = 4} : memref<8xi1>, vector<4xi1>
  %half = arith.sitofp %first : i8 to f16
  %splat = vector.broadcast %half : f16 to vector<4xf16>
  vector.store %splat, %halves[%c0] {alignment = 8} : memref<4xf16>, vector<4xf16>
  %wide = vector.load %longs[%c0] {alignment = 32} : memref<4xi64>, vector<4xi64>
  %last = vector.extract %wide[3] : i64 from vector<4xi64>
  %lasts = vector.broadcast %last : i64 to vector<4xi64>
  vector.store %lasts, %longs[%c0] {alignment = 32} : memref<4xi64>, vector<4xi64>
  return
}

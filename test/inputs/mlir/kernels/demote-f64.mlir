// RUN: run-exactly %s --demote-f64 --threadgroups 1 --input 2xf32=9,1 --input f32=0.5 --expect 0=2xf32=3.5,0.25
// RUN: exits 1 mtlc compile %s -o %t.mtl1 2>&1 | FileCheck %s
// CHECK: pass --demote-f64

gpu.module @kernels {
  memref.global "private" constant @table : memref<2xf64> = dense<[0.1, 0.25]>

  gpu.func @k(%data: memref<2xf64>, %offset: f64) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %x = memref.load %data[%c0] : memref<2xf64>
    %third = func.call @third(%x) : (f64) -> f64
    %sum = arith.addf %third, %offset : f64
    memref.store %sum, %data[%c0] : memref<2xf64>

    %which = memref.load %data[%c1] : memref<2xf64>
    %number = arith.fptosi %which : f64 to i32
    %index = arith.index_cast %number : i32 to index
    %table = memref.get_global @table : memref<2xf64>
    %entry = memref.load %table[%index] : memref<2xf64>
    %narrow = arith.truncf %entry : f64 to f32
    %wide = arith.extf %narrow : f32 to f64
    memref.store %wide, %data[%c1] : memref<2xf64>
    gpu.return
  }

  func.func @third(%x: f64) -> f64 {
    %three = arith.constant 3.0 : f64
    %third = arith.divf %x, %three : f64
    return %third : f64
  }
}

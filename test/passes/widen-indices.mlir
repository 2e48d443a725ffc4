// RUN: mtlc-opt %s --mtlc-widen-indices | FileCheck %s

// An address, a guard and a loop over the grid need no more than a word.
// CHECK-LABEL: @words(
// CHECK-NOT:   i64
// CHECK:       return
func.func @words(%m: memref<?xf32>, %n: index, %pitch: index)
    attributes {mtlc.kernel = "words", mtlc.threadgroup_size = array<i32: 64, 1, 1>} {
  %c64 = arith.constant 64 : index
  %block = gpu.block_id x
  %thread = gpu.thread_id x
  %blocks = gpu.grid_dim x
  %start = arith.muli %block, %c64 : index
  %id = arith.addi %start, %thread : index
  %step = arith.muli %blocks, %c64 : index
  %inside = arith.cmpi slt, %id, %n : index
  scf.if %inside {
    %row = arith.divsi %id, %pitch : index
    scf.for %i = %id to %n step %step {
      %at = arith.muli %i, %row : index
      %x = memref.load %m[%at] : memref<?xf32>
    }
  }
  return
}

// CHECK-LABEL: @product(
// CHECK:       %[[PRODUCT:.*]] = arith.muli {{.*}} : i64
// CHECK:       %[[QUOTIENT:.*]] = arith.divsi %[[PRODUCT]], {{.*}} : i64
// CHECK:       %[[AT:.*]] = arith.index_cast %[[QUOTIENT]] : i64 to index
// CHECK:       memref.load %{{.*}}[%[[AT]]]
func.func @product(%m: memref<?xf32>, %a: index, %b: index) attributes {mtlc.kernel = "product"} {
  %product = arith.muli %a, %a : index
  %at = arith.divsi %product, %b : index
  %x = memref.load %m[%at] : memref<?xf32>
  return
}

// CHECK-LABEL: @switch(
// CHECK:       arith.cmpi eq, {{.*}} : i64
// CHECK:       scf.index_switch
// CHECK-NEXT:  case 0
func.func @switch(%i: index) attributes {mtlc.kernel = "switch"} {
  scf.index_switch %i
  case 4294967296 {
    scf.yield
  }
  default {
  }
  return
}

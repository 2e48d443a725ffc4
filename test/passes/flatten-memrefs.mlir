// RUN: mtlc-opt %s --mtlc-flatten-memrefs --split-input-file | FileCheck %s

// The hidden values follow all declared arguments.
// CHECK-LABEL: @abi(
// CHECK-SAME:  %[[A:.*]]: memref<?xf32>, %{{.*}}: i8, %[[B:.*]]: memref<?xf32>, %[[I:[^:]*]]: index,
// CHECK-SAME:  %[[OFFSET:[^:]*]]: index, %{{[^:]*}}: index, %[[STRIDE:[^:]*]]: index,
// CHECK-SAME:  %{{[^:]*}}: index, %[[COLUMNS:[^:]*]]: index)
// CHECK-SAME:  mtlc.signature = (memref<?xf32, strided<[?], offset: ?>>, i8, memref<?x?xf32>, index) -> ()
// CHECK-NEXT:  %[[STEP:.*]] = arith.muli %[[I]], %[[STRIDE]]
// CHECK-NEXT:  %[[FROM:.*]] = arith.addi %[[OFFSET]], %[[STEP]]
// CHECK-NEXT:  %[[X:.*]] = memref.load %[[A]][%[[FROM]]]
// CHECK-NEXT:  %[[ROW:.*]] = arith.muli %[[I]], %[[COLUMNS]]
// CHECK-NEXT:  %[[TO:.*]] = arith.addi %[[ROW]], %[[I]]
// CHECK-NEXT:  memref.store %[[X]], %[[B]][%[[TO]]]
// CHECK-NEXT:  return
func.func @abi(%a: memref<?xf32, strided<[?], offset: ?>>, %unused: i8, %b: memref<?x?xf32>, %i: index)
    attributes {mtlc.kernel = "k"} {
  %x = memref.load %a[%i] : memref<?xf32, strided<[?], offset: ?>>
  memref.store %x, %b[%i, %i] : memref<?x?xf32>
  return
}

// -----

// Static views cost nothing.
// CHECK-LABEL: @static_views(
// CHECK-NEXT:  %[[AT:.*]] = arith.constant 21 : index
// CHECK-NEXT:  %[[TILE:.*]] = memref.alloc() : memref<32xf32, #gpu.address_space<workgroup>>
// CHECK-NEXT:  memref.store %arg0, %[[TILE]][%[[AT]]]
// CHECK-NEXT:  return
func.func @static_views(%x: f32) attributes {mtlc.kernel = "k"} {
  %c1 = arith.constant 1 : index
  %tile = memref.alloc() : memref<4x8xf32, 3>
  %row = memref.subview %tile[2, 2] [1, 2] [1, 3] : memref<4x8xf32, 3> to memref<2xf32, strided<[3], offset: 18>, 3>
  memref.store %x, %row[%c1] : memref<2xf32, strided<[3], offset: 18>, 3>
  memref.dealloc %tile : memref<4x8xf32, 3>
  return
}

// -----

// A loop carries the number of a root in place of a memref, and each access branches on it.
// CHECK-LABEL: @ping_pong(
// CHECK:       scf.for {{.*}} iter_args(%[[FIRST:.*]] = %c0, %[[SECOND:.*]] = %c1) -> (index, index)
// CHECK-NEXT:    %[[IS_A:.*]] = arith.cmpi ult, %[[FIRST]], %c1
// CHECK-NEXT:    scf.if %[[IS_A]] {
// CHECK-NEXT:      memref.store %arg2, %arg0[
// CHECK-NEXT:    } else {
// CHECK-NEXT:      memref.store %arg2, %arg1[
// CHECK-NEXT:    }
// CHECK-NEXT:    scf.yield %[[SECOND]], %[[FIRST]]
func.func @ping_pong(%a: memref<4xf32>, %b: memref<4xf32>, %x: f32, %n: index) attributes {mtlc.kernel = "k"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %a, %q = %b) -> (memref<4xf32>, memref<4xf32>) {
    memref.store %x, %p[%i] : memref<4xf32>
    scf.yield %q, %p : memref<4xf32>, memref<4xf32>
  }
  return
}

// -----

// Only a vector that is known to be aligned stays one access.
// CHECK-LABEL:   @vectors(
// CHECK:         vector.load {{.*}} {alignment = 16 : i64} : memref<?xf32>, vector<4xf32>
// CHECK-COUNT-4: memref.store
func.func @vectors(%m: memref<2x8xf32>, %i: index) attributes {mtlc.kernel = "k"} {
  %v = vector.load %m[%i, %i] {alignment = 16} : memref<2x8xf32>, vector<4xf32>
  vector.store %v, %m[%i, %i] {alignment = 8} : memref<2x8xf32>, vector<4xf32>
  return
}

// -----

// The body of an atomic may ask about memrefs.
// CHECK-LABEL: @atomic_body(
// CHECK:       memref.generic_atomic_rmw %arg0[%c0] : memref<?xi32>
// CHECK:         arith.index_cast %arg1
func.func @atomic_body(%m: memref<?xi32>) attributes {mtlc.kernel = "k"} {
  %c0 = arith.constant 0 : index
  %old = memref.generic_atomic_rmw %m[%c0] : memref<?xi32> {
  ^entry(%current: i32):
    %loose = memref.cast %m : memref<?xi32> to memref<*xi32>
    %size = memref.dim %loose, %c0 : memref<*xi32>
    %new = arith.index_cast %size : index to i32
    memref.atomic_yield %new : i32
  }
  return
}

// RUN: mtlc-opt %s --mtlc-inline-helpers | FileCheck %s --implicit-check-not=@outer

// CHECK-LABEL: func.func @inner(
func.func @inner(%x: index) -> index {
  %thread = gpu.thread_id x
  %sum = arith.addi %x, %thread : index
  return %sum : index
}

func.func @outer(%x: index, %c: i1) -> index {
  %r = scf.if %c -> index {
    %y = func.call @inner(%x) : (index) -> index
    scf.yield %y : index
  } else {
    scf.yield %x : index
  }
  return %r : index
}

// CHECK-LABEL: func.func @kernel(
// CHECK-SAME:  %[[OUT:.*]]: memref<index>, %[[X:.*]]: index, %[[C:.*]]: i1)
// CHECK-NEXT:  %[[R:.*]] = scf.if %[[C]]
// CHECK-NEXT:    %[[T:.*]] = gpu.thread_id x
// CHECK-NEXT:    %[[S:.*]] = arith.addi %[[X]], %[[T]]
// CHECK-NEXT:    scf.yield %[[S]]
// CHECK:       %[[U:.*]] = gpu.thread_id x
// CHECK-NEXT:  %[[V:.*]] = arith.addi %[[R]], %[[U]]
// CHECK-NEXT:  memref.store %[[V]], %[[OUT]][]
func.func @kernel(%out: memref<index>, %x: index, %c: i1) attributes {mtlc.kernel = "kernel"} {
  %y = func.call @outer(%x, %c) : (index, i1) -> index
  %z = func.call @inner(%y) : (index) -> index
  memref.store %z, %out[] : memref<index>
  return
}

// This call keeps `inner` in the module.
// CHECK-LABEL: func.func @other(
// CHECK-NEXT:  call @inner
func.func @other(%x: index) -> index {
  %y = func.call @inner(%x) : (index) -> index
  return %y : index
}

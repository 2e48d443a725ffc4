// Functions whose linalg ops work on memrefs.

// RUN: mtlc compile %s -o %t.mtl1
// RUN: mtlc-opt %s --mtlc-select-exports --mtlc-lift-memrefs | FileCheck %s

// A temporary never reaches memory.
// RUN: run-exactly %t.mtl1 --function layer --input 2x2xf32=1,2,3,4 --input 2x2xf32=1,0,1,1 \
// RUN:   --input 2x2xf32=10 --expect 2=2x2xf32=13,12,17,14 --expect 0=2x2xf32=1,2,3,4
// CHECK-LABEL: @layer(
// CHECK-NOT:     memref.alloc
// CHECK-COUNT-3: linalg.generic
// CHECK:         bufferization.materialize_in_destination %{{.*}} in writable %arg2
// CHECK-NEXT:    return
func.func @layer(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %out: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = memref.dim %a, %c0 : memref<?x?xf32>
  %columns = memref.dim %b, %c1 : memref<?x?xf32>
  %product = memref.alloc(%rows, %columns) : memref<?x?xf32>
  linalg.fill ins(%zero : f32) outs(%product : memref<?x?xf32>)
  linalg.matmul ins(%a, %b : memref<?x?xf32>, memref<?x?xf32>) outs(%product : memref<?x?xf32>)
  linalg.add ins(%product, %out : memref<?x?xf32>, memref<?x?xf32>) outs(%out : memref<?x?xf32>)
  memref.dealloc %product : memref<?x?xf32>
  return
}

// RUN: run-exactly %t.mtl1 --function swap --input 2xi32=1,2 --input 2xi32=3,4 \
// RUN:   --expect 0=2xi32=3,4 --expect 1=2xi32=1,2
// CHECK-LABEL: @swap(
func.func @swap(%a: memref<2xi32>, %b: memref<2xi32>) {
  %kept = memref.alloca() : memref<2xi32>
  memref.copy %a, %kept : memref<2xi32> to memref<2xi32>
  linalg.copy ins(%b : memref<2xi32>) outs(%a : memref<2xi32>)
  linalg.copy ins(%kept : memref<2xi32>) outs(%b : memref<2xi32>)
  return
}

// Each column becomes the sum of those up to it, and the host sees that between the ops.
// RUN: run-exactly %t.mtl1 --function columns --input 6xi32=1,2,3,4,5,6 --expect 0=6xi32=15,15,6,4,9,15
func.func @columns(%flat: memref<6xi32>) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %a = memref.expand_shape %flat [[0, 1]] output_shape [2, 3] : memref<6xi32> into memref<2x3xi32>
  scf.for %j = %c1 to %c3 step %c1 {
    %i = arith.subi %j, %c1 : index
    %left = memref.subview %a[0, %i] [2, 1] [1, 1] : memref<2x3xi32> to memref<2xi32, strided<[3], offset: ?>>
    %right = memref.subview %a[0, %j] [2, 1] [1, 1] : memref<2x3xi32> to memref<2xi32, strided<[3], offset: ?>>
    linalg.add ins(%left, %right : memref<2xi32, strided<[3], offset: ?>>, memref<2xi32, strided<[3], offset: ?>>)
        outs(%right : memref<2xi32, strided<[3], offset: ?>>)
  }
  %last = memref.load %flat[%c5] : memref<6xi32>
  %start = memref.subview %flat[0] [2] [1] : memref<6xi32> to memref<2xi32, strided<[1]>>
  linalg.fill ins(%last : i32) outs(%start : memref<2xi32, strided<[1]>>)
  return
}

// The memref that a branch gives may be one of the others.
// RUN: run-exactly %t.mtl1 --function alias --input 2xi32=1,2 --input 2xi32=3,4 --input i1=1 \
// RUN:   --expect 0=2xi32=4,16 --expect 1=2xi32=7,20
func.func @alias(%a: memref<2xi32>, %b: memref<2xi32>, %first: i1) {
  %chosen = scf.if %first -> memref<2xi32> {
    scf.yield %a : memref<2xi32>
  } else {
    scf.yield %b : memref<2xi32>
  }
  linalg.add ins(%a, %a : memref<2xi32>, memref<2xi32>) outs(%a : memref<2xi32>)
  linalg.mul ins(%chosen, %chosen : memref<2xi32>, memref<2xi32>) outs(%chosen : memref<2xi32>)
  linalg.add ins(%a, %b : memref<2xi32>, memref<2xi32>) outs(%b : memref<2xi32>)
  return
}

// RUN: mtlc run %t.mtl1 --function lookup --input 2xi32=2,0 --expect 2xf32=0.5,0.5
memref.global "private" constant @table : memref<3xf32> = dense<[7.0, 8.0, 7.0]>
func.func @lookup(%rows: memref<2xi32>) -> memref<2xf32> {
  %table = memref.get_global @table : memref<3xf32>
  %found = memref.alloc() : memref<2xf32>
  %result = memref.alloc() : memref<2xf32>
  linalg.map ins(%rows : memref<2xi32>) outs(%found : memref<2xf32>) (%row: i32, %out: f32) {
    %index = arith.index_cast %row : i32 to index
    %value = memref.load %table[%index] : memref<3xf32>
    linalg.yield %value : f32
  }
  linalg.softmax dimension(0) ins(%found : memref<2xf32>) outs(%result : memref<2xf32>)
  return %result : memref<2xf32>
}

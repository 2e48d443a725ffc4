// Views of memrefs that a host function makes, chooses between and carries around loops.

// RUN: mtlc compile %s -o %t.mtl1

!column = memref<2xi32, strided<[?], offset: ?>>
!turned = memref<3x2xi32, strided<[1, 3]>>

// RUN: run-exactly %t.mtl1 --function transposed --input 2x3xi32=1,2,3,4,5,6 --input 3x2xi32=10,20,30,40,50,60 \
// RUN:   --expect 0=2x3xi32=11,32,53,24,45,66
func.func @transposed(%a: memref<2x3xi32>, %b: memref<3x2xi32>) {
  %t = memref.transpose %a (i, j) -> (j, i) : memref<2x3xi32> to !turned
  linalg.add ins(%t, %b : !turned, memref<3x2xi32>) outs(%t : !turned)
  return
}

// The odd elements are split in two rows, and joined again.
// RUN: run-exactly %t.mtl1 --function reshaped --input 10xi32=0,1,2,3,4,5,6,7,8,9 --input 2x2xi32=0 \
// RUN:   --expect i32=7 --expect 1=2x2xi32=1,3,5,7
func.func @reshaped(%a: memref<10xi32>, %out: memref<2x2xi32>) -> i32 {
  %c3 = arith.constant 3 : index
  %odd = memref.reinterpret_cast %a to offset: [1], sizes: [4], strides: [2]
    : memref<10xi32> to memref<4xi32, strided<[2], offset: 1>>
  %rows = memref.expand_shape %odd [[0, 1]] output_shape [2, 2]
    : memref<4xi32, strided<[2], offset: 1>> into memref<2x2xi32, strided<[4, 2], offset: 1>>
  linalg.copy ins(%rows : memref<2x2xi32, strided<[4, 2], offset: 1>>) outs(%out : memref<2x2xi32>)
  %flat = memref.collapse_shape %rows [[0, 1]]
    : memref<2x2xi32, strided<[4, 2], offset: 1>> into memref<4xi32, strided<[2], offset: 1>>
  %last = memref.load %flat[%c3] : memref<4xi32, strided<[2], offset: 1>>
  return %last : i32
}

// An axis of one element has no say in the stride of its group.
// RUN: run-exactly %t.mtl1 --function joined --input 2x3xi32=1,2,3,4,5,6 --input index=1 --input 2xi32=0 --expect i32=4
func.func @joined(%a: memref<2x3xi32>, %width: index, %unused: memref<2xi32>) -> i32 {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  linalg.fill ins(%one : i32) outs(%unused : memref<2xi32>)
  %part = memref.subview %a[0, 0] [2, %width] [1, 1] : memref<2x3xi32> to memref<2x?xi32, strided<[3, 1]>>
  %flat = memref.collapse_shape %part [[0, 1]] : memref<2x?xi32, strided<[3, 1]>> into memref<?xi32, strided<[?]>>
  %second = memref.load %flat[%c1] : memref<?xi32, strided<[?]>>
  return %second : i32
}

// Each round adds one view to the other, and swaps them.
// RUN: run-exactly %t.mtl1 --function alternate --input 2x3xi32=1,2,3,4,5,6 --input index=3 \
// RUN:   --expect 0=2x3xi32=5,2,9,14,5,24
func.func @alternate(%a: memref<2x3xi32>, %rounds: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.subview %a[0, 0] [2, 1] [1, 1] : memref<2x3xi32> to memref<2xi32, strided<[3]>>
  %last = memref.subview %a[0, 2] [2, 1] [1, 1] : memref<2x3xi32> to memref<2xi32, strided<[3], offset: 2>>
  %x = memref.cast %first : memref<2xi32, strided<[3]>> to !column
  %y = memref.cast %last : memref<2xi32, strided<[3], offset: 2>> to !column
  scf.for %i = %c0 to %rounds step %c1 iter_args(%from = %x, %to = %y) -> (!column, !column) {
    linalg.add ins(%from, %to : !column, !column) outs(%to : !column)
    scf.yield %to, %from : !column, !column
  }
  return
}

// One op writes a half of `a`, and the other half of a memref that may be `a` too.
// RUN: run-exactly %t.mtl1 --function halves --input 4xi32=1,2,3,4 --input 4xi32=5,6,7,8 --input i1=1 \
// RUN:   --expect 0=4xi32=3,4,1,2 --expect 1=4xi32=5,6,7,8
// RUN: run-exactly %t.mtl1 --function halves --input 4xi32=1,2,3,4 --input 4xi32=5,6,7,8 --input i1=0 \
// RUN:   --expect 0=4xi32=7,8,3,4 --expect 1=4xi32=5,6,1,2
#same = affine_map<(i) -> (i)>
func.func @halves(%a: memref<4xi32>, %b: memref<4xi32>, %is_same: i1) {
  %other = scf.if %is_same -> memref<4xi32> {
    scf.yield %a : memref<4xi32>
  } else {
    scf.yield %b : memref<4xi32>
  }
  %low = memref.subview %a[0] [2] [1] : memref<4xi32> to memref<2xi32, strided<[1]>>
  %high = memref.subview %other[2] [2] [1] : memref<4xi32> to memref<2xi32, strided<[1], offset: 2>>
  linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      outs(%low, %high : memref<2xi32, strided<[1]>>, memref<2xi32, strided<[1], offset: 2>>) {
  ^bb0(%x: i32, %y: i32):
    linalg.yield %y, %x : i32, i32
  }
  return
}

// A view that is cast to a dense type is dense, and may be returned.
// RUN: run-exactly %t.mtl1 --function chosen --input 3xi32=1,2,3 --input 3xi32=4,5,6 --input i1=0 \
// RUN:   --expect 2xi32=8,10 --expect 1=3xi32=8,10,12
func.func @chosen(%a: memref<3xi32>, %b: memref<3xi32>, %is_first: i1) -> memref<2xi32> {
  %x = arith.select %is_first, %a, %b : memref<3xi32>
  linalg.add ins(%x, %x : memref<3xi32>, memref<3xi32>) outs(%x : memref<3xi32>)
  %start = memref.subview %x[0] [2] [1] : memref<3xi32> to memref<2xi32, strided<[1]>>
  %dense = memref.cast %start : memref<2xi32, strided<[1]>> to memref<2xi32>
  return %dense : memref<2xi32>
}

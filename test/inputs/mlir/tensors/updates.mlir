// An update costs what it writes. The fuzzer's kind `updates` checks values in many more cases.
// RUN: mtlc compile %s -o %t.mtl1 --metallib=never
// DEFINE: %{function} =
// DEFINE: %{work} = --function %{function} --statistics 2>&1 | FileCheck %s --check-prefix=%{function}

// REDEFINE: %{function} = append
// RUN: run-exactly %t.mtl1 --function append --input 2x3x2xf32=0 --input 2x1x2xf32=1,2,3,4 --input index=1 \
// RUN:   --expect 0=2x3x2xf32=0,0,1,2,0,0,0,0,3,4,0,0
// RUN: mtlc run %t.mtl1 --input 2x3x2xf32=0 --input 2x1x2xf32=1 --input index=1 %{work}
// append: dispatches 1, {{.*}} copied 0;
func.func @append(%cache: memref<2x3x2xf32>, %k: memref<2x1x2xf32>, %at: index) {
  %row = memref.subview %cache[0, %at, 0] [2, 1, 2] [1, 1, 1] : memref<2x3x2xf32> to memref<2x1x2xf32, strided<[6, 2, 1], offset: ?>>
  linalg.copy ins(%k : memref<2x1x2xf32>) outs(%row : memref<2x1x2xf32, strided<[6, 2, 1], offset: ?>>)
  return
}

// A memref is read and written by one kernel only if each thread has elements of its own.
// REDEFINE: %{function} = accumulate
// RUN: run-exactly %t.mtl1 --function accumulate --input 2x2xi32=1,2,3,4 --input 2x2xi32=10 --expect 0=2x2xi32=11,12,13,14
// RUN: mtlc run %t.mtl1 --input 2x2xi32=1 --input 2x2xi32=10 %{work}
// accumulate: dispatches 1, {{.*}} copied 0;
func.func @accumulate(%total: memref<?x?xi32>, %x: memref<?x?xi32>) {
  linalg.add ins(%total, %x : memref<?x?xi32>, memref<?x?xi32>) outs(%total : memref<?x?xi32>)
  return
}

// RUN: run-exactly %t.mtl1 --function turn --input 3x3xi32=1,2,3,4,5,6,7,8,9 --expect 3x3xi32=1,4,7,2,5,8,3,6,9
func.func @turn(%m: memref<3x3xi32>) {
  %other = memref.alloc() : memref<3x3xi32>
  linalg.transpose ins(%m : memref<3x3xi32>) outs(%other : memref<3x3xi32>) permutation = [1, 0]
  linalg.copy ins(%other : memref<3x3xi32>) outs(%m : memref<3x3xi32>)
  return
}

// The two fills are one tensor, which must not live in the first memref.
// RUN: run-exactly %t.mtl1 --function fills --input 2xi32=0 --input 2xi32=0 --expect 2xi32=7,5 --expect 2xi32=5
func.func @fills(%a: memref<2xi32>, %b: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %five = arith.constant 5 : i32
  %seven = arith.constant 7 : i32
  linalg.fill ins(%five : i32) outs(%a : memref<2xi32>)
  memref.store %seven, %a[%c0] : memref<2xi32>
  linalg.fill ins(%five : i32) outs(%b : memref<2xi32>)
  return
}

// The loop still reads its first value, so it copies that once. A row that is computed from another
// is stored apart first.
// REDEFINE: %{function} = rows
// RUN: run-exactly %t.mtl1 --function rows --input 3x2xi32=1,2,3,4,5,6 --expect 3x2xi32=1,2,4,6,9,12
// RUN: mtlc run %t.mtl1 --input 50x2xi32=1 %{work}
// rows: dispatches 98, waits 1, {{.*}} copied 400;
func.func @rows(%x: tensor<?x2xi32>) -> tensor<?x2xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?x2xi32>
  %sums = scf.for %i = %c1 to %n step %c1 iter_args(%t = %x) -> tensor<?x2xi32> {
    %before = arith.subi %i, %c1 : index
    %sum = tensor.extract_slice %t[%before, 0] [1, 2] [1, 1] : tensor<?x2xi32> to tensor<2xi32>
    %row = tensor.extract_slice %x[%i, 0] [1, 2] [1, 1] : tensor<?x2xi32> to tensor<2xi32>
    %next = arith.addi %sum, %row : tensor<2xi32>
    %u = tensor.insert_slice %next into %t[%i, 0] [1, 2] [1, 1] : tensor<2xi32> into tensor<?x2xi32>
    scf.yield %u : tensor<?x2xi32>
  }
  return %sums : tensor<?x2xi32>
}

// A product writes its rows straight into place, and a loop can grow a tensor.
// REDEFINE: %{function} = products
// RUN: run-exactly %t.mtl1 --function products --input 1x4xf32=1 --input 4x4xf32=2 --input index=2 \
// RUN:   --expect 3x4xf32=1,1,1,1,8,8,8,8,8,8,8,8
// RUN: mtlc run %t.mtl1 --input 1x4xf32=1 --input 4x4xf32=2 --input index=30 %{work}
// products: dispatches 30, waits 1, {{.*}} copied 16;
func.func @products(%x: tensor<1x4xf32>, %w: tensor<4x4xf32>, %n: index) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = tensor.cast %x : tensor<1x4xf32> to tensor<?x4xf32>
  %all = scf.for %i = %c0 to %n step %c1 iter_args(%t = %first) -> tensor<?x4xf32> {
    %zeros = tensor.empty() : tensor<1x4xf32>
    %y = linalg.matmul ins(%x, %w : tensor<1x4xf32>, tensor<4x4xf32>) outs(%zeros : tensor<1x4xf32>) -> tensor<1x4xf32>
    %u = tensor.concat dim(0) %t, %y : (tensor<?x4xf32>, tensor<1x4xf32>) -> tensor<?x4xf32>
    scf.yield %u : tensor<?x4xf32>
  }
  return %all : tensor<?x4xf32>
}

// The host reads a small argument without the device, and a number comes back with the arrays.
// REDEFINE: %{function} = place
// RUN: run-exactly %t.mtl1 --function place --input 4xi32=1,2,3,4 --input 1xi64=2 --expect 4xi32=1,2,10,4 --expect i32=10
// RUN: mtlc run %t.mtl1 --input 4xi32=1 --input 1xi64=2 %{work}
// place: dispatches {{[0-9]}}, waits 1, {{.*}} copied 0;
func.func @place(%x: tensor<4xi32>, %position: tensor<1xi64>) -> (tensor<4xi32>, i32) {
  %c0 = arith.constant 0 : index
  %number = tensor.extract %position[%c0] : tensor<1xi64>
  %i = arith.index_cast %number : i64 to index
  %zero = tensor.empty() : tensor<i32>
  %sums = linalg.reduce { arith.addi } ins(%x : tensor<4xi32>) outs(%zero : tensor<i32>) dimensions = [0]
  %sum = tensor.extract %sums[] : tensor<i32>
  %u = tensor.insert %sum into %x[%i] : tensor<4xi32>
  return %u, %sum : tensor<4xi32>, i32
}

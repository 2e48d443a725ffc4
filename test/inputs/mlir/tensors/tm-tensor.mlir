// torch-mlir's ops, in the form that it prints and in the generic one.

// RUN: mtlc compile %s -o %t.mtl1 --metallib never
// DEFINE: %{fails} = exits 1 mtlc run %t.mtl1 --function
// DEFINE: %{gives} = run-exactly %t.mtl1 --function

// RUN: %{gives} generic --input 4xi32=1,2,3,4 --input i32=10 --expect 4xi32=10,11,13,16 --expect i32=16
func.func @generic(%x: tensor<4xi32>, %start: tensor<i32>) -> (tensor<4xi32>, tensor<i32>) {
  %r:2 = "tm_tensor.scan"(%x, %x, %start) <{dimension = 0 : i64, inclusive = false, operandSegmentSizes = array<i32: 1, 2>}> ({
  ^bb0(%a: i32, %b: i32):
    %sum = "arith.addi"(%a, %b) : (i32, i32) -> i32
    "tm_tensor.yield"(%sum) : (i32) -> ()
  }) : (tensor<4xi32>, tensor<4xi32>, tensor<i32>) -> (tensor<4xi32>, tensor<i32>)
  return %r#0, %r#1 : tensor<4xi32>, tensor<i32>
}

// The key is computed, and the region itself puts NaN last. Equal keys keep their order.
// RUN: %{gives} by_size --input 6xf32=1,nan,-3,-1,3,2 --expect 6xf32=-3,3,2,1,-1,nan
!row = tensor<6xf32>
func.func @by_size(%x: !row) -> !row {
  %r = tm_tensor.sort dimension(0) // A comment.
      outs(%x : !row) {
  ^bb0(%a: f32, %b: f32):
    %left = math.absf %a : f32
    %right = math.absf %b : f32
    %more = arith.cmpf ogt, %left, %right : f32
    %nan = arith.cmpf uno, %right, %right : f32
    %first = arith.ori %more, %nan : i1
    tm_tensor.yield %first : i1
  } -> !row loc("model.py":3:4)
  return %r : !row
}

// This is `bincount`, as the torch-mlir in IREE prints it. The lines after such ops keep their numbers.
// RUN: %{gives} count --input 5x1xi64=2,0,2,2,0 --expect 3xi64=2,0,3
// RUN: %{fails} count --input 2x1xi64=0,3 --check 2>&1 | FileCheck %s --check-prefix=COUNT
// RUN: %{fails} count --input 2x1xi64=4294967297,0 2>&1 | FileCheck %s --check-prefix=COUNT
func.func @count(%bins: tensor<?x1xi64>) -> tensor<3xi64> {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i64
  %n = tensor.dim %bins, %c0 : tensor<?x1xi64>
  %unused = tensor.empty(%n) : tensor<?xi64>
  %zeros = tensor.empty() : tensor<3xi64>
  // COUNT: tm-tensor.mlir:[[@LINE+1]]:8: an index is out of bounds
  %r = tm_tensor.scatter <dimension_map = [0]> unique_indices(false)
      ins(%unused, %bins : tensor<?xi64>, tensor<?x1xi64>) outs(%zeros : tensor<3xi64>) {
  ^bb0(%new: i64, %old: i64):
    %more = arith.addi %old, %one : i64
    tm_tensor.yield %more : i64
  } -> tensor<3xi64>
  return %r : tensor<3xi64>
}

// The target is needed again, so the scatter changes a copy.
// RUN: %{gives} column --input 2x2xi32=1,2,3,4 --input 1xindex=1 --input 2xi32=8,9 \
// RUN:   --expect 2x2xi32=2,8,6,9 --expect 2x2xi32=2,4,6,8
// RUN: %{fails} column --input 2x2xi32=0 --input 1xindex=-1 --input 2xi32=0 2>&1 | FileCheck %s --check-prefix=COLUMN
func.func @column(%x: tensor<2x2xi32>, %at: tensor<1xindex>, %new: tensor<2xi32>) -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %twice = arith.addi %x, %x : tensor<2x2xi32>
  // COLUMN: tm-tensor.mlir:[[@LINE+1]]:8: an index is out of bounds
  %r = tensor.scatter %new into %twice[%at] scatter_dims([1]) unique : (tensor<2xi32>, tensor<2x2xi32>, tensor<1xindex>) -> tensor<2x2xi32>
  return %r, %twice : tensor<2x2xi32>, tensor<2x2xi32>
}

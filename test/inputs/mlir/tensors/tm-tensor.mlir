// torch-mlir's ops, in the form that it prints and in the generic one.

// RUN: mtlc compile %s -o %t.mtl1 --metallib never --emit ir=%t.ir.mlir
// RUN: mtlc compile %t.ir.mlir -o %t.again.mtl1 --metallib never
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

// A cache that is state is not copied.
// RUN: mtlc run %t.mtl1 --function cache --input 1x1xi32=7 --input 1x2xbf16=1,2 --expect 2xbf16=1,2 --statistics \
// RUN:   --then '--function cache --input 1x1xi32=900 --input 1x2xbf16=3,4 --expect 2xbf16=1,2' 2>&1 | FileCheck %s --check-prefix=CACHE
// CACHE-COUNT-2: cache: dispatches 2, {{.*}} copied 0;
ml_program.global private mutable @rows(dense<0.0> : tensor<1000x2xbf16>) : tensor<1000x2xbf16>
func.func @cache(%at: tensor<1x1xi32>, %new: tensor<1x2xbf16>) -> tensor<2xbf16> {
  %old = ml_program.global_load @rows : tensor<1000x2xbf16>
  %r = tensor.scatter %new into %old[%at] scatter_dims([0]) unique : (tensor<1x2xbf16>, tensor<1000x2xbf16>, tensor<1x1xi32>) -> tensor<1000x2xbf16>
  ml_program.global_store @rows = %r : tensor<1000x2xbf16>
  %row = tensor.extract_slice %r[7, 0] [1, 2] [1, 1] : tensor<1000x2xbf16> to tensor<2xbf16>
  return %row : tensor<2xbf16>
}

// Types that are stored in bytes, in a function that is called.
// RUN: %{gives} small --input 4xf8E4M3FN=2,-1,0.5,-1 --input 4xi4=7,1,-3,2 --expect 4xf8E4M3FN=-1,-1,0.5,2 --expect 4xi4=1,3,0,7
func.func private @sorted(%x: tensor<4xf8E4M3FN>, %y: tensor<4xi4>) -> (tensor<4xf8E4M3FN>, tensor<4xi4>) {
  %r:2 = tm_tensor.sort dimension(0) outs(%x, %y : tensor<4xf8E4M3FN>, tensor<4xi4>) {
  ^bb0(%a: f8E4M3FN, %b: f8E4M3FN, %c: i4, %d: i4):
    %first = arith.cmpf ole, %a, %b : f8E4M3FN
    tm_tensor.yield %first : i1
  } -> tensor<4xf8E4M3FN>, tensor<4xi4>
  return %r#0, %r#1 : tensor<4xf8E4M3FN>, tensor<4xi4>
}
func.func @small(%x: tensor<4xf8E4M3FN>, %y: tensor<4xi4>) -> (tensor<4xf8E4M3FN>, tensor<4xi4>) {
  %s:2 = call @sorted(%x, %y) : (tensor<4xf8E4M3FN>, tensor<4xi4>) -> (tensor<4xf8E4M3FN>, tensor<4xi4>)
  %none = tensor.empty() : tensor<i4>
  %r:2 = tm_tensor.scan dimension(0) inclusive(true) ins(%s#1 : tensor<4xi4>) outs(%y, %none : tensor<4xi4>, tensor<i4>) {
  ^bb0(%a: i4, %b: i4):
    %sum = arith.addi %a, %b : i4
    tm_tensor.yield %sum : i4
  } -> tensor<4xi4>, tensor<i4>
  return %s#0, %r#0 : tensor<4xf8E4M3FN>, tensor<4xi4>
}

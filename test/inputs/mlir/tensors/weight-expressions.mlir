// Expressions of constants are computed once, unless that would take more memory than the constants.
// RUN: mtlc compile %s -o %t.mtl1 --metallib=never
// RUN: mtlc inspect %t.mtl1 | FileCheck %s
// RUN: run-exactly %t.mtl1 --function product --input 2xf32=1,2 --repeat 2 --expect 2xf32=7,20 \
// RUN:   --then '--function again --input 2x2xf32=1 --expect 2x2xf32=8,11,16,23' \
// RUN:   --then '--function broadcast --input 3x2xf32=1 --expect 3x2xf32=5,10,5,10,5,10' \
// RUN:   --then '--function unpack --input 2xf32=1 --expect 2xf32=1.5,4.5' \
// RUN:   --then '--function table --input 2x2xf32=1 --expect 2x2xf32=2,3,3,5'
// RUN: mtlc run %t.mtl1 --function product --input 2xf32=1 --repeat 2 --statistics 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: product: dispatches {{[2-9]}}
// TWICE: product: dispatches 1, waits 1, bytes to the device 8,

// CHECK-LABEL: function product(
// CHECK: f32[2, 2] = result 0 of product.constants
func.func @product(%x: tensor<2xf32>) -> tensor<2xf32> {
  %square = func.call @square() : () -> tensor<2x2xf32>
  %row = tensor.extract_slice %square[0, 0] [1, 2] [1, 1] : tensor<2x2xf32> to tensor<2xf32>
  %y = arith.mulf %x, %row : tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: function again(
// CHECK: f32[2, 2] = result 0 of product.constants
func.func @again(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %square = func.call @square() : () -> tensor<2x2xf32>
  %y = arith.addf %x, %square : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

func.func private @square() -> tensor<2x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %zeros = tensor.empty() : tensor<2x2xf32>
  %square = linalg.matmul ins(%w, %w : tensor<2x2xf32>, tensor<2x2xf32>) outs(%zeros : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %square : tensor<2x2xf32>
}

// CHECK-LABEL: function broadcast(
// CHECK: b1: f32[2] = result 1 of product.constants
// CHECK-NOT: result
func.func @broadcast(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = arith.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %rows = arith.constant dense<1.0> : tensor<3x2xf32>
  %zeros = tensor.empty() : tensor<2xf32>
  %scale = linalg.square ins(%w : tensor<2xf32>) outs(%zeros : tensor<2xf32>) -> tensor<2xf32>
  %wide = linalg.broadcast ins(%scale : tensor<2xf32>) outs(%rows : tensor<3x2xf32>) dimensions = [0]
  %more = arith.addf %wide, %rows : tensor<3x2xf32>
  %y = arith.mulf %x, %more : tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: function unpack(
// CHECK-NOT: result
func.func @unpack(%x: tensor<2xf32>) -> tensor<2xf32> {
  %packed = arith.constant dense<[0x21, 0x43]> : tensor<2xi8>
  %mask = arith.constant dense<15> : tensor<2xi8>
  %scale = arith.constant dense<1.5> : tensor<2xf32>
  %low = arith.andi %packed, %mask : tensor<2xi8>
  %wide = arith.uitofp %low : tensor<2xi8> to tensor<2xf32>
  %w = arith.mulf %wide, %scale : tensor<2xf32>
  %y = arith.mulf %x, %w : tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: function table(
// CHECK: f32[2, 2] = result 2 of product.constants
func.func @table(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %t = tensor.generate {
  ^bb0(%i: index, %j: index):
    %sum = arith.addi %i, %j : index
    %whole = arith.index_cast %sum : index to i32
    %real = arith.sitofp %whole : i32 to f32
    %power = math.exp2 %real : f32
    %exact = math.round %power : f32
    tensor.yield %exact : f32
  } : tensor<2x2xf32>
  %y = arith.addf %x, %t : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// An assertion on constants fails every call of its own function, and of no other.
// RUN: exits 1 mtlc run %t.mtl1 --function reciprocal --input 2xf32=1 2>&1 | FileCheck %s --check-prefix=ZERO
// ZERO: function `reciprocal` stopped: assertion failed: weight-expressions.mlir:[[@LINE+8]]:7: a zero
// CHECK-LABEL: function reciprocal(
// CHECK: result 0 of reciprocal.constants
func.func @reciprocal(%x: tensor<2xf32>) -> tensor<2xf32> {
  %w = arith.constant dense<[2.0, 0.0]> : tensor<2xf32>
  %r = linalg.map ins(%w : tensor<2xf32>) outs(%w : tensor<2xf32>) (%in: f32, %out: f32) {
      %zero = arith.constant 0.0 : f32
      %is_usable = arith.cmpf one, %in, %zero : f32
      cf.assert %is_usable, "a zero"
      %inverse = arith.divf %in, %in : f32
      linalg.yield %inverse : f32
  }
  %y = arith.mulf %x, %r : tensor<2xf32>
  return %y : tensor<2xf32>
}

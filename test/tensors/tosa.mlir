// TOSA is refused with a command that converts it, and what that command writes runs.
// RUN: exits 1 mtlc compile %s -o %t.mtl1 2>&1 | FileCheck %s
// CHECK: error: mtlc does not read the `tosa` dialect
// CHECK: `mlir-opt --tosa-to-linalg-pipeline --tosa-to-arith --tosa-to-tensor --canonicalize`
// RUN: mlir-opt --tosa-to-linalg-pipeline --tosa-to-arith --tosa-to-tensor --canonicalize %s -o %t.mlir
// RUN: run-exactly %t.mlir --input 1x3x3x1xf32=1,2,3,4,5,6,7,8,9 --expect 2x1xf32=21,24

func.func @f(%image: tensor<1x3x3x1xf32>) -> tensor<2x1xf32> {
  %weights = "tosa.const"() {values = dense<[[[[1.0], [0.0]], [[0.0], [1.0]]]]> : tensor<1x2x2x1xf32>} : () -> tensor<1x2x2x1xf32>
  %bias = "tosa.const"() {values = dense<3.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %conv = tosa.conv2d %image, %weights, %bias, %zero, %zero
      {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x3x3x1xf32>, tensor<1x2x2x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x1xf32>
  %clamped = tosa.clamp %conv {min_val = 10.0 : f32, max_val = 12.0 : f32} : (tensor<1x2x2x1xf32>) -> tensor<1x2x2x1xf32>
  %shape = tosa.const_shape {values = dense<2> : tensor<2xindex>} : () -> !tosa.shape<2>
  %square = tosa.reshape %clamped, %shape : (tensor<1x2x2x1xf32>, !tosa.shape<2>) -> tensor<2x2xf32>
  %sums = tosa.reduce_sum %square {axis = 1 : i32} : (tensor<2x2xf32>) -> tensor<2x1xf32>
  return %sums : tensor<2x1xf32>
}

// RUN: mtlc-opt %s --mtlc-select-exports --mtlc-generalize --mtlc-legalize-elements | FileCheck %s

// CHECK-LABEL: @host_scalar(
// CHECK-NOT:     tensor<4xf64>
// CHECK:         %[[ROOT:.*]] = math.sqrt %arg0 : f64
// CHECK:         %[[NARROW:.*]] = arith.truncf %[[ROOT]] : f64 to f32
// CHECK-NOT:     f64
// CHECK:         linalg.yield %[[NARROW]]
func.func @host_scalar(%x: f64) -> tensor<4xf32> {
  %all = tensor.splat %x : tensor<4xf64>
  %roots = math.sqrt %all : tensor<4xf64>
  %narrow = arith.truncf %roots : tensor<4xf64> to tensor<4xf32>
  return %narrow : tensor<4xf32>
}

// CHECK-LABEL: @bytes(%arg0: tensor<4xi8>) -> tensor<4xi8>
// CHECK:         arith.trunci %{{.*}} : i8 to i4
// CHECK-NOT:     f8E5M2
func.func @bytes(%a: tensor<4xi4>) -> tensor<4xf8E5M2> {
  %b = arith.sitofp %a : tensor<4xi4> to tensor<4xf8E5M2>
  return %b : tensor<4xf8E5M2>
}

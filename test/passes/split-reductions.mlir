// RUN: mtlc-opt %s --mtlc-generalize --mtlc-split-reductions | FileCheck %s

// 16 parts of 6248 terms leave 35 over for the second stage.
// CHECK-LABEL: @long(
// CHECK: ins(%{{.*}} : tensor<6248xf32>) outs(%{{.*}} : tensor<16xf32>) attrs = {mtlc.partial}
// CHECK: ins(%{{.*}} : tensor<51xf32>) outs(%{{.*}} : tensor<f32>)
func.func @long(%x: tensor<100003xf32>, %init: tensor<f32>) -> tensor<f32> attributes {mtlc.host} {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<100003xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// CHECK-LABEL: @many_results(
// CHECK-NOT: mtlc.partial
func.func @many_results(%x: tensor<512x100003xf32>, %init: tensor<512xf32>) -> tensor<512xf32>
    attributes {mtlc.host} {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<512x100003xf32>) outs(%init : tensor<512xf32>) dimensions = [1]
  return %r : tensor<512xf32>
}

// CHECK-LABEL: @no_fold(
// CHECK-NOT: mtlc.partial
func.func @no_fold(%x: tensor<100003xf32>, %init: tensor<f32>) -> tensor<f32> attributes {mtlc.host} {
  %r = linalg.reduce ins(%x : tensor<100003xf32>) outs(%init : tensor<f32>) dimensions = [0]
      (%term: f32, %total: f32) {
    %next = arith.subf %term, %total : f32
    linalg.yield %next : f32
  }
  return %r : tensor<f32>
}

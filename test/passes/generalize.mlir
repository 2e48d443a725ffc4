// RUN: mtlc-opt %s --mtlc-generalize | FileCheck %s --implicit-check-not=linalg.matmul --implicit-check-not=tensor.pad --implicit-check-not=linalg.softmax

// CHECK-LABEL: @named(
// CHECK: linalg.generic {{.*}} iterator_types = ["parallel", "parallel", "reduction"]
// CHECK: arith.mulf
func.func @named(%a: tensor<4x8xf32>, %b: tensor<8x?xf32>, %c: tensor<4x?xf32>) -> tensor<4x?xf32>
    attributes {mtlc.host} {
  %r = linalg.matmul ins(%a, %b : tensor<4x8xf32>, tensor<8x?xf32>) outs(%c : tensor<4x?xf32>) -> tensor<4x?xf32>
  return %r : tensor<4x?xf32>
}

// CHECK-LABEL: @pad(
// CHECK-SAME: %[[X:[^:]*]]:
// CHECK: %[[AT:.*]] = arith.subi
// CHECK: %[[INSIDE:.*]] = arith.cmpi ult, %[[AT]]
// CHECK: scf.if %[[INSIDE]]
// CHECK-NEXT: tensor.extract %[[X]][%[[AT]]]
func.func @pad(%x: tensor<5xf32>, %fill: f32) -> tensor<8xf32> attributes {mtlc.host} {
  %r = tensor.pad %x low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %fill : f32
  } : tensor<5xf32> to tensor<8xf32>
  return %r : tensor<8xf32>
}

// Half-precision softmax works in f32.
// CHECK-LABEL: @softmax(
// CHECK: arith.maxnumf {{.*}} : f32
// CHECK: math.exp {{.*}} : f32
// CHECK: arith.addf {{.*}} : f32
// CHECK: arith.truncf
func.func @softmax(%x: tensor<2x9xf16>) -> tensor<2x9xf16> attributes {mtlc.host} {
  %r = linalg.softmax dimension(1) ins(%x : tensor<2x9xf16>) outs(%x : tensor<2x9xf16>) -> tensor<2x9xf16>
  return %r : tensor<2x9xf16>
}

// The position of a maximum goes when nothing uses it.
// CHECK-LABEL: @dead_result(
// CHECK-NOT: arith.select
// CHECK: linalg.yield %{{[^,]*}} : f32
func.func @dead_result(%x: tensor<9xf32>, %low: tensor<f32>, %at: tensor<index>) -> tensor<f32>
    attributes {mtlc.host} {
  %r:2 = linalg.generic {iterator_types = ["reduction"],
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> ()>]}
      ins(%x : tensor<9xf32>) outs(%low, %at : tensor<f32>, tensor<index>) {
  ^bb0(%in: f32, %best: f32, %where: index):
    %i = linalg.index 0 : index
    %better = arith.cmpf ogt, %in, %best : f32
    %position = arith.select %better, %i, %where : index
    %most = arith.maximumf %in, %best : f32
    linalg.yield %most, %position : f32, index
  } -> (tensor<f32>, tensor<index>)
  return %r#0 : tensor<f32>
}

// RUN: mtlc-opt %s --mtlc-select-exports --mtlc-generalize --mtlc-resolve-sizes --mtlc-fit-operands | FileCheck %s

// Five tensors of rank 6 have 30 dynamic sizes. The four inputs are joined in one flat tensor.
// CHECK:         linalg.generic {{.*}} outs(%{{.*}} : tensor<?xf32>) attrs = {mtlc.store}
// CHECK-COUNT-4: linalg.generic {{.*}} attrs = {mtlc.inline}
// CHECK:         linalg.generic
// CHECK:           math.fma
!T = tensor<?x?x?x?x?x?xf32>
func.func @f(%a: !T, %b: !T, %c: !T, %d: !T) -> !T {
  %r = linalg.map ins(%a, %b, %c, %d : !T, !T, !T, !T) outs(%a : !T)
      (%w: f32, %x: f32, %y: f32, %z: f32, %out: f32) {
    %sum = arith.addf %y, %z : f32
    %v = math.fma %w, %x, %sum : f32
    linalg.yield %v : f32
  }
  return %r : !T
}

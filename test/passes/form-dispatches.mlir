// RUN: mtlc-opt %s --mtlc-generalize --mtlc-resolve-sizes --mtlc-form-dispatches | FileCheck %s

!m = tensor<16x16xf32>

// The zeros and the activation join the product, and both layers share one kernel.
// CHECK: func.func @layers_dispatch_0({{.*}}) -> tensor<16x16xf32>
// CHECK-SAME: mtlc.kernel = "layers_dispatch_0", mtlc.owner = "layers"
// CHECK: "reduction"
// CHECK: math.tanh
// CHECK-NOT: @layers_dispatch_1
// CHECK: func.func @layers(
// CHECK-NOT: linalg
// CHECK-COUNT-2: call @layers_dispatch_0(
// CHECK-NEXT: return
func.func @layers(%x: !m, %w: !m, %v: !m) -> !m attributes {mtlc.host} {
  %zeros = arith.constant dense<0.0> : !m
  %0 = linalg.matmul ins(%x, %w : !m, !m) outs(%zeros : !m) -> !m
  %1 = math.tanh %0 : !m
  %2 = linalg.matmul ins(%1, %v : !m, !m) outs(%zeros : !m) -> !m
  %3 = math.tanh %2 : !m
  return %3 : !m
}

// A product would compute a costly operand many times, so that is stored.
// CHECK-LABEL: func.func @costly_dispatch_0(
// CHECK: math.exp
// CHECK-LABEL: func.func @costly_dispatch_1(
// CHECK-NOT: math.exp
// CHECK: arith.negf
// CHECK-LABEL: func.func @costly(
func.func @costly(%x: !m, %w: !m, %c: !m) -> !m attributes {mtlc.host} {
  %0 = math.exp %x : !m
  %1 = arith.negf %w : !m
  %2 = linalg.matmul ins(%0, %1 : !m, !m) outs(%c : !m) -> !m
  return %2 : !m
}

// CHECK-LABEL: func.func @softmax_dispatch_0(
// CHECK-SAME: mtlc.per_term = array<i32: 1>
// CHECK-NOT: @softmax_dispatch_1
func.func @softmax(%x: !m) -> !m attributes {mtlc.host} {
  %r = linalg.softmax dimension(1) ins(%x : !m) outs(%x : !m) -> !m
  return %r : !m
}

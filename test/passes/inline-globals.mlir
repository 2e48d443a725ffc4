// RUN: mtlc-opt %s --mtlc-inline-globals | FileCheck %s --implicit-check-not=ml_program

ml_program.global private mutable @unused(dense<0> : tensor<i64>) : tensor<i64>
ml_program.global private mutable @bias(dense<[1, 2]> : tensor<2xi32>) : tensor<2xi32>

// CHECK:      %[[BIAS:.*]] = arith.constant dense<[1, 2]> : tensor<2xi32>
// CHECK-NEXT: return %[[BIAS]]
func.func @f() -> tensor<2xi32> {
  %bias = ml_program.global_load @bias : tensor<2xi32>
  return %bias : tensor<2xi32>
}

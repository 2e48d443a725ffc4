// RUN: mtlc-opt %s --mtlc-demote-f64=demote-f64 | FileCheck %s --implicit-check-not=f64
// RUN: mtlc-opt %s --mtlc-demote-f64 | FileCheck %s --check-prefix=KEPT
// KEPT: @f(%arg0: memref<4xvector<2xf64>>, %arg1: f32) -> f64

// The constants are subtracted before they are narrowed.
// CHECK:      @f(%arg0: memref<4xvector<2xf32>>, %arg1: f32) -> f32
// CHECK-NEXT:   %[[ONE:.*]] = arith.constant 1.0{{.*}} : f32
// CHECK-NEXT:   arith.addf %arg1, %[[ONE]] : f32
func.func @f(%buffer: memref<4xvector<2xf64>>, %x: f32) -> f64 {
  %odd = arith.constant 1099511627777.0 : f64
  %even = arith.constant 1099511627776.0 : f64
  %one = arith.subf %odd, %even : f64
  %wide = arith.extf %x : f32 to f64
  %sum = arith.addf %wide, %one : f64
  return %sum : f64
}

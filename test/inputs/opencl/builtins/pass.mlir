// RUN: split-file %s %t
// RUN: mtlc-opt --mtlc-expand-builtins %t/constants.mlir | FileCheck %t/constants.mlir
// RUN: mtlc-opt --mtlc-expand-builtins %t/fast.mlir | FileCheck %t/fast.mlir --check-prefix STRICT
// RUN: mtlc-opt --mtlc-expand-builtins=math=fast %t/fast.mlir | FileCheck %t/fast.mlir
// RUN: mtlc-opt --mtlc-expand-builtins --split-input-file --verify-diagnostics %t/errors.mlir

//--- constants.mlir
// CHECK-NOT: private
// CHECK: %[[LANES:.*]]:4 = vector.to_elements
// CHECK-NOT: arith.select
// CHECK: vector.from_elements %[[LANES]]#3, %[[LANES]]#1
func.func private @shuffle(vector<4xf32>, vector<2xi32>) -> vector<2xf32>
    attributes {mtlc.builtin = "shuffle", mtlc.unsigned = array<i1: false, true>}
func.func @constant_mask(%x: vector<4xf32>) -> vector<2xf32> {
  %mask = arith.constant dense<[3, 5]> : vector<2xi32>
  %y = call @shuffle(%x, %mask) : (vector<4xf32>, vector<2xi32>) -> vector<2xf32>
  return %y : vector<2xf32>
}

//--- fast.mlir
// CHECK: math.exp %
// STRICT: func.func @f
// STRICT-NOT: math.exp
func.func private @exp(f32) -> f32 attributes {mtlc.builtin = "exp"}
func.func @f(%x: f32) -> f32 {
  %y = call @exp(%x) : (f32) -> f32
  return %y : f32
}

//--- errors.mlir
func.func private @callee(f32) -> f32 attributes {mtlc.builtin = "sinc"}
func.func @unknown(%x: f32) {
  // expected-error @+1 {{there is no built-in function `sinc` of type `(f32) -> f32`}}
  call @callee(%x) : (f32) -> f32
  return
}

// -----

func.func private @callee(i32, i64) -> i32 attributes {mtlc.builtin = "max"}
func.func @no_overload(%x: i32, %y: i64) {
  // expected-error @+1 {{there is no built-in function `max` of type `(i32, i64) -> i32`}}
  call @callee(%x, %y) : (i32, i64) -> i32
  return
}

// -----

func.func private @callee(f64) -> f64 attributes {mtlc.builtin = "sqrt"}
func.func @double(%x: f64) {
  // expected-error @+1 {{this call of `sqrt` needs `double`, which Metal lacks}}
  call @callee(%x) : (f64) -> f64
  return
}

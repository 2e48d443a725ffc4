// RUN: mtlc-opt %s --mtlc-check-kernels --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @poison(
// CHECK-NEXT:  %[[ZERO:.*]] = arith.constant 0.000000e+00 : f32
// CHECK-NEXT:  memref.store %[[ZERO]]
func.func @poison(%out: memref<f32>)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 1024, 1, 1>} {
  %poison = ub.poison : f32
  memref.store %poison, %out[] : memref<f32>
  return
}

// -----

// CHECK-LABEL: @rounded_constant(
// CHECK-NEXT:  arith.constant 5.000000e-01 : f32
// CHECK-NEXT:  memref.store
func.func @rounded_constant(%out: memref<f32>)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 1, 1, 1>} {
  %wide = arith.constant 0.5 : f64
  %narrow = arith.truncf %wide : f64 to f32
  memref.store %narrow, %out[] : memref<f32>
  return
}

// -----

// CHECK-LABEL: @at_the_limits(
func.func @at_the_limits(%a: memref<2147483647xi8>, %b: memref<2xi8, strided<[2147483645], offset: 1>>)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 1, 1, 1>} {
  %least = arith.constant -2147483648 : index
  %most = arith.constant 2147483647 : index
  return
}

// -----

// expected-error @below {{spans more than 2147483647 elements}}
func.func @one_further(%b: memref<2xi8, strided<[2147483645], offset: 2>>)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 1, 1, 1>} {
  return
}

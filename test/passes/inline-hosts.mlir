// RUN: mtlc-opt %s --mtlc-outline-launches --mtlc-inline-hosts --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

func.func private @square(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.mulf %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
// CHECK-LABEL: @fourth_power(
// CHECK-SAME:    %[[X:.*]]: tensor<4xf32>)
// CHECK-NEXT:    %[[Y:.*]] = arith.mulf %[[X]], %[[X]]
// CHECK-NEXT:    %[[Z:.*]] = arith.mulf %[[Y]], %[[Y]]
// CHECK-NEXT:    return %[[Z]]
func.func @fourth_power(%x: tensor<4xf32>) -> tensor<4xf32> attributes {mtlc.host} {
  %y = call @square(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %z = call @square(%y) : (tensor<4xf32>) -> tensor<4xf32>
  return %z : tensor<4xf32>
}

// -----

// A function that only launches kernels may call a library, and is then no host function.
// CHECK-LABEL: func.func @main(%{{.*}}: index) {
// CHECK:         func.call @main_kernel()
func.func private @print()
func.func @main(%n: index) attributes {mtlc.host} {
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {
    gpu.terminator
  }
  // expected-warning @below {{`main` gets no launch plan: `print` is called but has no body}}
  call @print() : () -> ()
  return
}

// -----

func.func @endless(%x: tensor<4xf32>) -> tensor<4xf32> attributes {mtlc.host} {
  // expected-error @below {{this call to `endless` is recursive}}
  %y = call @endless(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// RUN: rm -rf %t && split-file %s %t && cd %t

// RUN: mtlc-opt control.mlir --mtlc-lower-tosa | FileCheck %s --check-prefix=PASS --implicit-check-not=tosa.
// PASS: scf.while
// PASS: linalg.generic
// PASS: scf.if

// Doubles three times, and negates if the count is above two.
// RUN: run-exactly control.mlir --input 2xf32=1,2 --input 1xi32=3 --expect 2xf32=-8,-16
// RUN: run-exactly control.mlir --input 2xf32=1,2 --input 1xi32=1 --expect 2xf32=2,4

// A quantized type stands for its storage. The bytes 200 and 3 are halved, less a zero point of 128.
// RUN: run-exactly quantized.mlir --input 2xi8=-56,3 --expect 2xi8=36,-62

// RUN: exits 1 mtlc compile custom.mlir -o out.mtl1 2>&1 | FileCheck %s --check-prefix=CUSTOM
// CUSTOM: custom.mlir:2:8: error: {{.*}}tosa.custom

// A variable keeps its value between calls.
// RUN: run-exactly state.mlir --input 2xf32=1,2 --repeat 3 --expect 2xf32=12,14

//--- control.mlir
func.func @f(%x: tensor<2xf32>, %count: tensor<1xi32>) -> tensor<2xf32> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %one = "tosa.const"() {values = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %two = "tosa.const"() {values = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %loop:2 = "tosa.while_loop"(%zero, %x) ({
  ^bb0(%i: tensor<1xi32>, %y: tensor<2xf32>):
    %more = tosa.greater %count, %i : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
    tosa.yield %more : tensor<1xi1>
  }, {
  ^bb0(%i: tensor<1xi32>, %y: tensor<2xf32>):
    %next = tosa.add %i, %one : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
    %twice = tosa.add %y, %y : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    tosa.yield %next, %twice : tensor<1xi32>, tensor<2xf32>
  }) : (tensor<1xi32>, tensor<2xf32>) -> (tensor<1xi32>, tensor<2xf32>)
  %many = tosa.greater %count, %two : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
  %r = "tosa.cond_if"(%many, %loop#1) ({
  ^bb0(%y: tensor<2xf32>):
    %point = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %negated = tosa.negate %y, %point, %point : (tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
    tosa.yield %negated : tensor<2xf32>
  }, {
  ^bb0(%y: tensor<2xf32>):
    tosa.yield %y : tensor<2xf32>
  }) : (tensor<1xi1>, tensor<2xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

//--- quantized.mlir
!in = tensor<2x!quant.uniform<u8:f32, 0.5:128>>
!out = tensor<2x!quant.uniform<i8:f32, 1.0>>
func.func @f(%x: !in) -> !out {
  %scale = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<31> : tensor<1xi8>} : () -> tensor<1xi8>
  %from = "tosa.const"() {values = dense<-128> : tensor<1xi8>} : () -> tensor<1xi8>
  %to = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %y = tosa.rescale %x, %scale, %shift, %from, %to {scale32 = true, rounding_mode = SINGLE_ROUND,
      per_channel = false, input_unsigned = true, output_unsigned = false}
      : (!in, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> !out
  return %y : !out
}

//--- custom.mlir
func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = tosa.custom %x {operator_name = "mine", domain_name = "me", implementation_attrs = ""} : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

//--- state.mlir
tosa.variable @total = dense<10.0> : tensor<2xf32>
func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = tosa.variable_read @total : tensor<2xf32>
  %sum = tosa.add %x, %y : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  tosa.variable_write @total, %sum : tensor<2xf32>
  return %y : tensor<2xf32>
}

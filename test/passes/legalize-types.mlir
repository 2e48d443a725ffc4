// RUN: mtlc-opt %s --mtlc-legalize-types --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @narrow(
// CHECK-SAME:  %[[A:.*]]: i8, %[[B:.*]]: i8)
// CHECK-NEXT:  %[[X:.*]] = arith.extsi %[[A]] : i8 to i32
// CHECK-NEXT:  %[[Y:.*]] = arith.extsi %[[B]] : i8 to i32
// CHECK-NEXT:  %[[Q:.*]] = arith.divsi %[[X]], %[[Y]] : i32
// CHECK-NEXT:  arith.trunci %[[Q]] : i32 to i8
func.func @narrow(%a: i8, %b: i8) -> i8 attributes {mtlc.kernel = "narrow"} {
  %q = arith.divsi %a, %b : i8
  return %q : i8
}

// CHECK-LABEL: @overflow_flags_go(
// CHECK:       arith.extui %{{.*}} : i40 to i64
// CHECK:       arith.muli %{{[0-9]+}}, %{{[0-9]+}} : i64
func.func @overflow_flags_go(%a: i40) -> i40 attributes {mtlc.kernel = "overflow_flags_go"} {
  %square = arith.muli %a, %a overflow<nsw> : i40
  return %square : i40
}

// CHECK-LABEL: @booleans(
// CHECK-NEXT:  arith.xori %{{.*}} : i1
// CHECK:       arith.cmpi slt, %{{.*}} : i32
func.func @booleans(%a: i1, %b: i1) -> i1 attributes {mtlc.kernel = "booleans"} {
  %differ = arith.xori %a, %b : i1
  %less = arith.cmpi slt, %a, %differ : i1
  return %less : i1
}

// CHECK-LABEL: @counter(
// CHECK:       scf.for unsigned %[[I:[a-z0-9]*]] = {{.*}} : i32 {
// CHECK-NEXT:  %[[NARROW:.*]] = arith.trunci %[[I]] : i32 to i8
// CHECK-NEXT:  scf.yield %[[NARROW]]
func.func @counter(%from: i8, %to: i8, %step: i8) -> i8 attributes {mtlc.kernel = "counter"} {
  %last = scf.for unsigned %i = %from to %to step %step iter_args(%seen = %from) -> i8 : i8 {
    scf.yield %i : i8
  }
  return %last : i8
}

// CHECK-LABEL: @bfloat(
// CHECK:       arith.addf %{{.*}} : f32
// CHECK:       arith.constant 32767 : i32
// CHECK:       arith.bitcast %{{.*}} : i16 to bf16
func.func @bfloat(%a: bf16, %b: bf16) -> bf16 attributes {mtlc.kernel = "bfloat"} {
  %sum = arith.addf %a, %b : bf16
  return %sum : bf16
}

// CHECK-LABEL: @double_constant(
// CHECK-NEXT:  arith.constant 1.000000e-01 : f32
// CHECK-NEXT:  arith.constant 0.099999994 : f32
// CHECK-NEXT:  arith.constant 1.000370e-01 : f16
// CHECK-NEXT:  return
func.func @double_constant() -> (f32, f32, f16) attributes {mtlc.kernel = "double_constant"} {
  %tenth = arith.constant 0.1 : f64
  %nearest = arith.truncf %tenth : f64 to f32
  %down = arith.truncf %tenth downward : f64 to f32
  %up = arith.truncf %tenth upward : f64 to f16
  return %nearest, %down, %up : f32, f32, f16
}

// -----

func.func @double(%x: f32) -> f32 attributes {mtlc.kernel = "double"} {
  %two = arith.constant 2.0 : f64
  // expected-error @+1 {{`arith.extf` uses f64, and Metal has no 64-bit floating point}}
  %wide = arith.extf %x : f32 to f64
  %product = arith.mulf %wide, %two : f64
  %y = arith.truncf %product : f64 to f32
  return %y : f32
}

// -----

func.func @eight_bit_float(%x: f32) -> f8E5M2 attributes {mtlc.kernel = "eight_bit_float"} {
  // expected-error @+1 {{`arith.truncf` uses f8E5M2, and Metal has no such type}}
  %y = arith.truncf %x : f32 to f8E5M2
  return %y : f8E5M2
}

// -----

func.func @wide_integer(%x: i64) -> i65 attributes {mtlc.kernel = "wide_integer"} {
  // expected-error @+1 {{`arith.extui` uses i65, and Metal has no such type}}
  %y = arith.extui %x : i64 to i65
  return %y : i65
}

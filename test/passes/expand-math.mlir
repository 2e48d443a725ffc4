// RUN: mtlc-opt %s --mtlc-expand-math | FileCheck %s --check-prefixes=CHECK,STRICT
// RUN: mtlc-opt %s --mtlc-expand-math=math=fast | FileCheck %s --check-prefixes=CHECK,FAST

// CHECK-LABEL: @relu(
// CHECK-SAME:  %[[X:.*]]: f32)
// CHECK-NEXT:  %[[ZERO:.*]] = arith.constant 0.0
// STRICT-NEXT: %[[LOW:.*]] = arith.cmpf ole, %[[X]], %[[ZERO]]
// STRICT-NEXT: %[[Y:.*]] = arith.select %[[LOW]], %[[ZERO]], %[[X]]
// FAST-NEXT:   %[[Y:.*]] = arith.maxnumf %[[X]], %[[ZERO]]
// CHECK-NEXT:  return %[[Y]]
func.func @relu(%x: f32) -> f32 attributes {mtlc.kernel = "relu"} {
  %zero = arith.constant 0.0 : f32
  %y = arith.maximumf %x, %zero : f32
  return %y : f32
}

// CHECK-LABEL: @flags_waive_nan_and_signed_zero(
// CHECK-NEXT:  arith.minnumf
// STRICT:      arith.cmpf uno
// FAST-NOT:    arith.cmpf
func.func @flags_waive_nan_and_signed_zero(%x: f32, %y: f32) -> (f32, f32)
    attributes {mtlc.kernel = "flags_waive_nan_and_signed_zero"} {
  %both = arith.minimumf %x, %y fastmath<nnan,nsz> : f32
  %one = arith.minimumf %x, %y fastmath<nsz> : f32
  return %both, %one : f32, f32
}

// No branch, no division, one exponential.
// CHECK-LABEL:     @erf(
// STRICT-COUNT-11: math.fma
// FAST-COUNT-4:    math.fma
// CHECK-NOT:       {{math.fma|arith.divf|scf\.}}
// CHECK:           math.exp2
// CHECK-NOT:       {{math\.(fma|e)|arith.divf|scf\.}}
// CHECK:           return
func.func @erf(%x: f32) -> f32 attributes {mtlc.kernel = "erf"} {
  %y = math.erf %x : f32
  return %y : f32
}

// CHECK-LABEL: @half_function(
// CHECK-NEXT:  arith.extf %{{.*}} : f16 to f32
// CHECK-NEXT:  math.exp %{{.*}} : f32
// CHECK-NEXT:  arith.truncf %{{.*}} : f32 to f16
func.func @half_function(%x: f16) -> f16 attributes {mtlc.kernel = "half_function"} {
  %y = math.exp %x : f16
  return %y : f16
}

// CHECK-LABEL:   @cube(
// CHECK-NEXT:    arith.constant
// CHECK-COUNT-2: arith.mulf
// CHECK-NEXT:    return
func.func @cube(%x: f32) -> f32 attributes {mtlc.kernel = "cube"} {
  %three = arith.constant 3.0 : f32
  %y = math.powf %x, %three : f32
  return %y : f32
}

// The only division is the source's own, so none can be undefined where the source's was not.
// CHECK-LABEL: @ceiling(
// CHECK-SAME:  %[[A:.*]]: i32, %[[B:.*]]: i32)
// CHECK-NEXT:  arith.divsi %[[A]], %[[B]]
// CHECK-NOT:   {{div|rem}}
// CHECK:       return
func.func @ceiling(%a: i32, %b: i32) -> i32 attributes {mtlc.kernel = "ceiling"} {
  %q = arith.ceildivsi %a, %b : i32
  return %q : i32
}

// CHECK-LABEL: @primitives_stay(
// CHECK-NEXT:  math.exp %{{.*}} : f32
// CHECK-NEXT:  math.fma %{{.*}} : vector<4xf32>
// CHECK-NEXT:  return
func.func @primitives_stay(%x: f32, %v: vector<4xf32>) -> (f32, vector<4xf32>)
    attributes {mtlc.kernel = "primitives_stay"} {
  %y = math.exp %x : f32
  %w = math.fma %v, %v, %v : vector<4xf32>
  return %y, %w : f32, vector<4xf32>
}

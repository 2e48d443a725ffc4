// RUN: mtlc-opt %s --mtlc-scalarize-vectors --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=vector.

// CHECK-LABEL: @arranging_costs_nothing(
// CHECK-SAME:  %[[A:.*]]: f32, %[[B:.*]]: f32)
// CHECK-NEXT:  %[[SUM:.*]] = arith.addf %[[B]], %[[A]] fastmath<nnan> : f32
// CHECK-NEXT:  return %[[SUM]]
func.func @arranging_costs_nothing(%a: f32, %b: f32) -> f32
    attributes {mtlc.kernel = "arranging_costs_nothing"} {
  %row = vector.from_elements %a, %b : vector<2xf32>
  %rows = vector.broadcast %row : vector<2xf32> to vector<2x2xf32>
  %columns = vector.transpose %rows, [1, 0] : vector<2x2xf32> to vector<2x2xf32>
  %sums = arith.addf %rows, %columns fastmath<nnan> : vector<2x2xf32>
  %sum = vector.extract %sums[0, 1] : f32 from vector<2x2xf32>
  return %sum : f32
}

// CHECK-LABEL: @loop(
// CHECK:       %[[R:.*]]:3 = scf.for {{.*}} -> (f32, f32, index) {
// CHECK:       scf.yield %{{.*}} : f32, f32, index
// CHECK-NEXT:  } {mtlc.unroll}
// CHECK-NEXT:  %[[SUM:.*]] = arith.addf %[[R]]#0, %[[R]]#1
// CHECK-NEXT:  return %[[SUM]], %[[R]]#2
func.func @loop(%n: index, %x: f32) -> (f32, index) attributes {mtlc.kernel = "loop"} {
  %start = vector.broadcast %x : f32 to vector<2xf32>
  %r:2 = scf.for %i = %n to %n step %n iter_args(%v = %start, %last = %n) -> (vector<2xf32>, index) {
    %next = vector.fma %v, %v, %v : vector<2xf32>
    scf.yield %next, %i : vector<2xf32>, index
  } {mtlc.unroll}
  %sum = vector.reduction <add>, %r#0 : vector<2xf32> into f32
  return %sum, %r#1 : f32, index
}

// CHECK-LABEL: @only_doubtful_lanes_are_guarded(
// CHECK-SAME:  %[[FIXED:.*]]: memref<3xf32>, %[[OPEN:.*]]: memref<?xf32>,
// CHECK-NOT:   scf.if
// CHECK:       memref.load %[[FIXED]]
// CHECK-NOT:   memref.load
// CHECK:       %[[SIZE:.*]] = memref.dim %[[OPEN]]
// CHECK:       %[[FIRST:.*]] = arith.cmpi ult, %{{.*}}, %[[SIZE]]
// CHECK:       %[[SECOND:.*]] = arith.cmpi ult, %{{.*}}, %[[SIZE]]
// CHECK:       scf.if %[[FIRST]] {
// CHECK-NEXT:  memref.store
// CHECK:       scf.if %[[SECOND]] {
// CHECK-NEXT:  memref.store %arg2
func.func @only_doubtful_lanes_are_guarded(%fixed: memref<3xf32>, %open: memref<?xf32>, %pad: f32)
    attributes {mtlc.kernel = "only_doubtful_lanes_are_guarded"} {
  %two = arith.constant 2 : index
  %v = vector.transfer_read %fixed[%two], %pad : memref<3xf32>, vector<2xf32>
  vector.transfer_write %v, %open[%two] : vector<2xf32>, memref<?xf32>
  return
}

// CHECK-LABEL: @memref_of_vectors(
// CHECK-NEXT:  %[[IN:.*]] = memref.load
// CHECK-NEXT:  %[[LANES:.*]]:2 = vector.to_elements %[[IN]]
// CHECK-NEXT:  %[[OUT:.*]] = vector.from_elements %[[LANES]]#1, %[[LANES]]#0
// CHECK-NEXT:  memref.store %[[OUT]]
func.func @memref_of_vectors(%pairs: memref<8xvector<2xi8>>, %i: index)
    attributes {mtlc.kernel = "memref_of_vectors"} {
  %pair = vector.load %pairs[%i] : memref<8xvector<2xi8>>, vector<2xi8>
  %swapped = vector.shuffle %pair, %pair [1, 0] : vector<2xi8>, vector<2xi8>
  memref.store %swapped, %pairs[%i] : memref<8xvector<2xi8>>
  return
}

// CHECK-LABEL: @generated(
// CHECK-NEXT:  vector.broadcast
func.func @generated(%x: f32) attributes {mtlc.kernel = "generated", mtlc.schedule = {name = "map"}} {
  %v = vector.broadcast %x : f32 to vector<4xf32>
  return
}

// -----

func.func @scalable(%x: f32) attributes {mtlc.kernel = "scalable"} {
  // expected-error @+1 {{`vector.broadcast` uses the scalable vector `vector<[4]xf32>`, and Metal has none}}
  %v = vector.broadcast %x : f32 to vector<[4]xf32>
  return
}

// -----

func.func @print(%x: f32) attributes {mtlc.kernel = "print"} {
  // expected-error @+1 {{mtlc does not support `vector.print`}}
  vector.print %x : f32
  return
}

// -----

// expected-error @+1 {{a kernel cannot take a `vector<2xf32>` by value; pass its elements as scalars}}
func.func @argument(%v: vector<2xf32>) attributes {mtlc.kernel = "argument"} {
  return
}

// -----

func.func @huge(%x: f32) attributes {mtlc.kernel = "huge"} {
  // expected-error @+1 {{`vector<4294967296x4294967296xf32>`, which has over 65536 elements}}
  %v = vector.broadcast %x : f32 to vector<4294967296x4294967296xf32>
  return
}

// -----

func.func @double(%buffer: memref<4xf64>, %i: index) attributes {mtlc.kernel = "double"} {
  // expected-error @+1 {{`vector.load` uses f64, and Metal has no 64-bit floating point}}
  %v = vector.load %buffer[%i] : memref<4xf64>, vector<2xf64>
  return
}

// -----

func.func @kind(%x: f32) attributes {mtlc.kernel = "kind"} {
  %v = vector.broadcast %x : f32 to vector<2xf32>
  // expected-error @+1 {{`vector.multi_reduction` of kind `xor` is not defined on f32}}
  %r = vector.multi_reduction <xor>, %v, %x [0] : vector<2xf32> to f32
  return
}

// -----

func.func @view_of_cast(%buffer: memref<4xf32>, %other: memref<vector<4xf32>>)
    attributes {mtlc.kernel = "view_of_cast"} {
  %cast = vector.type_cast %buffer : memref<4xf32> to memref<vector<4xf32>>
  // expected-error @+1 {{`memref.copy` cannot take the result of `vector.type_cast`}}
  memref.copy %cast, %other : memref<vector<4xf32>> to memref<vector<4xf32>>
  return
}

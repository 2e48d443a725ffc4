// RUN: mtlc-opt %s --mtlc-choose-storage | FileCheck %s --implicit-check-not=unrealized_conversion_cast

// CHECK-LABEL: @one_type(
// CHECK-NEXT:  %[[TILE:.*]] = memref.alloc() : memref<4xf32,
// CHECK-NEXT:  memref.store %arg0, %[[TILE]][%arg1]
func.func @one_type(%x: f32, %i: index) attributes {mtlc.kernel = "one_type"} {
  %bytes = memref.alloc() : memref<16xi8, 3>
  %floats = builtin.unrealized_conversion_cast %bytes : memref<16xi8, 3> to memref<?xf32, 3>
  memref.store %x, %floats[%i] : memref<?xf32, 3>
  return
}

// CHECK-LABEL:   @two_widths(
// CHECK:         memref.alloc() : memref<8xi16,
// CHECK-COUNT-3: memref.store %{{.*}} : memref<8xi16,
func.func @two_widths(%x: f32, %y: f16, %i: index) attributes {mtlc.kernel = "two_widths"} {
  %bytes = memref.alloc() : memref<16xi8, 3>
  %floats = builtin.unrealized_conversion_cast %bytes : memref<16xi8, 3> to memref<?xf32, 3>
  %halves = builtin.unrealized_conversion_cast %bytes : memref<16xi8, 3> to memref<?xf16, 3>
  memref.store %x, %floats[%i] : memref<?xf32, 3>
  memref.store %y, %halves[%i] : memref<?xf16, 3>
  return
}

// CHECK-LABEL: @bytes_beside_atomics(
// CHECK:       memref.alloc() : memref<2xi32,
// CHECK:       memref.atomic_rmw andi
// CHECK:       memref.atomic_rmw ori
// CHECK:       memref.atomic_rmw addi
func.func @bytes_beside_atomics(%x: i8, %n: i32, %i: index) attributes {mtlc.kernel = "atomics"} {
  %bytes = memref.alloc() : memref<5xi8, 3>
  %words = builtin.unrealized_conversion_cast %bytes : memref<5xi8, 3> to memref<?xi32, 3>
  memref.store %x, %bytes[%i] : memref<5xi8, 3>
  %old = memref.atomic_rmw addi %n, %words[%i] : (i32, memref<?xi32, 3>) -> i32
  return
}

// CHECK-LABEL: @whole_vectors(
// CHECK-NEXT:  memref.alloca() : memref<8xf32>
func.func @whole_vectors(%v: vector<4xf32>, %i: index) attributes {mtlc.kernel = "vectors"} {
  %floats = memref.alloca() : memref<5xf32>
  vector.store %v, %floats[%i] {alignment = 16} : memref<5xf32>, vector<4xf32>
  return
}

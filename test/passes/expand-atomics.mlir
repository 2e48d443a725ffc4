// RUN: mtlc-opt %s --mtlc-expand-atomics | FileCheck %s --check-prefixes=CHECK,NEW
// RUN: mtlc-opt %s --mtlc-expand-atomics=msl-version=2.4 | FileCheck %s --check-prefixes=CHECK,OLD

// CHECK-LABEL: @device(
// CHECK:       memref.atomic_rmw maxs
// NEW:         memref.atomic_rmw addf
// OLD:         memref.generic_atomic_rmw %{{.*}} : memref<?xi32>
// OLD:           arith.addf
// CHECK:       memref.atomic_rmw assign %{{.*}} : (i32, memref<?xi32>) -> i32
// CHECK:       memref.generic_atomic_rmw %{{.*}} : memref<?xi32>
// CHECK:         arith.maximumf
func.func @device(%ints: memref<?xi32>, %floats: memref<?xf32>, %n: i32, %x: f32, %i: index)
    attributes {mtlc.kernel = "device"} {
  %0 = memref.atomic_rmw maxs %n, %ints[%i] : (i32, memref<?xi32>) -> i32
  %1 = memref.atomic_rmw addf %x, %floats[%i] : (f32, memref<?xf32>) -> f32
  %2 = memref.atomic_rmw assign %x, %floats[%i] : (f32, memref<?xf32>) -> f32
  %3 = memref.atomic_rmw maximumf %x, %floats[%i] : (f32, memref<?xf32>) -> f32
  return
}

// CHECK-LABEL: @local(
// CHECK:       memref.generic_atomic_rmw %{{.*}} : memref<?xi32, 3>
// CHECK:       %[[OLD:.*]] = memref.load
// CHECK-NEXT:  %[[NEW:.*]] = arith.addf %[[OLD]], %arg0
// CHECK-NEXT:  memref.store %[[NEW]]
func.func @local(%x: f32, %i: index) attributes {mtlc.kernel = "local"} {
  %shared = memref.alloc() : memref<4xf32, 3>
  %private = memref.alloca() : memref<4xf32>
  %0 = memref.atomic_rmw addf %x, %shared[%i] : (f32, memref<4xf32, 3>) -> f32
  %1 = memref.atomic_rmw addf %x, %private[%i] : (f32, memref<4xf32>) -> f32
  return
}

// CHECK-LABEL: @narrow(
// CHECK:       %[[WORD:.*]] = arith.shrui %arg2, %c2
// CHECK:       memref.generic_atomic_rmw %{{.*}}[%[[WORD]]] : memref<?xi32>
// CHECK:         arith.addi %{{.*}}, %arg1 : i8
func.func @narrow(%bytes: memref<?xi8>, %x: i8, %i: index) attributes {mtlc.kernel = "narrow"} {
  %0 = memref.atomic_rmw addi %x, %bytes[%i] : (i8, memref<?xi8>) -> i8
  return
}

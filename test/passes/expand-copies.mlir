// RUN: mtlc-opt %s --mtlc-expand-copies | FileCheck %s

// CHECK:      func.func @f_copy(%[[VIEW:.*]]: memref<4xf32, strided<[2]>>, %[[DENSE:.*]]: memref<4xf32>)
// CHECK:        %[[X:.*]] = memref.load %[[VIEW]][%[[I:[0-9]+]]]
// CHECK-NEXT:   memref.store %[[X]], %[[DENSE]][%[[I]]]
// CHECK:      func.func @f_fill(%[[DENSE:.*]]: memref<4xf32>, %[[VALUE:.*]]: f32)
// CHECK:        memref.store %[[VALUE]], %[[DENSE]]
// CHECK:      func.func @f(
// CHECK:        call @f_copy
// CHECK:        call @f_fill
// CHECK:        memref.copy {{.*}} : memref<4xf32> to memref<4xf32>
func.func @f(%view: memref<4xf32, strided<[2]>>, %dense: memref<4xf32>, %other: memref<4xf32>, %x: f32)
    attributes {mtlc.host} {
  memref.copy %view, %dense : memref<4xf32, strided<[2]>> to memref<4xf32>
  gpu.memset %dense, %x : memref<4xf32>, f32
  memref.copy %dense, %other : memref<4xf32> to memref<4xf32>
  return
}

// RUN: mtlc-opt %s --mtlc-allocate-frames --split-input-file --verify-diagnostics | FileCheck %s

// The frame decides, and vector accesses stay.
// CHECK-LABEL: @merged(
// CHECK-DAG:   %[[EIGHT:.*]] = arith.constant 8 : index
// CHECK-DAG:   %[[WHOLE:.*]] = memref.alloc() : memref<16xf32,
// CHECK-DAG:   %[[ALONE:.*]] = memref.alloc() : memref<4xf32, 3>
// CHECK:       vector.store %arg0, %[[WHOLE]][%arg1]
// CHECK:       %[[MOVED:.*]] = arith.addi %arg1, %[[EIGHT]]
// CHECK:       vector.store %arg0, %[[WHOLE]][%[[MOVED]]]
// CHECK:       vector.store %arg0, %[[ALONE]][%arg1]
func.func @merged(%v: vector<4xf32>, %i: index) attributes {mtlc.kernel = "k",
    native.frame = #native.frame<size = 80, alignment = 16, checksum = 0, continuations = [], fields = [
      #native.frame_field<kind = 0, flags = 1, offset = 0, size = 64, alignment = 16, reserved = 0>,
      #native.frame_field<kind = 0, flags = 1, offset = 32, size = 32, alignment = 16, reserved = 0>,
      #native.frame_field<kind = 0, flags = 0, offset = 64, size = 16, alignment = 16, reserved = 0>]>} {
  %a = memref.alloc() : memref<16xf32, 3>
  %b = memref.alloc() : memref<8xf32, 3>
  %c = memref.alloc() : memref<4xf32, 3>
  vector.store %v, %a[%i] : memref<16xf32, 3>, vector<4xf32>
  vector.store %v, %b[%i] : memref<8xf32, 3>, vector<4xf32>
  vector.store %v, %c[%i] : memref<4xf32, 3>, vector<4xf32>
  return
}

// -----

// expected-error @+1 {{the kernel has no frame that fits its arrays}}
func.func @unplanned() attributes {mtlc.kernel = "k"} {
  return
}

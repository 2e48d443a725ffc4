// RUN: mtlc-opt %s --mtlc-flatten-memrefs --mtlc-initialize-arrays --split-input-file --verify-diagnostics | FileCheck %s

memref.global "private" @ones : memref<100xf32, 3> = dense<1.0>

// CHECK-LABEL: @shared(
// CHECK:       %[[ONES:.*]] = memref.alloc() {native.element_default = #native.element_default<typeId = 260, image = [0, 0, -128, 63]>}
// CHECK:       %[[THREAD:.*]] = gpu.thread_id x
// CHECK:       scf.for %[[I:.*]] = %[[THREAD]] to %c100 step %c32 {
// CHECK-NEXT:    %[[ONE:.*]] = arith.constant 1.0
// CHECK-NEXT:    memref.store %[[ONE]], %[[ONES]][%[[I]]]
// CHECK-NEXT:  }
// CHECK-NEXT:  gpu.barrier
func.func @shared(%x: f32, %i: index) attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 32, 1, 1>} {
  %ones = memref.get_global @ones : memref<100xf32, 3>
  memref.store %x, %ones[%i] : memref<100xf32, 3>
  return
}

// CHECK-LABEL: @repeated(
// CHECK:       memref.alloca() {mtlc.table = dense<[1, 2]> : tensor<2xi8>}
// CHECK:       arith.remui
// CHECK-NOT:   gpu.barrier
func.func @repeated(%x: i8, %i: index) attributes {mtlc.kernel = "j"} {
  %own = memref.alloca() {native.element_default = #native.element_default<typeId = 1, image = [1, 2]>} : memref<5xi8>
  memref.store %x, %own[%i] : memref<5xi8>
  return
}

// -----

func.func @other_type() attributes {mtlc.kernel = "k"} {
  // expected-error @+1 {{the type id 4 of this default is not that of f32}}
  %own = memref.alloca() {native.element_default = #native.element_default<typeId = 4, image = [1, 0, 0, 0]>} : memref<5xf32>
  return
}

// -----

func.func @in_a_loop(%n: index) attributes {mtlc.kernel = "k"} {
  scf.for %i = %n to %n step %n {
    // expected-error @+1 {{an allocation in a loop cannot have a `native.element_default`}}
    %own = memref.alloca() {native.element_default = #native.element_default<typeId = 1, image = [1]>} : memref<5xi8>
  }
  return
}

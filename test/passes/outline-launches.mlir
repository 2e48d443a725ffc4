// RUN: mtlc-opt %s --mtlc-outline-launches --split-input-file --verify-diagnostics | FileCheck %s

// Arguments are in the order of their definitions, not of their uses. Constants are repeated.
// CHECK:      func.func @f_kernel(%[[OUT:.*]]: memref<?xf32>, %[[X:.*]]: f32)
// CHECK-SAME:   mtlc.kernel = "f_kernel", mtlc.owner = "f", native.partition = "mine"
// CHECK-NEXT:   %[[TWO:.*]] = arith.constant 2.0
// CHECK-NEXT:   %[[I:.*]] = gpu.block_id y
// CHECK-NEXT:   %[[Y:.*]] = arith.mulf %[[X]], %[[TWO]]
// CHECK-NEXT:   memref.store %[[Y]], %[[OUT]][%[[I]]]
// CHECK-NEXT:   return
// CHECK:      func.func @f_kernel_0()
// CHECK-NEXT:   memref.alloc() : memref<4xf32, #gpu.address_space<workgroup>>
// CHECK:      func.func @f(%[[OUT:.*]]: memref<?xf32>, %[[X:.*]]: f32, %{{.*}}: index)
// CHECK:        gpu.launch
// CHECK-NEXT:     func.call @f_kernel(%[[OUT]], %[[X]])
// CHECK:        gpu.launch
// CHECK-NEXT:     func.call @f_kernel_0()
func.func @f(%out: memref<?xf32>, %x: f32, %n: index) attributes {native.partition = "mine"} {
  %two = arith.constant 2.0 : f32
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {
    %y = arith.mulf %x, %two : f32
    memref.store %y, %out[%b] : memref<?xf32>
    gpu.terminator
  }
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n)
      workgroup(%shared: memref<4xf32, #gpu.address_space<workgroup>>) {
    gpu.terminator
  }
  return
}

// -----

func.func @nested(%n: index) {
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {
    // expected-error @below {{a Metal kernel cannot launch another}}
    gpu.launch blocks(%o, %p, %q) in (%r = %n, %s = %n, %t = %n) threads(%u, %v, %w) in (%x = %n, %y = %n, %z = %n) {
      gpu.terminator
    }
    gpu.terminator
  }
  return
}

// -----

func.func @sized_at_launch(%n: index, %bytes: i32) {
  // expected-error @below {{MTL1 cannot pass threadgroup memory whose size is set at launch}}
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n)
      dynamic_shared_memory_size %bytes {
    gpu.terminator
  }
  return
}

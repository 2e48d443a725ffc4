// RUN: mtlc-opt %s --mtlc-collect-kernels --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not='{{gpu\.(module|func|return|launch_func)}}'

// A host function keeps its name, and a helper of the same name gives way.
// CHECK:      func.func private @helper_0()
// CHECK:      func.func @k(%{{.*}}: memref<4xf32>)
// CHECK-SAME:   mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 4, 1, 1>, native.partition = "mine"
// CHECK-NEXT:   memref.alloc() : memref<8xf32, #gpu.address_space<workgroup>>
// CHECK-NEXT:   memref.alloca() : memref<2xf32, #gpu.address_space<private>>
// CHECK-NEXT:   call @helper_0()
// CHECK:      func.func @helper(%[[BUFFER:.*]]: memref<4xf32>, %[[N:.*]]: i32)
// CHECK:        %[[X:.*]] = arith.index_cast %[[N]]
// CHECK:        gpu.launch blocks({{.*}}) in (%{{.*}} = %[[X]],
// CHECK-NEXT:     func.call @k(%[[BUFFER]])
module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func private @helper() {
      return
    }
    gpu.func @k(%buffer: memref<4xf32>)
        workgroup(%shared: memref<8xf32, #gpu.address_space<workgroup>>)
        private(%own: memref<2xf32, #gpu.address_space<private>>) kernel
        attributes {known_block_size = array<i32: 4, 1, 1>, native.partition = "mine"} {
      func.call @helper() : () -> ()
      gpu.return
    }
  }
  func.func @helper(%buffer: memref<4xf32>, %n: i32) {
    gpu.launch_func @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) : i32
        args(%buffer : memref<4xf32>)
    return
  }
}

// -----

// CHECK: func.func @k() attributes {mtlc.kernel = "k"}
// CHECK: func.func @k_0() attributes {mtlc.kernel = "second::k"}
gpu.module @first {
  gpu.func @k() kernel {
    gpu.return
  }
}
gpu.module @second {
  // expected-warning @below {{two kernels are called `k`; this one is exported as `second::k`}}
  gpu.func @k() kernel {
    gpu.return
  }
}

// -----

// expected-error @below {{`arith.constant` cannot stand at the top level of a module}}
%stray = arith.constant 0 : i32

// Limits that depend on the target, and what gives only a warning.

// RUN: mtlc compile %s -o %t.mtl1 --threadgroup-size 32,32 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ASSERT --implicit-check-not=warning:
// RUN: FileCheck %s --check-prefix=NEEDS < %t.mtl1.json
// NEEDS-DAG: "simd_width": 32
// NEEDS-DAG: "threadgroup_memory": 32768

// RUN: exits 1 mtlc compile %s -o %t.mtl1 --threadgroup-size 32,16,3 2>&1 | FileCheck %s --check-prefix=THREADS
// THREADS: error: {{.*}}1536 threads{{.*}} 1024

// RUN: exits 1 mtlc compile %s -o %t.mtl1 --threadgroup-size 32 --platform ios-simulator 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MEMORY
// MEMORY: error: the kernel needs 32768 bytes of threadgroup memory, and the limit on ios-simulator is 16384

// RUN: mtlc compile %s -o %t.mtl1 --threadgroup-size 32 --gpu-family mac2 2>&1 | FileCheck %s --check-prefix=LANES
// RUN: not grep '"simd_width' %t.mtl1.json
// RUN: grep '"least_simd_width": 32' %t.mtl1.json
// LANES: warning: `gpu.shuffle` spans 32 lanes, and SIMD groups of mac2 GPUs may have only 8

gpu.module @kernels {
  func.func @require(%holds: i1) {
    // ASSERT: limits.mlir:[[@LINE+1]]:5: warning: only mtlc's runtime reports a failed assertion in a kernel
    cf.assert %holds, "it holds"
    return
  }

  gpu.func @k(%x: f32, %offset: i32, %i: index, %holds: i1) workgroup(%tile: memref<8192xf32, 3>) kernel {
    func.call @require(%holds) : (i1) -> ()
    func.call @require(%holds) : (i1) -> ()
    %width = arith.constant 32 : i32
    %y, %valid = gpu.shuffle xor %x, %offset, %width : f32
    memref.store %y, %tile[%i] : memref<8192xf32, 3>
    gpu.return
  }
}

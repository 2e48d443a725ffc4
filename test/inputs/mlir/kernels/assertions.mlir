// A thread stops at a failed assertion. mtlc's runtime runs a copy of the kernel that reports it.

// RUN: mtlc compile %s -o %t.mtl1 --metallib never --emit spirv=%t.spirv 2>&1 | FileCheck %s --check-prefix=WARNING --implicit-check-not=warning
// DEFINE: %{run} = %t.mtl1 --threadgroups 1 --function
// RUN: run-exactly %{run} put --input 4xi32=3,2,1,0 --input 4xi32=0 --expect 1=4xi32=3,2,1,0
// RUN: exits 1 mtlc run %{run} put --input 4xi32=0,1,900000000,3 --input 4xi32=0 --check 2>&1 | FileCheck %s --check-prefix=FAILS
// RUN: %if vulkan %{ exits 1 mtlc run %{run} put --input 4xi32=0,1,4,3 --input 4xi32=0 --device vulkan 2>&1 | FileCheck %s --check-prefix=FAILS %}
// RUN: exits 1 mtlc run %t.mtl1 --function launch --input 4xi32=0,1,4,3 2>&1 | FileCheck %s --check-prefix=FAILS

// Without the manifest the kernel has the ABI of its signature, and the thread stores nothing.
// RUN: cp %t.mtl1 %t.bare.mtl1
// RUN: mtlc run %t.bare.mtl1 --threadgroups 1 --function put --input 4xi32=1,0,900000000,3 --input 4xi32=9 --expect 1=4xi32=1,0,9,3

// A copy is not among the kernels to choose from.
// RUN: mtlc run %s --kernel square --threadgroups 1 --input 1xindex=46340 --expect 0=1xindex=2147395600
// RUN: exits 1 mtlc run %{run} square --input 1xindex=46341 2>&1 | FileCheck %s --check-prefix=WIDE
// RUN: run-exactly %{run} squares --input 4xindex=1,2,3,4 --expect 0=4xindex=1,4,9,16
// RUN: exits 1 mtlc run %{run} squares --input 4xindex=1,2,65536,4 2>&1 | FileCheck %s --check-prefix=LANE

module attributes {gpu.container_module} {
  gpu.module @m {
    func.func @checked(%id: i32) -> index {
      %count = arith.constant 4 : i32
      %inside = arith.cmpi ult, %id, %count : i32
      // WARNING: assertions.mlir:[[@LINE+2]]:7: warning: only mtlc's runtime reports a failed assertion in a kernel
      // FAILS: stopped: assertion failed: assertions.mlir:[[@LINE+1]]:7: no such place
      cf.assert %inside, "no such place"
      %index = arith.index_cast %id : i32 to index
      return %index : index
    }

    gpu.func @put(%ids: memref<4xi32>, %out: memref<4xi32>) kernel
        attributes {known_block_size = array<i32: 4, 1, 1>} {
      %thread = gpu.thread_id x
      %id = memref.load %ids[%thread] : memref<4xi32>
      %place = func.call @checked(%id) : (i32) -> index
      %number = arith.index_cast %thread : index to i32
      memref.store %number, %out[%place] : memref<4xi32>
      gpu.return
    }

    gpu.func @square(%a: memref<1xindex>) kernel {
      %c0 = arith.constant 0 : index
      %x = memref.load %a[%c0] : memref<1xindex>
      %y = arith.muli %x, %x : index
      // WIDE: assertions.mlir:[[@LINE+1]]:7: an `index` in memory has 32 bits, and this one needs more
      memref.store %y, %a[%c0] : memref<1xindex>
      gpu.return
    }

    gpu.func @squares(%a: memref<4xindex>) kernel {
      %c0 = arith.constant 0 : index
      %x = vector.load %a[%c0] : memref<4xindex>, vector<4xindex>
      %y = arith.muli %x, %x : vector<4xindex>
      // LANE: assertions.mlir:[[@LINE+1]]:7: an `index` in memory has 32 bits
      vector.store %y, %a[%c0] : memref<4xindex>, vector<4xindex>
      gpu.return
    }
  }

  func.func @launch(%ids: memref<4xi32>) -> memref<4xi32> {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %out = memref.alloc() : memref<4xi32>
    gpu.launch_func @m::@put blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
        args(%ids : memref<4xi32>, %out : memref<4xi32>)
    return %out : memref<4xi32>
  }
}

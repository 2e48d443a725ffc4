// Kernels and helpers whose names MSL reserves or would confuse are found by the names written here.

// DEFINE: %{run} = run-everywhere %s --threadgroups 1 --input 1xi32=0
// RUN: %{run} --function a.b --expect 0=1xi32=1
// RUN: %{run} --function a_b --expect 0=1xi32=2
// RUN: %{run} --function __x --expect 0=1xi32=3
// RUN: %{run} --function new --expect 0=1xi32=4
// RUN: %{run} --function device --expect 0=1xi32=5
// RUN: %{run} --function binding0 --expect 0=1xi32=6

gpu.module @kernels {
  func.func @complex(%thread: memref<1xi32>, %constant: i32) {
    affine.store %constant, %thread[0] : memref<1xi32>
    return
  }
  gpu.func @a.b(%new: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %device = arith.constant 1 : i32
    func.call @complex(%new, %device) : (memref<1xi32>, i32) -> ()
    gpu.return
  }
  gpu.func @a_b(%new: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %device = arith.constant 2 : i32
    func.call @complex(%new, %device) : (memref<1xi32>, i32) -> ()
    gpu.return
  }
  gpu.func @__x(%new: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %device = arith.constant 3 : i32
    func.call @complex(%new, %device) : (memref<1xi32>, i32) -> ()
    gpu.return
  }
  gpu.func @new(%new: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %device = arith.constant 4 : i32
    func.call @complex(%new, %device) : (memref<1xi32>, i32) -> ()
    gpu.return
  }
  gpu.func @device(%new: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %device = arith.constant 5 : i32
    func.call @complex(%new, %device) : (memref<1xi32>, i32) -> ()
    gpu.return
  }
  gpu.func @binding0(%new: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %device = arith.constant 6 : i32
    func.call @complex(%new, %device) : (memref<1xi32>, i32) -> ()
    gpu.return
  }
}

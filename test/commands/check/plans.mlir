// Kernels that a function launches, and those that mtlc generates for it.
// RUN: %python -m planted %s

// RUN: exits 2 mtlc run %s --check --function gather --device vulkan 2>&1 | grep 'CPU device only'
// RUN: exits 2 mtlc run %s --check --benchmark

!data = memref<8xi32>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    // CASE: apart --input 8xi32=1,2,3,4,5,6,7,8 --input 8xi32=0 --expect 1=8xi32=8,7,6,5,4,3,2,1
    // CASE: in_place --input 8xi32=1,2,3,4,5,6,7,8
    gpu.func @reverse(%from: !data, %to: !data) kernel {
      %i = gpu.thread_id x
      %last = arith.constant 7 : index
      %mirror = arith.subi %last, %i : index
      %x = memref.load %from[%mirror] : !data
      // error: data race: thread [4, 0, 0] ... reads element 3 of `%from` (argument 0) (7 more like it)
      memref.store %x, %to[%i] : !data
      // note: thread [3, 0, 0] ... writes it here through `%to` (argument 1), and no barrier ...
      gpu.return
    }
  }

  func.func @apart(%a: !data, %b: !data) {
    %one = arith.constant 1 : index
    %eight = arith.constant 8 : index
    gpu.launch_func @kernels::@reverse blocks in (%one, %one, %one) threads in (%eight, %one, %one)
      args(%a : !data, %b : !data)
    return
  }

  func.func @in_place(%a: !data) {
    %one = arith.constant 1 : index
    %eight = arith.constant 8 : index
    gpu.launch_func @kernels::@reverse blocks in (%one, %one, %one) threads in (%eight, %one, %one)
      args(%a : !data, %a : !data)
    return
  }

  // One dispatch does not race with the next.
  // CASE: twice --input 8xi32=1 --input index=8
  // CASE: twice --input 8xi32=1 --input index=9
  func.func @twice(%values: !data, %count: index) {
    %one = arith.constant 1 : index
    %zero = arith.constant 0 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
               threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
      %x = memref.load %values[%one] : !data
      memref.store %x, %values[%zero] : !data
      gpu.terminator
    }
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %count, %gy = %one, %gz = %one)
               threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
      %n = arith.index_cast %bx : index to i32
      memref.store %n, %values[%bx] : !data
      // error: out of bounds: thread [0, 0, 0] of threadgroup [8, 0, 0] writes element 8 of `%values` ...
      gpu.terminator
    }
    return
  }

  // CASE: gather --input 3xf32=1,2,3 --input 2xi32=2,0 --expect 2xf32=3,1
  // A generated kernel checks its own lookups, so the call stops and there is no access to report.
  // RUN: exits 1 mtlc run %s --check --function gather --input 3xf32=1,2,3 --input 2xi32=2,3 2>&1 \
  // RUN:   | FileCheck %s --implicit-check-not=error:
  func.func @gather(%table: tensor<3xf32>, %indices: tensor<2xi32>) -> tensor<2xf32> {
    %empty = tensor.empty() : tensor<2xf32>
    %found = linalg.map ins(%indices : tensor<2xi32>) outs(%empty : tensor<2xf32>) (%n: i32, %old: f32) {
      %i = arith.index_cast %n : i32 to index
      %x = tensor.extract %table[%i] : tensor<3xf32>
      // CHECK: error: function `gather` stopped: assertion failed: plans.mlir:[[@LINE-1]]:12: an index is out of bounds
      linalg.yield %x : f32
    }
    return %found : tensor<2xf32>
  }
}

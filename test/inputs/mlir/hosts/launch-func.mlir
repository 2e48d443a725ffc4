// Host functions that launch the kernels of a `gpu.module`.

// RUN: mtlc compile %s -o %t.mtl1 --metallib never 2>&1 | count 0
// DEFINE: %{run} = run-exactly %t.mtl1 --function

!view = memref<?x?xi32, strided<[?, ?], offset: ?>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @add(%wide: i64, %data: !view) kernel {
      %row = gpu.block_id x
      %column = gpu.block_id y
      %high = arith.constant 32 : i64
      %shifted = arith.shrsi %wide, %high : i64
      %term = arith.trunci %shifted : i64 to i32
      %x = memref.load %data[%row, %column] : !view
      %y = arith.addi %x, %term : i32
      memref.store %y, %data[%row, %column] : !view
      gpu.return
    }

    gpu.func @negate(%data: memref<4xi32>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
      %at = gpu.thread_id x
      %zero = arith.constant 0 : i32
      %x = memref.load %data[%at] : memref<4xi32>
      %y = arith.subi %zero, %x : i32
      memref.store %y, %data[%at] : memref<4xi32>
      gpu.return
    }
  }

  func.func private @add_five(%data: !view) {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %five = arith.constant 0x500000000 : i64
    %rows = memref.dim %data, %zero : !view
    %columns = memref.dim %data, %one : !view
    gpu.launch_func @kernels::@add blocks in (%rows, %columns, %one) threads in (%one, %one, %one)
        args(%five : i64, %data : !view)
    return
  }

  // A view of a view, with a step, and then the whole matrix.
  // RUN: %{run} views --input 3x5xi32=0 --input index=1 --expect 0=3x5xi32=5,5,5,5,5,5,5,10,5,10,5,5,10,5,10
  func.func @views(%matrix: memref<3x?xi32>, %skip: index) {
    %inner = memref.subview %matrix[1, %skip] [2, 4] [1, 1]
        : memref<3x?xi32> to memref<2x4xi32, strided<[?, 1], offset: ?>>
    %odd = memref.subview %inner[0, 1] [2, 2] [1, 2]
        : memref<2x4xi32, strided<[?, 1], offset: ?>> to memref<2x2xi32, strided<[?, 2], offset: ?>>
    %part = memref.cast %odd : memref<2x2xi32, strided<[?, 2], offset: ?>> to !view
    %whole = memref.cast %matrix : memref<3x?xi32> to !view
    call @add_five(%part) : (!view) -> ()
    call @add_five(%whole) : (!view) -> ()
    return
  }

  // Asynchronous ops run in order. The threadgroup size is checked when the function runs.
  // RUN: %{run} staged --input 4xi32=1,2,3,4 --input 4xi32=0 --input index=4 \
  // RUN:   --expect 0=4xi32=1,2,3,4 --expect 1=4xi32=-1,-2,-3,-4
  // RUN: exits 1 %{run} staged --input 4xi32=0 --input 4xi32=0 --input index=2 2>&1 | FileCheck %s
  func.func @staged(%in: memref<4xi32>, %out: memref<4xi32>, %threads: index) {
    %one = arith.constant 1 : index
    %start = gpu.wait async
    %staging, %allocated = gpu.alloc async [%start] () : memref<4xi32>
    %copied = gpu.memcpy async [%allocated] %staging, %in : memref<4xi32>, memref<4xi32>
    // CHECK: launch-func.mlir:[[@LINE+1]]:{{.*}} threadgroup size is not the one that the kernel was compiled for
    %ran = gpu.launch_func async [%copied] @kernels::@negate blocks in (%one, %one, %one)
        threads in (%threads, %one, %one) args(%staging : memref<4xi32>)
    %back = gpu.memcpy async [%ran] %out, %staging : memref<4xi32>, memref<4xi32>
    %freed = gpu.dealloc async [%back] %staging : memref<4xi32>
    gpu.wait [%freed]
    return
  }

  // A launch in a branch in a loop whose tokens are carried.
  // RUN: %{run} negate_on_odd --input 4xi32=1,2,3,4 --input index=3 --expect 0=4xi32=-1,-2,-3,-4
  // RUN: %{run} negate_on_odd --input 4xi32=1,2,3,4 --input index=4 --expect 0=4xi32=1,2,3,4
  func.func @negate_on_odd(%data: memref<4xi32>, %rounds: index) {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %four = arith.constant 4 : index
    %start = gpu.wait async
    %end = scf.for %round = %zero to %rounds step %one iter_args(%token = %start) -> !gpu.async.token {
      %is_odd = arith.index_cast %round : index to i1
      %next = scf.if %is_odd -> !gpu.async.token {
        %ran = gpu.launch_func async [%token] @kernels::@negate blocks in (%one, %one, %one)
            threads in (%four, %one, %one) args(%data : memref<4xi32>)
        scf.yield %ran : !gpu.async.token
      } else {
        scf.yield %token : !gpu.async.token
      }
      scf.yield %next : !gpu.async.token
    }
    gpu.wait [%end]
    return
  }

  // Copies from and to views.
  // RUN: %{run} negate_row_into_column --input 4x4xi32=1,2,3,4,5,6,7,8,0,0,0,0,0,0,0,0 --input index=1 \
  // RUN:   --expect 0=4x4xi32=1,2,3,-5,5,6,7,-6,0,0,0,-7,0,0,0,-8
  func.func @negate_row_into_column(%matrix: memref<4x4xi32>, %which: index) {
    %one = arith.constant 1 : index
    %four = arith.constant 4 : index
    %row = memref.subview %matrix[%which, 0] [1, 4] [1, 1]
        : memref<4x4xi32> to memref<4xi32, strided<[1], offset: ?>>
    %column = memref.subview %matrix[0, 3] [4, 1] [1, 1]
        : memref<4x4xi32> to memref<4xi32, strided<[4], offset: 3>>
    %staging = memref.alloc() : memref<4xi32>
    memref.copy %row, %staging : memref<4xi32, strided<[1], offset: ?>> to memref<4xi32>
    gpu.launch_func @kernels::@negate blocks in (%one, %one, %one) threads in (%four, %one, %one)
        args(%staging : memref<4xi32>)
    memref.copy %staging, %column : memref<4xi32> to memref<4xi32, strided<[4], offset: 3>>
    return
  }

  // A fill, and a copy of more than one threadgroup between views of dynamic size.
  // RUN: %{run} fill_and_copy --input 2x3xi32=0 --input 2x3xi32=1,2,3,4,5,6 --expect i32=6 \
  // RUN:   --expect 0=2x3xi32=1,2,3,4,5,6 --expect 1=2x3xi32=9
  // RUN: %{run} fill_and_copy --input 30x11xi32=0 --input 30x11xi32=4 --expect 0=30x11xi32=4 --expect 1=30x11xi32=9
  // RUN: exits 1 %{run} fill_and_copy --input 2x3xi32=0 --input 3x3xi32=0 2>&1 | grep 'differ in size'
  func.func @fill_and_copy(%to: memref<?x?xi32>, %from: memref<?x?xi32>) -> i32 {
    %one = arith.constant 1 : index
    %two = arith.constant 2 : index
    %nine = arith.constant 9 : i32
    %view = memref.cast %to : memref<?x?xi32> to !view
    %copied = gpu.memcpy async %view, %from : !view, memref<?x?xi32>
    %filled = gpu.memset async [%copied] %from, %nine : memref<?x?xi32>, i32
    gpu.wait [%filled]
    %picked = memref.load %to[%one, %two] : memref<?x?xi32>
    return %picked : i32
  }
}

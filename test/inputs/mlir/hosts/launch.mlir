// Host functions whose kernels are the bodies of `gpu.launch`es.

// RUN: mtlc compile %s -o %t.mtl1 --metallib never 2>&1 | count 0
// DEFINE: %{run} = run-exactly %t.mtl1 --function

// The grid follows a dynamic size, and may be empty.
// RUN: %{run} scale --input 5xi32=1,2,3,4,5 --input i32=3 --expect 0=5xi32=3,6,9,12,15
// RUN: %{run} scale --input 0xi32=0 --input i32=3 --expect 0=0xi32=0
func.func @scale(%data: memref<?xi32>, %factor: i32) {
  %four = arith.constant 4 : index
  call @scale_by_groups(%data, %factor, %four) : (memref<?xi32>, i32, index) -> ()
  return
}

// Only the callers know this launch's threadgroup size.
func.func private @scale_by_groups(%data: memref<?xi32>, %factor: i32, %width: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %size = memref.dim %data, %zero : memref<?xi32>
  %groups = arith.ceildivui %size, %width : index
  gpu.launch blocks(%group, %b, %c) in (%d = %groups, %e = %one, %f = %one)
             threads(%thread, %h, %i) in (%threads = %width, %k = %one, %l = %one) {
    %at = affine.apply affine_map<(g, t)[w] -> (g * w + t)>(%group, %thread)[%threads]
    %inside = arith.cmpi ult, %at, %size : index
    scf.if %inside {
      %x = memref.load %data[%at] : memref<?xi32>
      %y = arith.muli %x, %factor : i32
      memref.store %y, %data[%at] : memref<?xi32>
    }
    gpu.terminator
  }
  return
}

// The host reads a value back to decide whether to go on.
// RUN: %{run} double_until --input 2xi32=3,1 --input i32=20 --expect i32=3 --expect 0=2xi32=24,8
// RUN: %{run} double_until --input 2xi32=3,1 --input i32=0 --expect i32=0 --expect 0=2xi32=3,1
func.func @double_until(%data: memref<2xi32>, %limit: i32) -> i32 {
  %zero = arith.constant 0 : index
  %none = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %any = memref.cast %data : memref<2xi32> to memref<?xi32>
  %rounds = scf.while (%round = %none) : (i32) -> i32 {
    %first = memref.load %data[%zero] : memref<2xi32>
    %small = arith.cmpi slt, %first, %limit : i32
    scf.condition(%small) %round : i32
  } do {
  ^body(%round: i32):
    func.call @scale(%any, %two) : (memref<?xi32>, i32) -> ()
    %next = arith.addi %round, %one : i32
    scf.yield %next : i32
  }
  return %rounds : i32
}

// Two buffers swap roles in a loop. Each round adds every element's left neighbour to it.
// RUN: %{run} pascal --input 4xi32=1,0,0,0 --input index=3 --expect 4xi32=1,3,3,1 --expect 0=4xi32=1,0,0,0
// RUN: %{run} pascal --input 4xi32=1,0,0,0 --input index=2 --expect 4xi32=1,2,1,0
// RUN: %{run} pascal --input 4xi32=1,0,0,0 --input index=0 --expect 4xi32=1,0,0,0
func.func @pascal(%start: memref<?xi32>, %rounds: index) -> memref<?xi32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %size = memref.dim %start, %zero : memref<?xi32>
  %rest = arith.subi %size, %one : index
  %ping = memref.alloc(%size) : memref<?xi32>
  %pong = memref.alloc(%size) : memref<?xi32>
  memref.copy %start, %ping : memref<?xi32> to memref<?xi32>
  %last:2 = scf.for %round = %zero to %rounds step %one iter_args(%from = %ping, %to = %pong)
      -> (memref<?xi32>, memref<?xi32>) {
    %first = memref.load %from[%zero] : memref<?xi32>
    memref.store %first, %to[%zero] : memref<?xi32>
    gpu.launch blocks(%left, %b, %c) in (%d = %rest, %e = %one, %f = %one)
               threads(%g, %h, %i) in (%j = %one, %k = %one, %l = %one) {
      %at = arith.addi %left, %one : index
      %x = memref.load %from[%left] : memref<?xi32>
      %y = memref.load %from[%at] : memref<?xi32>
      %sum = arith.addi %x, %y : i32
      memref.store %sum, %to[%at] : memref<?xi32>
      gpu.terminator
    }
    scf.yield %to, %from : memref<?xi32>, memref<?xi32>
  }
  memref.dealloc %last#1 : memref<?xi32>
  return %last#0 : memref<?xi32>
}

// A kernel captures a column of a matrix, and a constant table.
// RUN: %{run} fill_column --input 2x3xi32=0 --input index=1 --expect 0=2x3xi32=0,7,0,0,8,0
memref.global "private" constant @table : memref<2xi32> = dense<[7, 8]>
func.func @fill_column(%matrix: memref<2x?xi32>, %which: index) {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %table = memref.get_global @table : memref<2xi32>
  %column = memref.subview %matrix[0, %which] [2, 1] [1, 1]
      : memref<2x?xi32> to memref<2xi32, strided<[?], offset: ?>>
  gpu.launch blocks(%a, %b, %c) in (%d = %one, %e = %one, %f = %one)
             threads(%g, %row, %i) in (%j = %one, %k = %two, %l = %one) {
    %x = memref.load %table[%row] : memref<2xi32>
    memref.store %x, %column[%row] : memref<2xi32, strided<[?], offset: ?>>
    gpu.terminator
  }
  return
}

// Accesses out of bounds, in each kind of memory.
// RUN: %python -m planted %s --threadgroup-size 64 --partition module

!shared = memref<64xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // CASE: past_the_end --threadgroups 2 --input 128xf32=1 --input 128xf32=0 --expect 128xf32=1
  // CASE: past_the_end --threadgroups 2 --input 128xf32=1 --input 127xf32=0
  gpu.func @past_the_end(%in: memref<?xf32>, %out: memref<?xf32>) kernel {
    %i = gpu.global_id x
    %x = memref.load %in[%i] : memref<?xf32>
    memref.store %x, %out[%i] : memref<?xf32>
    // error: out of bounds: thread [63, 0, 0] of threadgroup [1, 0, 0] writes element 127 of `%out` (argument 1), which has 127 elements
    gpu.return
  }

  // CASE: before_the_start --threadgroups 1 --input i32=-1 --input 64xi8=1 --input 64xi8=0
  gpu.func @before_the_start(%by: i32, %in: memref<64xi8>, %out: memref<64xi8>) kernel {
    %i = gpu.global_id x
    %step = arith.index_cast %by : i32 to index
    %j = arith.addi %i, %step : index
    %x = memref.load %in[%j] : memref<64xi8>
    // error: out of bounds: thread [0, 0, 0] of threadgroup [0, 0, 0] reads element -1 of `%in` (argument 1), which has 64 elements
    memref.store %x, %out[%i] : memref<64xi8>
    gpu.return
  }

  // Far enough to be in any other memory of the process.
  // CASE: far --threadgroups 1 --input 1xi32=2000000000 --input 4xi64=0
  gpu.func @far(%where: memref<1xi32>, %counts: memref<4xi64>) kernel {
    %zero = arith.constant 0 : index
    %word = memref.load %where[%zero] : memref<1xi32>
    %i = arith.index_cast %word : i32 to index
    %x = arith.extsi %word : i32 to i64
    memref.store %x, %counts[%i] : memref<4xi64>
    // error: out of bounds: ... writes element 2000000000 of `%counts` (argument 1), which has 4 elements (63 more like it)
    gpu.return
  }

  // CASE: vectors --threadgroups 1 --input 254xf32=0
  gpu.func @vectors(%data: memref<?xf32>) kernel {
    %i = gpu.global_id x
    %four = arith.constant 4 : index
    %first = arith.muli %i, %four : index
    %ones = arith.constant dense<1.0> : vector<4xf32>
    vector.store %ones, %data[%first] : memref<?xf32>, vector<4xf32>
    // error: out of bounds: thread [63, 0, 0] ... writes element... of `%data` (argument 0), which has 254 elements...
    gpu.return
  }

  // The element after `%a` is the first of `%b`.
  // CASE: neighbour --threadgroups 1 --input 64xf32=1
  gpu.func @neighbour(%data: memref<64xf32>) workgroup(%a: !shared, %b: !shared) kernel {
    %i = gpu.thread_id x
    %one = arith.constant 1 : index
    %next = arith.addi %i, %one : index
    %x = memref.load %data[%i] : memref<64xf32>
    memref.store %x, %a[%i] : !shared
    memref.store %x, %b[%i] : !shared
    gpu.barrier
    %y = memref.load %a[%next] : !shared
    // error: out of bounds: thread [63, 0, 0] ... reads element 64 of threadgroup variable `%a`, which has 64 elements
    %z = memref.load %b[%i] : !shared
    %sum = arith.addf %y, %z : f32
    memref.store %sum, %data[%i] : memref<64xf32>
    gpu.return
  }

  // CASE: private --threadgroups 1 --input 64xi32=7 --expect 64xi32=7
  // CASE: private --threadgroups 1 --input 64xi32=8
  gpu.func @private(%data: memref<64xi32>) kernel {
    %i = gpu.thread_id x
    %seven = arith.constant 7 : index
    %x = memref.load %data[%i] : memref<64xi32>
    %slot = arith.index_cast %x : i32 to index
    %stack = memref.alloca() : memref<8xi32>
    memref.store %x, %stack[%slot] : memref<8xi32>
    // error: out of bounds: thread [0, 0, 0] ... accesses element 8 of `%stack`, which has 8 elements (63 more like it)
    %y = memref.load %stack[%seven] : memref<8xi32>
    memref.store %y, %data[%i] : memref<64xi32>
    gpu.return
  }

  memref.global "private" constant @primes : memref<4xi32> = dense<[2, 3, 5, 7]>
  func.func private @prime(%n: index) -> i32 {
    %table = memref.get_global @primes : memref<4xi32>
    // CASE: constant --threadgroups 1 --input 64xi32=0
    %p = memref.load %table[%n] : memref<4xi32>
    // error: out of bounds: thread [4, 0, 0] ... accesses element 4 of `@primes`, which has 4 elements (59 more like it)
    return %p : i32
  }
  gpu.func @constant(%out: memref<64xi32>) kernel {
    %i = gpu.thread_id x
    %p = func.call @prime(%i) : (index) -> i32
    memref.store %p, %out[%i] : memref<64xi32>
    gpu.return
  }

  // It shares the code of the first kernel, but has lines and names of its own.
  // CASE: twin --threadgroups 1 --input 63xf32=1 --input 64xf32=0
  gpu.func @twin(%from: memref<?xf32>, %to: memref<?xf32>) kernel {
    %i = gpu.global_id x
    %x = memref.load %from[%i] : memref<?xf32>
    // error: out of bounds: ... reads element 63 of `%from` (argument 0), which has 63 elements
    memref.store %x, %to[%i] : memref<?xf32>
    gpu.return
  }
}

// Threadgroup, private and constant memory, barriers, and stores of less than a word.

// RUN: run-everywhere %s --function reverse --threadgroups 2 --input 2x4xf16=1,2,3,4,5,6,7,8 \
// RUN:   --expect 0=2x4xf16=4,3,2,1,8,7,6,5

// RUN: run-everywhere %s --function tables --threadgroups 1 --input 4xf32=0 \
// RUN:   --expect 0=4xf32=-0.5,-200,2.5,1003

// RUN: run-everywhere %s --function private_arrays --threadgroups 1 --input 3xi32=0 \
// RUN:   --expect 0=3xi32=0,6,12

// RUN: run-everywhere %s --function narrow_stores --threadgroups 4 --input 6xi1=1,0,0,0,0,1 \
// RUN:   --input 6xi8=9 --input 6xf16=9 --input 6xi16=9 --expect 0=6xi1=1,1,0,1,0,1 \
// RUN:   --expect 1=6xi8=9,1,2,3,4,9 --expect 2=6xf16=9,1,2,3,4,9 --expect 3=6xi16=9,1,2,3,4,9

// RUN: run-everywhere %s --function arena --threadgroups 1 --input 4xi64=0 \
// RUN:   --expect 0=4xi64=67305985,513,4575657221475729921,1065353216

// RUN: run-everywhere %s --function arena_with_atomics --threadgroups 1 --input 4xi32=0 \
// RUN:   --expect 0=4xi32=14,13,12,11

// A barrier orders device memory too.
// RUN: run-everywhere %s --function through_device --threadgroups 1 --input 64xi32=0 --input 1xi32=0 \
// RUN:   --expect 1=1xi32=63
// RUN: mtlc compile %s -o %t.mtl1
// RUN: mtlc inspect %t.mtl1 --msl through_device | FileCheck %s
// CHECK-LABEL: kernel void through_device(
// CHECK: threadgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup);

gpu.module @kernels {
  memref.global "private" @shared : memref<4xf16, 3> = uninitialized
  memref.global "private" constant @floats : memref<2x2xf32> = dense<[[0.5, 100.0], [-0.5, 1000.0]]>
  memref.global "private" constant @bytes : memref<4xi8> = dense_resource<bytes>
  memref.global "private" constant @flags : memref<4xi1> = dense<[true, true, false, false]>
  memref.global "private" constant @threes : memref<4xf16> = dense<3.0>

  func.func @publish(%x: f16) {
    %i = gpu.thread_id x
    %shared = memref.get_global @shared : memref<4xf16, 3>
    memref.store %x, %shared[%i] : memref<4xf16, 3>
    gpu.barrier
    return
  }

  gpu.func @reverse(%data: memref<2x4xf16>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
    %row = gpu.block_id x
    %i = gpu.thread_id x
    %x = memref.load %data[%row, %i] : memref<2x4xf16>
    func.call @publish(%x) : (f16) -> ()
    %shared = memref.get_global @shared : memref<4xf16, 3>
    %y = affine.load %shared[3 - symbol(%i)] : memref<4xf16, 3>
    memref.store %y, %data[%row, %i] : memref<2x4xf16>
    gpu.return
  }

  // flags[i] ? floats[i] * bytes[i] : floats[i] + threes[i]
  gpu.func @tables(%out: memref<4xf32>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
    %i = gpu.thread_id x
    %floats = memref.get_global @floats : memref<2x2xf32>
    %bytes = memref.get_global @bytes : memref<4xi8>
    %flags = memref.get_global @flags : memref<4xi1>
    %threes = memref.get_global @threes : memref<4xf16>
    %float = affine.load %floats[symbol(%i) floordiv 2, symbol(%i) mod 2] : memref<2x2xf32>
    %byte = memref.load %bytes[%i] : memref<4xi8>
    %flag = memref.load %flags[%i] : memref<4xi1>
    %three = memref.load %threes[%i] : memref<4xf16>
    %factor = arith.sitofp %byte : i8 to f32
    %term = arith.extf %three : f16 to f32
    %product = arith.mulf %float, %factor : f32
    %sum = arith.addf %float, %term : f32
    %result = arith.select %flag, %product, %sum : f32
    memref.store %result, %out[%i] : memref<4xf32>
    gpu.return
  }

  // Each iteration reads what the one before it wrote, and no other access to the array exists.
  gpu.func @private_arrays(%out: memref<3xi32>) private(%sums: memref<4xi32, #gpu.address_space<private>>)
      kernel attributes {known_block_size = array<i32: 3, 1, 1>} {
    %i = gpu.thread_id x
    affine.for %j = 0 to 4 {
      %before = affine.if affine_set<(j) : (j >= 1)>(%j) -> i32 {
        %sum = affine.load %sums[%j - 1] : memref<4xi32, #gpu.address_space<private>>
        affine.yield %sum : i32
      } else {
        %zero = arith.constant 0 : i32
        affine.yield %zero : i32
      }
      %product = arith.muli %i, %j : index
      %term = arith.index_cast %product : index to i32
      %sum = arith.addi %before, %term : i32
      affine.store %sum, %sums[%j] : memref<4xi32, #gpu.address_space<private>>
      memref.store %sum, %out[%i] : memref<3xi32>
    }
    gpu.return
  }

  // Neighbouring elements belong to different threadgroups.
  gpu.func @narrow_stores(%flags: memref<6xi1>, %bytes: memref<6xi8>, %halves: memref<6xf16>,
                          %lanes: memref<6xi16>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %group = gpu.block_id x
    %i = affine.apply affine_map<()[group] -> (group + 1)>()[%group]
    %flag = arith.index_cast %i : index to i1
    %byte = arith.index_cast %i : index to i8
    %short = arith.index_cast %i : index to i16
    %half = arith.sitofp %byte : i8 to f16
    %lane = vector.broadcast %short : i16 to vector<1xi16>
    memref.store %flag, %flags[%i] : memref<6xi1>
    memref.store %byte, %bytes[%i] : memref<6xi8>
    memref.store %half, %halves[%i] : memref<6xf16>
    vector.store %lane, %lanes[%i] : memref<6xi16>, vector<1xi16>
    gpu.return
  }

  // Threads write the bytes 1, 2, 3, 4 and the float 1.0 after them, and read them as other types.
  gpu.func @arena(%out: memref<4xi64>) workgroup(%bytes: memref<8xi8, 3>) kernel
      attributes {known_block_size = array<i32: 4, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %i = gpu.thread_id x
    %next = arith.addi %i, %c1 : index
    %byte = arith.index_cast %next : index to i8
    memref.store %byte, %bytes[%i] : memref<8xi8, 3>
    %is_first = arith.cmpi eq, %i, %c0 : index
    scf.if %is_first {
      %float = memref.view %bytes[%c4][] : memref<8xi8, 3> to memref<f32, 3>
      %one = arith.constant 1.0 : f32
      memref.store %one, %float[] : memref<f32, 3>
    }
    gpu.barrier
    scf.if %is_first {
      %words = memref.view %bytes[%c0][] : memref<8xi8, 3> to memref<2xi32, 3>
      %shorts = memref.view %bytes[%c0][] : memref<8xi8, 3> to memref<4xi16, 3>
      %long = memref.view %bytes[%c0][] : memref<8xi8, 3> to memref<i64, 3>
      %low = memref.load %words[%c0] : memref<2xi32, 3>
      %high = memref.load %words[%c1] : memref<2xi32, 3>
      %short = memref.load %shorts[%c0] : memref<4xi16, 3>
      %0 = arith.extui %low : i32 to i64
      %1 = arith.extui %short : i16 to i64
      %2 = memref.load %long[] : memref<i64, 3>
      %3 = arith.extui %high : i32 to i64
      %all = vector.from_elements %0, %1, %2, %3 : vector<4xi64>
      vector.store %all, %out[%c0] : memref<4xi64>, vector<4xi64>
    }
    gpu.return
  }

  // Bytes 0 to 3 hold each thread's number plus 1, and the word after them their sum.
  gpu.func @arena_with_atomics(%out: memref<4xi32>) workgroup(%bytes: memref<8xi8, 3>) kernel
      attributes {known_block_size = array<i32: 4, 1, 1>} {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %zero = arith.constant 0 : i8
    %i = gpu.thread_id x
    %next = arith.addi %i, %c1 : index
    %byte = arith.index_cast %next : index to i8
    memref.store %byte, %bytes[%i] : memref<8xi8, 3>
    affine.store %zero, %bytes[symbol(%i) + 4] : memref<8xi8, 3>
    gpu.barrier
    %total = memref.view %bytes[%c4][] : memref<8xi8, 3> to memref<i32, 3>
    %word = arith.index_cast %next : index to i32
    %old = memref.atomic_rmw addi %word, %total[] : (i32, memref<i32, 3>) -> i32
    gpu.barrier
    %sum = memref.load %total[] : memref<i32, 3>
    %mirrored = affine.load %bytes[3 - symbol(%i)] : memref<8xi8, 3>
    %wide = arith.extui %mirrored : i8 to i32
    %result = arith.addi %sum, %wide : i32
    memref.store %result, %out[%i] : memref<4xi32>
    gpu.return
  }

  gpu.func @through_device(%mail: memref<64xi32>, %out: memref<1xi32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %i = gpu.thread_id x
    %number = arith.index_cast %i : index to i32
    memref.store %number, %mail[%i] : memref<64xi32>
    gpu.barrier
    affine.if affine_set<()[i] : (i == 0)>()[%i] {
      %last = affine.load %mail[63] : memref<64xi32>
      affine.store %last, %out[0] : memref<1xi32>
    }
    gpu.return
  }
}

{-# dialect_resources: {builtin: {bytes: "0x01000000FFFE0304"}} #-}

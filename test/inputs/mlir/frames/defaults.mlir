// Storage starts with the value that the source promises, in every threadgroup and every call.

// RUN: mtlc compile %s -o %t.mtl1 && mtlc inspect %t.mtl1 | FileCheck %s
// RUN: run-exactly %t.mtl1 --function globals --threadgroups 2 --input 2x4xi32=0 \
// RUN:   --expect 0=2x4xi32=10911,10901,10891,10881,10911,10901,10891,10881
// RUN: run-exactly %t.mtl1 --function doubled --input 100xf32=0 --expect 0=100xf32=3
// RUN: not ls %t.mtl1.safetensors

// CHECK: frame field 0 4 bytes at {{[0-9]+}}, initialized
// CHECK: fill b2 with bytes [0, 0, 192, 63]

memref.global "private" @count : memref<i32, 3> = dense<-3>
memref.global "private" @tens : memref<2x2xi16, 3> = dense<[[-10, -20], [-30, -40]]>
memref.global "private" @many : memref<999xf32, 3> = dense<920.0>
memref.global "private" @own : memref<2xindex, 5> = dense<[-1, 10001]>

func.func @globals(%out: memref<2x4xi32>) attributes {gpu.kernel, known_block_size = array<i32: 2, 2, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %last = arith.constant 998 : index
  %one = arith.constant 1 : i32
  %count = memref.get_global @count : memref<i32, 3>
  %tens = memref.get_global @tens : memref<2x2xi16, 3>
  %many = memref.get_global @many : memref<999xf32, 3>
  %own = memref.get_global @own : memref<2xindex, 5>
  %x = gpu.thread_id x
  %y = gpu.thread_id y
  %group = gpu.block_id x
  %row = arith.muli %y, %c2 : index
  %i = arith.addi %row, %x : index

  %old = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32, 3>) -> i32
  %low = memref.load %own[%c0] : memref<2xindex, 5>
  %high = memref.load %own[%c1] : memref<2xindex, 5>
  %both = arith.addi %low, %high : index
  memref.store %both, %own[%c1] : memref<2xindex, 5>
  gpu.barrier
  %a = memref.load %count[] : memref<i32, 3>
  %ten = memref.load %tens[%y, %x] : memref<2x2xi16, 3>
  %b = arith.extsi %ten : i16 to i32
  %at = arith.subi %last, %i : index
  %real = memref.load %many[%at] : memref<999xf32, 3>
  %c = arith.fptosi %real : f32 to i32
  %kept = memref.load %own[%c1] : memref<2xindex, 5>
  %d = arith.index_cast %kept : index to i32
  %ab = arith.addi %a, %b : i32
  %cd = arith.addi %c, %d : i32
  %sum = arith.addi %ab, %cd : i32
  memref.store %sum, %out[%group, %i] : memref<2x4xi32>
  return
}

memref.global "private" constant @halves : memref<100xf32> = dense<1.5>

func.func @doubled(%out: memref<100xf32>) {
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %copy = memref.alloc() : memref<100xf32>
  %halves = memref.get_global @halves : memref<100xf32>
  memref.copy %halves, %copy : memref<100xf32> to memref<100xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%sx = %c100, %sy = %c1, %sz = %c1) {
    %half = memref.load %copy[%x] : memref<100xf32>
    %sum = arith.addf %half, %half : f32
    memref.store %sum, %out[%x] : memref<100xf32>
    gpu.terminator
  }
  return
}

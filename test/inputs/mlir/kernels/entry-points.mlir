// Kernels keep their public names, and get legal, unique entry points.

// RUN: mtlc compile %s --partition module -o %t.mtl1
// RUN: mtlc inspect %t.mtl1 | FileCheck %s --check-prefix=NAMES
// RUN: mtlc run %t.mtl1 --function a.b --threadgroups 1 --input 1xi32=0 > %t.out
// RUN: mtlc run %t.mtl1 --function a_b --threadgroups 1 --input 1xi32=0 >> %t.out
// RUN: mtlc run %t.mtl1 --function __x --threadgroups 1 --input 1xi32=0 >> %t.out
// RUN: mtlc run %t.mtl1 --function new --threadgroups 1 --input 1xi32=0 >> %t.out
// RUN: mtlc run %t.mtl1 --function device --threadgroups 1 --input 1xi32=0 >> %t.out
// RUN: mtlc run %t.mtl1 --function complex --threadgroups 1 --input 1xi32=0 >> %t.out
// RUN: mtlc run %t.mtl1 --function main --threadgroups 1 --input 1xi32=0 >> %t.out
// RUN: FileCheck %s < %t.out

// NAMES:      kernel a.b{{$}}
// NAMES-NEXT: entry point a_b_1{{$}}
// NAMES:      kernel a_b{{$}}
// NAMES-NEXT: entry point a_b{{$}}
// NAMES:      kernel __x{{$}}
// NAMES-NEXT: entry point _x{{$}}
// NAMES:      kernel new{{$}}
// NAMES-NEXT: entry point new_{{$}}
// NAMES:      kernel device{{$}}
// NAMES-NEXT: entry point device_{{$}}
// NAMES:      kernel complex{{$}}
// NAMES-NEXT: entry point complex_{{$}}
// NAMES:      kernel main{{$}}
// NAMES-NEXT: entry point main0{{$}}

// CHECK: 1xi32=1
// CHECK: 1xi32=2
// CHECK: 1xi32=3
// CHECK: 1xi32=4
// CHECK: 1xi32=5
// CHECK: 1xi32=6
// CHECK: 1xi32=7

gpu.module @kernels {
  func.func @operator(%value: i32, %out: memref<1xi32>) {
    %zero = arith.constant 0 : index
    memref.store %value, %out[%zero] : memref<1xi32>
    return
  }

  gpu.func @a.b(%out: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %value = arith.constant 1 : i32
    func.call @operator(%value, %out) : (i32, memref<1xi32>) -> ()
    gpu.return
  }

  gpu.func @a_b(%out: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %value = arith.constant 2 : i32
    func.call @operator(%value, %out) : (i32, memref<1xi32>) -> ()
    gpu.return
  }

  gpu.func @__x(%out: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %value = arith.constant 3 : i32
    func.call @operator(%value, %out) : (i32, memref<1xi32>) -> ()
    gpu.return
  }

  gpu.func @new(%out: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %value = arith.constant 4 : i32
    func.call @operator(%value, %out) : (i32, memref<1xi32>) -> ()
    gpu.return
  }

  gpu.func @device(%out: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %value = arith.constant 5 : i32
    func.call @operator(%value, %out) : (i32, memref<1xi32>) -> ()
    gpu.return
  }

  gpu.func @complex(%out: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %value = arith.constant 6 : i32
    func.call @operator(%value, %out) : (i32, memref<1xi32>) -> ()
    gpu.return
  }

  gpu.func @main(%out: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %value = arith.constant 7 : i32
    func.call @operator(%value, %out) : (i32, memref<1xi32>) -> ()
    gpu.return
  }
}

// The allocations of a host function are temporaries too, and harsh mode still guards each.

// RUN: mtlc compile %s -o %t.mtl1 && mtlc inspect %t.mtl1 | FileCheck %s
// RUN: run-exactly %t.mtl1 --function main --input 2xi32=0 --input index=7 --expect 0=2xi32=5,9
// RUN: exits 1 mtlc run %t.mtl1 --function main --input 2xi32=0 --input index=8 --device cpu \
// RUN:   --cpu-mode harsh 2>&1 | FileCheck %s --check-prefix=FAULT

// CHECK:      function main(b0: mutable i32[s0], s1: index)
// CHECK-NEXT:   frame of 256 bytes, and slots sized at launch
// CHECK-NEXT:     b1: 32 bytes at 0
// CHECK-NEXT:     b2: i32[addi(s0, s1)] in slot 0
// CHECK-NEXT:   b1 = allocate i32[8]

// FAULT: it accessed byte 32 of binding 0, which has 32 bytes

func.func @main(%out: memref<?xi32>, %at: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %fixed = memref.alloc() : memref<8xi32>
  %count = memref.dim %out, %c0 : memref<?xi32>
  %size = arith.addi %count, %at : index
  %sized = memref.alloc(%size) {native.element_default = #native.element_default<typeId = 4, image = [9, 0, 0, 0]>} : memref<?xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %five = arith.constant 5 : i32
    memref.store %five, %fixed[%at] : memref<8xi32>
    gpu.terminator
  }
  %c7 = arith.constant 7 : index
  %a = memref.load %fixed[%c7] : memref<8xi32>
  %b = memref.load %sized[%at] : memref<?xi32>
  memref.store %a, %out[%c0] : memref<?xi32>
  memref.store %b, %out[%c1] : memref<?xi32>
  return
}

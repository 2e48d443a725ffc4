// Loops of `cf` and `scf.while` reach the MSL as `for`, with upstream's annotations as pragmas.

// RUN: rm -rf %t && mtlc compile %s -o %t.mtl1 --partition=module --emit msl=%t
// RUN: cat %t/*.metal | FileCheck %s --implicit-check-not='for (;;)'
// DEFINE: %{run} = run-everywhere %s --threadgroups 1 --input i32=4
// RUN: %{run} --function branches --input 4xi32=1,2,0,4 --expect 1=4xi32=3,2,0,4
// RUN: %{run} --function repeats --input 4xi32=1,2,3,4 --expect 1=4xi32=11,2,13,4
// RUN: %{run} --function unrolled --input 4xi32=1,2,3,4 --expect 1=4xi32=8,4,3,4

#twice = #llvm.loop_unroll<count = 2 : i32>

gpu.module @kernels {
  // CHECK-LABEL: kernel void branches(
  // CHECK:       #pragma unroll 2
  // CHECK-NEXT:  for (uint [[I:.*]] = 0u; int([[I]]) < int({{.*}}); [[I]]++)
  // CHECK:       break;
  gpu.func @branches(%n: i32, %data: memref<4xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    cf.br ^head(%zero, %zero : i32, i32)
  ^head(%i: i32, %sum: i32):
    %goes_on = arith.cmpi slt, %i, %n : i32
    cf.cond_br %goes_on, ^body, ^end
  ^body:
    %at = arith.index_cast %i : i32 to index
    %x = memref.load %data[%at] : memref<4xi32>
    %stops = arith.cmpi eq, %x, %zero : i32
    cf.cond_br %stops, ^end, ^step
  ^step:
    %more = arith.addi %sum, %x : i32
    %next = arith.addi %i, %one : i32
    cf.br ^head(%next, %more : i32, i32) {loop_annotation = #llvm.loop_annotation<unroll = #twice>}
  ^end:
    memref.store %sum, %data[%c0] : memref<4xi32>
    gpu.return
  }

  // CHECK-LABEL: kernel void repeats(
  // CHECK:       #pragma nounroll
  // CHECK-NEXT:  for (uint [[I:.*]] = 0u; int([[I]]) < int({{.*}}); [[I]] += 2u)
  gpu.func @repeats(%n: i32, %data: memref<4xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %zero = arith.constant 0 : i32
    %two = arith.constant 2 : i32
    %ten = arith.constant 10 : i32
    %last = scf.while (%i = %zero) : (i32) -> i32 {
      %goes_on = arith.cmpi slt, %i, %n : i32
      scf.condition(%goes_on) %i : i32
    } do {
    ^bb0(%i: i32):
      %at = arith.index_cast %i : i32 to index
      %x = memref.load %data[%at] : memref<4xi32>
      %y = arith.addi %x, %ten : i32
      memref.store %y, %data[%at] : memref<4xi32>
      %next = arith.addi %i, %two : i32
      scf.yield %next : i32
    } attributes {llvm.loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>}
    gpu.return
  }

  // The private array becomes values, and the aligned vector is one load.
  // CHECK-LABEL: kernel void unrolled(
  // CHECK-NOT:   Array
  // CHECK:       uint2 {{.*}} = binding0
  // CHECK-NOT:   for (
  gpu.func @unrolled(%n: i32, %data: memref<4xi32>) private(%own: memref<2xi32, #gpu.address_space<private>>)
      kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %pair = vector.load %data[%c0] {alignment = 8 : i64} : memref<4xi32>, vector<2xi32>
    vector.store %pair, %own[%c0] : memref<2xi32, #gpu.address_space<private>>, vector<2xi32>
    scf.for %i = %c0 to %c2 step %c1 {
      %other = arith.subi %c1, %i : index
      %x = memref.load %own[%other] : memref<2xi32, #gpu.address_space<private>>
      %y = arith.muli %x, %n : i32
      memref.store %y, %data[%i] : memref<4xi32>
    }
    gpu.return
  }
}

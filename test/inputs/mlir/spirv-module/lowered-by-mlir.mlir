// Kernels that MLIR's own passes lowered. Its serializer names a wrong predecessor for the loop in
// the header of the `scf.while`, and each kernel has its own arguments at the same bindings.

// RUN: mlir-opt %s -convert-gpu-to-spirv -spirv-lower-abi-attrs -spirv-update-vce \
// RUN:   | sed -n '/^  spirv.module/,/^  }/p' > %t.mlir
// RUN: mtlc compile %t.mlir -o %t.mtl1
// RUN: mtlc run %t.mtl1 --function nest --threadgroups 1 --input 4xi32=0 --input 4xf32=0 \
// RUN:   | FileCheck %s --check-prefix=NEST
// RUN: mtlc run %t.mtl1 --function nest --threadgroups 1 --input 4xi32=0 --input 4xf32=0 --cpu-mode harsh \
// RUN:   | FileCheck %s --check-prefix=NEST
// RUN: mtlc run %t.mtl1 --function second --threadgroups 1 --input 4xi32=9 | FileCheck %s

// NEST: 4xi32=16,20,24,28
// CHECK: 4xi32=0,1,9,9

!integers = memref<4xi32, #spirv.storage_class<StorageBuffer>>
!floats = memref<4xf32, #spirv.storage_class<StorageBuffer>>
#vce = #spirv.vce<v1.3, [Shader], [SPV_KHR_storage_buffer_storage_class]>

module attributes {gpu.container_module, spirv.target_env = #spirv.target_env<#vce, #spirv.resource_limits<>>} {
gpu.module @m {
  gpu.func @nest(%out: !integers, %unused: !floats) kernel
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [4,1,1]>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %z = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %t = gpu.thread_id x
    %n = gpu.block_dim x
    %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %z) -> i32 {
      %s = scf.for %j = %c0 to %n step %c1 iter_args(%b = %a) -> i32 {
        %x = arith.addi %b, %one : i32
        scf.yield %x : i32
      }
      scf.yield %s : i32
    }
    // MLIR leaves the result of a loop that never runs undefined.
    %turns = arith.addi %t, %c1 : index
    %w:2 = scf.while (%a = %z, %k = %c0) : (i32, index) -> (i32, index) {
      %s = scf.for %j = %c0 to %turns step %c1 iter_args(%b = %a) -> i32 {
        %x = arith.addi %b, %one : i32
        scf.yield %x : i32
      }
      %c = arith.cmpi ult, %k, %c3 : index
      scf.condition(%c) %s, %k : i32, index
    } do { ^bb0(%a: i32, %k: index):
      %k1 = arith.addi %k, %c1 : index
      scf.yield %a, %k1 : i32, index
    }
    memref.store %r, %out[%t] : !integers
    gpu.barrier
    %old = memref.atomic_rmw addi %w#0, %out[%t] : (i32, !integers) -> i32
    gpu.return
  }
  gpu.func @second(%out: !integers) kernel
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [2,1,1]>} {
    %t = gpu.thread_id x
    %x = arith.index_cast %t : index to i32
    memref.store %x, %out[%t] : !integers
    gpu.return
  }
}}

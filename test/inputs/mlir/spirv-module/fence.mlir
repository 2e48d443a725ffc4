// A fence that one thread takes never becomes a barrier.

// RUN: mtlc compile %s --msl-version 3.2 --min-os 15 -o %t.mtl1
// RUN: mtlc inspect %t.mtl1 --msl publish | FileCheck %s --check-prefix=MSL --implicit-check-not=barrier
// RUN: mtlc run %t.mtl1 --threadgroups 1 --input 2xi32=0 | FileCheck %s
// RUN: exits 1 mtlc compile %s --msl-version 3.0 -o %t.old.mtl1 2>&1 | FileCheck %s --check-prefix=OLD

// MSL: atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst, thread_scope_device)
// CHECK: 2xi32=1,1
// OLD: error: a memory fence without a barrier needs MSL 3.2
// OLD: help: pass --msl-version 3.2

!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0])>, StorageBuffer>
!element = !spirv.ptr<i32, StorageBuffer>

spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.GlobalVariable @index built_in("LocalInvocationIndex") : !spirv.ptr<i32, Input>
  spirv.GlobalVariable @out bind(0, 0) : !buffer
  spirv.func @publish() "None" {
    %zero = spirv.Constant 0 : i32
    %one = spirv.Constant 1 : i32
    %out = spirv.mlir.addressof @out : !buffer
    %data = spirv.AccessChain %out[%zero, %zero] : !buffer, i32, i32 -> !element
    %flag = spirv.AccessChain %out[%zero, %one] : !buffer, i32, i32 -> !element
    %index = spirv.mlir.addressof @index : !spirv.ptr<i32, Input>
    %thread = spirv.Load "Input" %index : i32
    %is_first = spirv.IEqual %thread, %zero : i32
    spirv.mlir.selection {
      spirv.BranchConditional %is_first, ^then, ^end
    ^then:
      spirv.Store "StorageBuffer" %data, %one : i32
      spirv.MemoryBarrier <Device>, <AcquireRelease|UniformMemory>
      spirv.Store "StorageBuffer" %flag, %one : i32
      spirv.Branch ^end
    ^end:
      spirv.mlir.merge
    }
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @publish, @index
  spirv.ExecutionMode @publish "LocalSize", 64, 1, 1
}

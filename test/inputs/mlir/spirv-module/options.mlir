// Specialization constants and the threadgroup size can come from the command line.

// RUN: mtlc run %s --threadgroup-size 3 --threadgroups 1 --input 1xi32=0 | FileCheck %s --check-prefix=DEFAULT
// RUN: mtlc run %s --threadgroup-size 3 --spec step=5 --threadgroups 1 --input 1xi32=0 | FileCheck %s
// RUN: mtlc run %s --threadgroup-size 3 --spec 4=5 --threadgroups 1 --input 1xi32=0 | FileCheck %s
// RUN: not mtlc compile %s -o %t.mtl1 2>&1 | FileCheck %s --check-prefix=UNSIZED
// RUN: not mtlc compile %s --threadgroup-size 2048 -o %t.mtl1 2>&1 | FileCheck %s --check-prefix=LARGE

// DEFAULT: 1xi32=21
// CHECK: 1xi32=15
// UNSIZED: the kernel has no threadgroup size
// LARGE: 1024

!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0])>, StorageBuffer>
!element = !spirv.ptr<i32, StorageBuffer>

spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.SpecConstant @step spec_id(4) = 7 : i32
  spirv.GlobalVariable @out bind(0, 0) : !buffer
  spirv.func @count() "None" {
    %zero = spirv.Constant 0 : i32
    %step = spirv.mlir.referenceof @step : i32
    %out = spirv.mlir.addressof @out : !buffer
    %p = spirv.AccessChain %out[%zero, %zero] : !buffer, i32, i32 -> !element
    %old = spirv.AtomicIAdd <Device> <None> %p, %step : !element
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @count
}

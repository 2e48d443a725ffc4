// Sparse bindings in two sets become dense ids, and an unused buffer keeps its place.

// RUN: mtlc compile %s -o %t.mtl1
// RUN: mtlc inspect %t.mtl1 | FileCheck %s --check-prefix=INFO
// RUN: mtlc inspect %t.mtl1 --msl subtract | FileCheck %s --check-prefix=MSL
// RUN: mtlc run %t.mtl1 --threadgroups 1 \
// RUN:   --input 1xi32=50 --input 1xi32=1000 --input 1xi32=8 --input 1xi32=0 | FileCheck %s

// INFO: binding 2 immutable
// INFO: binding 3 mutable
// INFO: argument 0 buffer (set 0, binding 2) at binding 0
// INFO: argument 1 buffer (set 0, binding 5) at binding 1
// INFO: argument 2 buffer (set 0, binding 30) at binding 2
// INFO: argument 3 buffer (set 1, binding 0) at binding 3

// MSL:      const device {{.*}} binding0 {{..}}id(0)
// MSL-NEXT: const device {{.*}} binding1 {{..}}id(1)
// MSL-NEXT: const device {{.*}} binding2 {{..}}id(2)
// MSL-NEXT: {{^ *}}device {{.*}} binding3 {{..}}id(3)

// CHECK: 1xi32=42

!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0])>, StorageBuffer>
!element = !spirv.ptr<i32, StorageBuffer>

spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.GlobalVariable @out bind(1, 0) : !buffer
  spirv.GlobalVariable @b bind(0, 30) : !buffer
  spirv.GlobalVariable @unused bind(0, 5) : !buffer
  spirv.GlobalVariable @a bind(0, 2) : !buffer
  spirv.func @subtract() "None" {
    %zero = spirv.Constant 0 : i32
    %a = spirv.mlir.addressof @a : !buffer
    %b = spirv.mlir.addressof @b : !buffer
    %out = spirv.mlir.addressof @out : !buffer
    %p = spirv.AccessChain %a[%zero, %zero] : !buffer, i32, i32 -> !element
    %q = spirv.AccessChain %b[%zero, %zero] : !buffer, i32, i32 -> !element
    %r = spirv.AccessChain %out[%zero, %zero] : !buffer, i32, i32 -> !element
    %x = spirv.Load "StorageBuffer" %p : i32
    %y = spirv.Load "StorageBuffer" %q : i32
    %difference = spirv.ISub %x, %y : i32
    spirv.Store "StorageBuffer" %r, %difference : i32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @subtract
  spirv.ExecutionMode @subtract "LocalSize", 1, 1, 1
}

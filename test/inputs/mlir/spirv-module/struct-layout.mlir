// An array of structs that hold a float3, a float packed behind it, and padding.

// RUN: mtlc run %s --threadgroups 1 \
// RUN:   --input 16xf32=0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15 | FileCheck %s

// CHECK: 16xf32=0,1,2,3,4,5,6,7,104,117,130,11,12,13,14,15

!particle = !spirv.struct<(vector<3xf32> [0], f32 [12], f32 [20])>
!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<!particle, stride=32> [0])>, StorageBuffer>

spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.GlobalVariable @particles bind(0, 0) : !buffer
  spirv.func @scale() "None" {
    %zero = spirv.Constant 0 : i32
    %one = spirv.Constant 1 : i32
    %two = spirv.Constant 2 : i32
    %particles = spirv.mlir.addressof @particles : !buffer
    %p = spirv.AccessChain %particles[%zero, %one, %zero]
        : !buffer, i32, i32, i32 -> !spirv.ptr<vector<3xf32>, StorageBuffer>
    %q = spirv.AccessChain %particles[%zero, %one, %two]
        : !buffer, i32, i32, i32 -> !spirv.ptr<f32, StorageBuffer>
    %position = spirv.Load "StorageBuffer" %p : vector<3xf32>
    %factor = spirv.Load "StorageBuffer" %q : f32
    %scaled = spirv.VectorTimesScalar %position, %factor : (vector<3xf32>, f32) -> vector<3xf32>
    spirv.Store "StorageBuffer" %p, %scaled : vector<3xf32>
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @scale
  spirv.ExecutionMode @scale "LocalSize", 1, 1, 1
}

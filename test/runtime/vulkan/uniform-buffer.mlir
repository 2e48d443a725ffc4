// A SPIR-V module's uniform buffer is bound as one, at the place that its set and binding give it.
// REQUIRES: vulkan
// RUN: %vulkan run-exactly %s --threadgroups 1 --input 1xi32=50 --input 1xi32=8 --expect 0=1xi32=42

!words = !spirv.ptr<!spirv.struct<(i32 [0]), Block>, StorageBuffer>
!uniform = !spirv.ptr<!spirv.struct<(i32 [0]), Block>, Uniform>

spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.GlobalVariable @amount bind(1, 0) : !uniform
  spirv.GlobalVariable @total bind(0, 3) : !words
  spirv.func @subtract() "None" {
    %zero = spirv.Constant 0 : i32
    %amount = spirv.mlir.addressof @amount : !uniform
    %total = spirv.mlir.addressof @total : !words
    %from = spirv.AccessChain %amount[%zero] : !uniform, i32 -> !spirv.ptr<i32, Uniform>
    %to = spirv.AccessChain %total[%zero] : !words, i32 -> !spirv.ptr<i32, StorageBuffer>
    %a = spirv.Load "StorageBuffer" %to : i32
    %b = spirv.Load "Uniform" %from : i32
    %difference = spirv.ISub %a, %b : i32
    spirv.Store "StorageBuffer" %to, %difference : i32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @subtract
  spirv.ExecutionMode @subtract "LocalSize", 1, 1, 1
}

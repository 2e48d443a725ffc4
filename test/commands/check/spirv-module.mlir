// A `spirv.module` has the lines of its ops and the names of its variables.
// RUN: %python -m planted %s

!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0])>, StorageBuffer>
!element = !spirv.ptr<i32, StorageBuffer>

// CASE: follow --threadgroups 1 --input 2xi32=1,7 --expect 2xi32=7,7
// CASE: follow --threadgroups 1 --input 2xi32=2,7
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.GlobalVariable @links bind(0, 3) : !buffer
  spirv.func @follow() "None" {
    %zero = spirv.Constant 0 : i32
    %links = spirv.mlir.addressof @links : !buffer
    %first = spirv.AccessChain %links[%zero, %zero] : !buffer, i32, i32 -> !element
    %index = spirv.Load "StorageBuffer" %first : i32
    %leads_on = spirv.INotEqual %index, %zero : i32
    spirv.mlir.selection {
      spirv.BranchConditional %leads_on, ^then, ^merge
    ^then:
      %next = spirv.AccessChain %links[%zero, %index] : !buffer, i32, i32 -> !element
      %found = spirv.Load "StorageBuffer" %next : i32
      // error: out of bounds: ... reads bytes 8 to 11 of `links` (argument 0), which has 8 bytes
      spirv.Store "StorageBuffer" %first, %found : i32
      spirv.Branch ^merge
    ^merge:
      spirv.mlir.merge
    }
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @follow
  spirv.ExecutionMode @follow "LocalSize", 1, 1, 1
}

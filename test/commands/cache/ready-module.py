# A `spirv.module` is cached by what is left of it once flags have been applied.
# RUN: %python %s %t

from builds import build, enter_scratch_folder, rebuild

TEXT = """spirv.module Logical GLSL450 requires
    #spirv.vce<v1.3, [Shader], [SPV_KHR_storage_buffer_storage_class]> {
  spirv.SpecConstant @factor spec_id(7) = 2 : i32
  spirv.GlobalVariable @out bind(0, 0) : !spirv.ptr<!spirv.struct<(i32 [0])>, StorageBuffer>
  spirv.func @fill() "None" {
    %zero = spirv.Constant 0 : i32
    %factor = spirv.mlir.referenceof @factor : i32
    %out = spirv.mlir.addressof @out : !spirv.ptr<!spirv.struct<(i32 [0])>, StorageBuffer>
    %at = spirv.AccessChain %out[%zero] : !spirv.ptr<!spirv.struct<(i32 [0])>, StorageBuffer>, i32
        -> !spirv.ptr<i32, StorageBuffer>
    spirv.Store "StorageBuffer" %at, %factor : i32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @fill
  spirv.ExecutionMode @fill "LocalSize", 1, 1, 1
}
"""

enter_scratch_folder()
assert build(TEXT).compiled == 1
assert rebuild("\n" + TEXT).compiled == 0
assert rebuild(TEXT.replace("= 2 :", "= 3 :")).compiled == 1
assert rebuild(TEXT, "--spec", "7=4").compiled == 1
assert rebuild(TEXT, "--threadgroup-size", "fill=2").compiled == 1

// Kernels keep their public names, and get legal, unique entry points.

// RUN: mtlc compile %s --partition module -o %t.mtl1
// RUN: mtlc inspect %t.mtl1 | FileCheck %s --check-prefix=NAMES
// RUN: mtlc run %t.mtl1 --function a.b --threadgroups 1 --input 1xi32=0 > %t.out
// RUN: mtlc run %t.mtl1 --function a_b --threadgroups 1 --input 1xi32=0 >> %t.out
// RUN: mtlc run %t.mtl1 --function __x --threadgroups 1 --input 1xi32=0 >> %t.out
// RUN: mtlc run %t.mtl1 --function new --threadgroups 1 --input 1xi32=0 >> %t.out
// RUN: mtlc run %t.mtl1 --function device --threadgroups 1 --input 1xi32=0 >> %t.out
// RUN: mtlc run %t.mtl1 --function complex --threadgroups 1 --input 1xi32=0 >> %t.out
// RUN: mtlc run %t.mtl1 --function main --threadgroups 1 --input 1xi32=0 >> %t.out
// RUN: FileCheck %s < %t.out

// NAMES:      kernel a.b{{$}}
// NAMES-NEXT: entry point a_b_1{{$}}
// NAMES:      kernel a_b{{$}}
// NAMES-NEXT: entry point a_b{{$}}
// NAMES:      kernel __x{{$}}
// NAMES-NEXT: entry point _x{{$}}
// NAMES:      kernel new{{$}}
// NAMES-NEXT: entry point new_{{$}}
// NAMES:      kernel device{{$}}
// NAMES-NEXT: entry point device_{{$}}
// NAMES:      kernel complex{{$}}
// NAMES-NEXT: entry point complex_{{$}}
// NAMES:      kernel main{{$}}
// NAMES-NEXT: entry point main0{{$}}

// CHECK: 1xi32=1
// CHECK: 1xi32=2
// CHECK: 1xi32=3
// CHECK: 1xi32=4
// CHECK: 1xi32=5
// CHECK: 1xi32=6
// CHECK: 1xi32=7

!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0])>, StorageBuffer>
!element = !spirv.ptr<i32, StorageBuffer>

spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.GlobalVariable @constant bind(0, 0) : !buffer
  spirv.func @operator(%value: i32) "None" {
    %zero = spirv.Constant 0 : i32
    %out = spirv.mlir.addressof @constant : !buffer
    %p = spirv.AccessChain %out[%zero, %zero] : !buffer, i32, i32 -> !element
    spirv.Store "StorageBuffer" %p, %value : i32
    spirv.Return
  }

  spirv.func @a.b() "None" {
    %value = spirv.Constant 1 : i32
    spirv.FunctionCall @operator(%value) : (i32) -> ()
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @a.b
  spirv.ExecutionMode @a.b "LocalSize", 1, 1, 1

  spirv.func @a_b() "None" {
    %value = spirv.Constant 2 : i32
    spirv.FunctionCall @operator(%value) : (i32) -> ()
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @a_b
  spirv.ExecutionMode @a_b "LocalSize", 1, 1, 1

  spirv.func @__x() "None" {
    %value = spirv.Constant 3 : i32
    spirv.FunctionCall @operator(%value) : (i32) -> ()
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @__x
  spirv.ExecutionMode @__x "LocalSize", 1, 1, 1

  spirv.func @new() "None" {
    %value = spirv.Constant 4 : i32
    spirv.FunctionCall @operator(%value) : (i32) -> ()
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @new
  spirv.ExecutionMode @new "LocalSize", 1, 1, 1

  spirv.func @device() "None" {
    %value = spirv.Constant 5 : i32
    spirv.FunctionCall @operator(%value) : (i32) -> ()
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @device
  spirv.ExecutionMode @device "LocalSize", 1, 1, 1

  spirv.func @complex() "None" {
    %value = spirv.Constant 6 : i32
    spirv.FunctionCall @operator(%value) : (i32) -> ()
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @complex
  spirv.ExecutionMode @complex "LocalSize", 1, 1, 1

  spirv.func @main() "None" {
    %value = spirv.Constant 7 : i32
    spirv.FunctionCall @operator(%value) : (i32) -> ()
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main
  spirv.ExecutionMode @main "LocalSize", 1, 1, 1
}

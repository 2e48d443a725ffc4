// RUN: mtlc-opt %s --mtlc-kernel-pipeline --mtlc-emit-spirv --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not='{{Restrict|NoContraction|OpTypeInt [0-9]+ 1|OpPhi}}'

// CHECK-LABEL: @interface(
// CHECK:       Version: 1.3
// CHECK:       OpCapability StorageBuffer8BitAccess
// CHECK:       OpMemoryModel Logical GLSL450
// CHECK:       OpEntryPoint GLCompute %[[MAIN:[0-9]+]] 'main'
// CHECK:       OpExecutionMode %[[MAIN]] LocalSize 8 4 2
// CHECK:       OpDecorate %[[UNUSED:[0-9]+]] Binding 0", "OpDecorate %[[UNUSED]] NonWritable
// CHECK:       OpDecorate %[[OUT:[0-9]+]] Binding 1", "OpDecorate %[[OUT]] Aliased
// CHECK:       OpMemberDecorate %[[CONSTANTS:[0-9]+]] 3 Offset 12
// CHECK:       %[[WORD:[0-9]+]] = OpTypeInt 32 0
// CHECK:       %[[CONSTANTS]] = OpTypeStruct %[[WORD]] %[[WORD]] %[[WORD]] %[[WORD]]"
func.func @interface(%unused: memref<f16>, %long: i64, %flag: i1, %out: memref<?xi1>)
    attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 8, 4, 2>} {
  %i = gpu.thread_id y
  memref.store %flag, %out[%i] : memref<?xi1>
  return
}

// -----

// 264 is AcquireRelease and WorkgroupMemory; 328 adds UniformMemory.
// CHECK-LABEL: @barriers(
// CHECK:       %[[BOTH:[0-9]+]] = OpConstant %{{[0-9]+}} 328
// CHECK:       %[[LOCAL:[0-9]+]] = OpConstant %{{[0-9]+}} 264
// CHECK:       OpControlBarrier %{{[0-9]+}} %{{[0-9]+}} %[[BOTH]]"
// CHECK:       OpLoopMerge %{{[0-9]+}} %{{[0-9]+}} Unroll
// CHECK:       OpControlBarrier %{{[0-9]+}} %{{[0-9]+}} %[[LOCAL]]"
func.func @barriers(%n: index) attributes {mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 8, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  gpu.barrier
  scf.for %i = %c0 to %n step %c1 {
    gpu.barrier {mtlc.threadgroup_only}
  } {mtlc.unroll}
  return
}

// -----

// A binding has one variable for each type of access, and a vector access is one instruction.
// CHECK-LABEL: @views(
// CHECK:       ArrayStride 4"
// CHECK:       Binding 0
// CHECK:       ArrayStride 16"
// CHECK:       Binding 0
// CHECK:       %[[VECTOR:[0-9]+]] = OpTypeVector %{{[0-9]+}} 4
// CHECK:       OpLoad %[[VECTOR]]
// CHECK:       OpGroupNonUniformFAdd
// CHECK:       OpStore
func.func @views(%m: memref<8xf32>) attributes {
    mtlc.kernel = "k", mtlc.threadgroup_size = array<i32: 32, 1, 1>, mtlc.schedule = {name = "test"}} {
  %c4 = arith.constant 4 : index
  %v = vector.load %m[%c4] {alignment = 16} : memref<8xf32>, vector<4xf32>
  %x = vector.extract %v[2] : f32 from vector<4xf32>
  %sum = gpu.subgroup_reduce add %x : (f32) -> f32
  memref.store %sum, %m[%c4] : memref<8xf32>
  return
}

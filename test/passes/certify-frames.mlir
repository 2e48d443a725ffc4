// RUN: mtlc-opt %s --mtlc-module-pipeline | FileCheck %s --check-prefix=PLAIN --implicit-check-not=native.frame
// RUN: mtlc-opt %s --mtlc-module-pipeline=certify -o %t.once && FileCheck %s < %t.once
// RUN: mtlc-opt %t.once --mtlc-module-pipeline=certify | diff %t.once -
// RUN: mtlc-opt %t.once --mtlc-certify-frames | FileCheck %s --check-prefix=PLAIN --implicit-check-not=native.frame

// PLAIN: func.func @sum(

// CHECK: native.frame_checkpoint = #native.frame_checkpoint<layout = {gpu_family = "apple7", threadgroup_memory = 32768 : i64, version = 1 : i64}, functions = [@sum, @square_dispatch_0, @square]>

// The frame has the memory and the barriers of the reduction, and the code stays as it was.
// CHECK-LABEL: func.func @sum(
// CHECK-SAME:  #native.frame<size = 8, alignment = 4, checksum = [[SUM:[0-9]+]], continuations = [0, 1],
// CHECK-SAME:  #native.frame_inputs<signature = (memref<64xi32>, memref<64xi32>) -> (), identity = [{{[0-9]+}}, 0, 3], abi = [8, 4, [[SUM]], 1],
// CHECK:       gpu.all_reduce
func.func @sum(%in: memref<64xi32>, %out: memref<64xi32>) attributes {gpu.kernel, known_block_size = array<i32: 64, 1, 1>} {
  %i = gpu.thread_id x
  %x = memref.load %in[%i] : memref<64xi32>
  %sum = gpu.all_reduce add %x uniform {} : (i32) -> i32
  memref.store %sum, %out[%i] : memref<64xi32>
  return
}

// CHECK-LABEL: func.func @square(
// CHECK-SAME:  fields = [#native.frame_field<kind = 1, flags = 0, offset = 0, size = 64, alignment = 256, reserved = 0>]
// CHECK-SAME:  identity = [{{[0-9]+}}, 1, 1]
// CHECK-SAME:  <identity = [0, 0, 0, 64], types = [memref<4x4xi32>]>, #native.frame_site<identity = [1, 0, 0, 0], types = []>]
func.func @square(%a: tensor<4x4xi32>) -> tensor<4x4xi32> {
  %b = linalg.matmul ins(%a, %a : tensor<4x4xi32>, tensor<4x4xi32>) outs(%a : tensor<4x4xi32>) -> tensor<4x4xi32>
  %c = linalg.matmul ins(%b, %b : tensor<4x4xi32>, tensor<4x4xi32>) outs(%b : tensor<4x4xi32>) -> tensor<4x4xi32>
  return %c : tensor<4x4xi32>
}

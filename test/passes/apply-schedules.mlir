// RUN: mtlc-opt %s --mtlc-module-pipeline --mtlc-apply-schedules | FileCheck %s
// RUN: mtlc-opt %s --mtlc-module-pipeline=gpu-family=mac2 --mtlc-apply-schedules=gpu-family=mac2 \
// RUN:   | FileCheck %s --check-prefix=ANY-WIDTH --implicit-check-not=gpu.shuffle --implicit-check-not=gpu.subgroup

// Vectors, and then the three elements that are left over.
// CHECK-LABEL: func.func @ragged_dispatch_0(%{{.*}}: memref<1001x3xf32>, %{{.*}}: memref<1001x3xf32>) attributes
// CHECK: vector.load {{.*}} {alignment = 16 : i64}
// CHECK-COUNT-4: arith.negf
// CHECK: vector.store
// CHECK: memref.load
// CHECK-NEXT: arith.negf
func.func @ragged(%x: tensor<1001x3xf32>) -> tensor<1001x3xf32> {
  %r = arith.negf %x : tensor<1001x3xf32>
  return %r : tensor<1001x3xf32>
}

// Rows of dynamic length are vectors when four divides the length.
// CHECK-LABEL: func.func @dynamic_dispatch_0(
// CHECK: arith.andi
// CHECK: scf.if
// CHECK: vector.load
// CHECK: gpu.subgroup_reduce add
// CHECK: } else {
// CHECK-NOT: vector.load
// CHECK: gpu.subgroup_reduce add
// ANY-WIDTH-LABEL: func.func @dynamic_dispatch_0(
// ANY-WIDTH: gpu.barrier
func.func @dynamic(%x: tensor<?x?xf32>, %init: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<?x?xf32>) outs(%init : tensor<?xf32>) dimensions = [1]
  return %r : tensor<?xf32>
}

// A short row is read once and stays in registers.
// CHECK-LABEL: func.func @softmax_dispatch_0(
// CHECK: vector.load
// CHECK-NOT: vector.load
// CHECK-COUNT-4: math.exp
// CHECK-NOT: {{vector.load|math.exp}}
// CHECK: return
func.func @softmax(%x: tensor<77x128xf32>) -> tensor<77x128xf32> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<77x128xf32>) outs(%x : tensor<77x128xf32>) -> tensor<77x128xf32>
  return %r : tensor<77x128xf32>
}

// The attribute sets the tile: two slabs of 8 levels, each 4 wider than its side.
// CHECK-LABEL: func.func @tuned_dispatch_0(
// CHECK-SAME: mtlc.threadgroup_size = array<i32: 64, 1, 1>
// CHECK-DAG: memref.alloc() : memref<288xf32, #gpu.address_space<workgroup>>
// CHECK-DAG: memref.alloc() : memref<544xf32, #gpu.address_space<workgroup>>
// CHECK-COUNT-8: math.fma {{.*}} : vector<4xf32>
func.func @tuned(%a: tensor<99x99xf32>) -> tensor<99x99xf32> {
  %r = linalg.matmul {mtlc.schedule = {tile_m = 32, tile_n = 64, tile_k = 8, block_m = 4, block_n = 8, split = 1}}
      ins(%a, %a : tensor<99x99xf32>, tensor<99x99xf32>) outs(%a : tensor<99x99xf32>) -> tensor<99x99xf32>
  return %r : tensor<99x99xf32>
}

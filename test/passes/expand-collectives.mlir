// RUN: mtlc-opt %s --mtlc-expand-collectives | FileCheck %s --check-prefixes=CHECK,APPLE
// RUN: mtlc-opt %s --mtlc-expand-collectives=gpu-family=mac2 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,MAC --implicit-check-not=mtlc.simd_width

// CHECK-LABEL: @sizes(
// APPLE-SAME:  mtlc.simd_width = 32
// CHECK-NEXT:  arith.constant 40 : index
// CHECK-NEXT:  arith.constant 0 : index
// APPLE-NEXT:  arith.constant 32 : index
// APPLE-NEXT:  arith.constant 2 : index
// MAC-NEXT:    gpu.subgroup_size
// MAC-NEXT:    %[[LAST:.*]] = arith.constant 39 : index
// MAC-NEXT:    %[[SIZE:.*]] = gpu.subgroup_size
// MAC-NEXT:    arith.divui %[[LAST]], %[[SIZE]]
func.func @sizes() attributes {mtlc.kernel = "sizes", mtlc.threadgroup_size = array<i32: 1, 40, 1>} {
  %0 = gpu.block_dim y
  %1 = gpu.thread_id x
  %2 = gpu.subgroup_size : index
  %3 = gpu.num_subgroups : index
  return
}

// What Metal has costs one op.
// CHECK-LABEL: @native(
// CHECK-NEXT:  arith.constant
// CHECK-NEXT:  %[[SUM:.*]] = gpu.subgroup_reduce add %arg0 : (f32)
// CHECK-NEXT:  arith.constant
// CHECK-NEXT:  gpu.shuffle xor %[[SUM]], %arg1
// CHECK-NEXT:  return
func.func @native(%x: f32, %offset: i32)
    attributes {mtlc.kernel = "native", mtlc.threadgroup_size = array<i32: 32, 1, 1>} {
  %width = arith.constant 8 : i32
  %sum = gpu.subgroup_reduce add %x : (f32) -> f32
  %moved, %valid = gpu.shuffle xor %sum, %offset, %width : f32
  return
}

// CHECK-LABEL:   @full_cluster(
// CHECK-NOT:     gpu.subgroup_reduce
// CHECK-COUNT-2: gpu.shuffle xor
// CHECK-NOT:     gpu.shuffle
func.func @full_cluster(%x: f32)
    attributes {mtlc.kernel = "full_cluster", mtlc.threadgroup_size = array<i32: 12, 1, 1>} {
  %sum = gpu.subgroup_reduce add %x cluster(size = 4) : (f32) -> f32
  return
}

// The last cluster has one lane, so the active lanes are looked up.
// CHECK-LABEL:   @ragged_cluster(
// CHECK:         gpu.subgroup_reduce or
// CHECK-COUNT-2: gpu.shuffle idx
func.func @ragged_cluster(%x: f32)
    attributes {mtlc.kernel = "ragged_cluster", mtlc.threadgroup_size = array<i32: 13, 1, 1>} {
  %sum = gpu.subgroup_reduce add %x cluster(size = 4) : (f32) -> f32
  return
}

// Two reductions share their memory, which has room for the narrowest SIMD groups.
// CHECK-LABEL:   @all_reduce(
// APPLE-NEXT:    memref.alloc() : memref<3xi32, #gpu.address_space<workgroup>>
// MAC-NEXT:      memref.alloc() : memref<9xi32, #gpu.address_space<workgroup>>
// CHECK-NOT:     memref.alloc
// CHECK-COUNT-4: gpu.barrier {mtlc.threadgroup_only}
func.func @all_reduce(%x: i32)
    attributes {mtlc.kernel = "all_reduce", mtlc.threadgroup_size = array<i32: 70, 1, 1>} {
  %sum = gpu.all_reduce add %x {} : (i32) -> i32
  %most = gpu.all_reduce maxsi %x {} : (i32) -> i32
  return
}

// RUN: mtlc-opt %s --mtlc-select-exports \
// RUN:   | FileCheck %s --check-prefixes=KERNEL,HOST --implicit-check-not='{{func.func|memref.global}}'
// RUN: mtlc-opt %s --mtlc-select-exports=kernel=exported \
// RUN:   | FileCheck %s --check-prefix=KERNEL --implicit-check-not='{{func.func|memref.global}}'
// RUN: mtlc-opt %s --mtlc-select-exports=kernel=on_tensors \
// RUN:   | FileCheck %s --check-prefix=HOST --implicit-check-not='{{func.func|memref.global}}'

// KERNEL: memref.global constant @table
// KERNEL: func.func @helper() {
// KERNEL: func.func @symbol() attributes {mtlc.kernel = "exported"}
memref.global constant @table : memref<i32> = dense<1>
memref.global constant @unused : memref<i32> = dense<2>
func.func @helper() {
  %table = memref.get_global @table : memref<i32>
  return
}
func.func @symbol() attributes {mtlc.kernel = "exported"} {
  call @helper() : () -> ()
  return
}

// HOST: func.func private @inner({{.*}}) -> tensor<f32> {
// HOST: func.func @on_tensors({{.*}} attributes {mtlc.host}
func.func private @inner(%x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}
func.func @on_tensors(%x: tensor<f32>) -> tensor<f32> {
  %y = call @inner(%x) : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

func.func private @uncalled(%x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}
func.func @only_scalars(%x: f32) -> f32 {
  return %x : f32
}

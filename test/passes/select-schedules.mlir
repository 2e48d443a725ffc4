// Each schedule is chosen by an op's structure. A size in brackets is first a number that no tile
// divides, and then dynamic.
//
// RUN: sed -E 's/\[([0-9]+)\]x/\1x/g' %s | mtlc-opt --mtlc-select-exports --mtlc-generalize \
// RUN:   --mtlc-resolve-sizes --mtlc-form-dispatches --mtlc-select-schedules \
// RUN:   | FileCheck %s
// RUN: sed -E 's/\[[0-9]+\]x/?x/g' %s | mtlc-opt --mtlc-module-pipeline | FileCheck %s

// CHECK-LABEL: func.func @add_dispatch_0(
// CHECK-SAME: name = "elementwise"
func.func @add(%a: tensor<[1001]x[37]xf32>) -> tensor<[1001]x[37]xf32> {
  %r = arith.addf %a, %a : tensor<[1001]x[37]xf32>
  return %r : tensor<[1001]x[37]xf32>
}

// CHECK-LABEL: func.func @transpose_dispatch_0(
// CHECK-SAME: name = "transpose"
func.func @transpose(%a: tensor<[1001]x[37]xf32>, %r: tensor<[37]x[1001]xf32>) -> tensor<[37]x[1001]xf32> {
  %t = linalg.transpose ins(%a : tensor<[1001]x[37]xf32>)
      outs(%r : tensor<[37]x[1001]xf32>) permutation = [1, 0]
  return %t : tensor<[37]x[1001]xf32>
}

// CHECK-LABEL: func.func @matmul_dispatch_0(
// CHECK-SAME: name = "contraction{{(_sum)?}}"
// CHECK-SAME: "matmul_dispatch_0_matrices"
func.func @matmul(%a: tensor<[1001]x[773]xf32>, %b: tensor<[773]x[517]xf32>, %c: tensor<[1001]x[517]xf32>) -> tensor<[1001]x[517]xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<[1001]x[773]xf32>, tensor<[773]x[517]xf32>)
      outs(%c : tensor<[1001]x[517]xf32>) -> tensor<[1001]x[517]xf32>
  return %r : tensor<[1001]x[517]xf32>
}

// CHECK-LABEL: func.func @conv_dispatch_0(
// CHECK-SAME: name = "convolution"
func.func @conv(%x: tensor<[3]x[7]x[39]xf32>, %w: tensor<[11]x[7]x3xf32>, %y: tensor<[3]x[11]x[37]xf32>) -> tensor<[3]x[11]x[37]xf32> {
  %r = linalg.conv_1d_ncw_fcw ins(%x, %w : tensor<[3]x[7]x[39]xf32>, tensor<[11]x[7]x3xf32>)
      outs(%y : tensor<[3]x[11]x[37]xf32>) -> tensor<[3]x[11]x[37]xf32>
  return %r : tensor<[3]x[11]x[37]xf32>
}

// CHECK-LABEL: func.func @tiny_rows_dispatch_0(
// CHECK-SAME: name = "thread_reduction"
func.func @tiny_rows(%x: tensor<[100001]x3xf32>, %init: tensor<[100001]xf32>) -> tensor<[100001]xf32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<[100001]x3xf32>)
      outs(%init : tensor<[100001]xf32>) dimensions = [1]
  return %r : tensor<[100001]xf32>
}

// CHECK-LABEL: func.func @short_rows_dispatch_0(
// CHECK-SAME: name = "simd_reduction"
func.func @short_rows(%x: tensor<[100001]x29xf32>, %init: tensor<[100001]xf32>) -> tensor<[100001]xf32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<[100001]x29xf32>)
      outs(%init : tensor<[100001]xf32>) dimensions = [1]
  return %r : tensor<[100001]xf32>
}

// CHECK-LABEL: func.func @long_rows_dispatch_0(
// CHECK-SAME: name = "threadgroup_reduction"
func.func @long_rows(%x: tensor<[1001]x[5003]xf32>, %init: tensor<[1001]xf32>) -> tensor<[1001]xf32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<[1001]x[5003]xf32>)
      outs(%init : tensor<[1001]xf32>) dimensions = [1]
  return %r : tensor<[1001]xf32>
}

// CHECK-LABEL: func.func @columns_dispatch_0(
// CHECK: name = "column_reduction"
func.func @columns(%x: tensor<[1001]x[5003]xf32>, %init: tensor<[5003]xf32>) -> tensor<[5003]xf32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<[1001]x[5003]xf32>)
      outs(%init : tensor<[5003]xf32>) dimensions = [0]
  return %r : tensor<[5003]xf32>
}

// CHECK-LABEL: func.func @total_dispatch_0(
// CHECK-SAME: name = "threadgroup_reduction"
// CHECK-SAME: "total_dispatch_0_{{(split|stage_0)}}
func.func @total(%x: tensor<[1000003]xf32>, %init: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<[1000003]xf32>)
      outs(%init : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// Taking each term from the total is a sum. Taking the total from each term depends on the order.
// CHECK-LABEL: func.func @difference_dispatch_0(
// CHECK-SAME: name = "threadgroup_reduction"
func.func @difference(%x: tensor<[1001]x[37]xf32>, %init: tensor<[1001]xf32>) -> tensor<[1001]xf32> {
  %r = linalg.reduce { arith.subf } ins(%x : tensor<[1001]x[37]xf32>)
      outs(%init : tensor<[1001]xf32>) dimensions = [1]
  return %r : tensor<[1001]xf32>
}

// CHECK-LABEL: func.func @ordered_dispatch_0(
// CHECK-SAME: name = "general"
func.func @ordered(%x: tensor<[1001]x[37]xf32>, %init: tensor<[1001]xf32>) -> tensor<[1001]xf32> {
  %r = linalg.reduce ins(%x : tensor<[1001]x[37]xf32>) outs(%init : tensor<[1001]xf32>)
      dimensions = [1] (%term: f32, %total: f32) {
    %next = arith.subf %term, %total : f32
    linalg.yield %next : f32
  }
  return %r : tensor<[1001]xf32>
}

// CHECK-LABEL: func.func @diagonal_dispatch_0(
// CHECK-SAME: name = "general_in_place"
func.func @diagonal(%x: tensor<[37]xf32>, %m: tensor<[37]x[37]xf32>) -> tensor<[37]x[37]xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<[37]xf32>)
      outs(%m : tensor<[37]x[37]xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<[37]x[37]xf32>
  return %r : tensor<[37]x[37]xf32>
}

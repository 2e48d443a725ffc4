// Products of ragged sizes, by `simdgroup_matrix` on a GPU that has it. The elements are small
// integers, so the sums are exact, and each has a weight by its place. NumPy gave the result.

// RUN: mtlc compile -q %s -o %t.mtl1

// RUN: run-exactly %t.mtl1 --function product_f32 --expect f32=14166810
func.func @product_f32() -> tensor<f32> {
  %a, %b = call @operands() : () -> (tensor<70x50xf32>, tensor<50x90xf32>)
  %zeros = arith.constant dense<0.0> : tensor<70x90xf32>
  %c = linalg.matmul ins(%a, %b : tensor<70x50xf32>, tensor<50x90xf32>)
      outs(%zeros : tensor<70x90xf32>) -> tensor<70x90xf32>
  %sum = call @weighted_sum(%c) : (tensor<70x90xf32>) -> tensor<f32>
  return %sum : tensor<f32>
}

// RUN: run-exactly %t.mtl1 --function product_f16 --expect f32=14166810
func.func @product_f16() -> tensor<f32> {
  %a, %b = call @operands() : () -> (tensor<70x50xf32>, tensor<50x90xf32>)
  %left = arith.truncf %a : tensor<70x50xf32> to tensor<70x50xf16>
  %right = arith.truncf %b : tensor<50x90xf32> to tensor<50x90xf16>
  %zeros = arith.constant dense<0.0> : tensor<70x90xf32>
  %c = linalg.matmul ins(%left, %right : tensor<70x50xf16>, tensor<50x90xf16>)
      outs(%zeros : tensor<70x90xf32>) -> tensor<70x90xf32>
  %sum = call @weighted_sum(%c) : (tensor<70x90xf32>) -> tensor<f32>
  return %sum : tensor<f32>
}

func.func private @operands() -> (tensor<70x50xf32>, tensor<50x90xf32>) {
  %a = tensor.generate {
  ^bb0(%i: index, %j: index):
    %n = affine.apply affine_map<(i, j) -> ((3 * i + j) mod 11)>(%i, %j)
    %whole = arith.index_cast %n : index to i32
    %x = arith.sitofp %whole : i32 to f32
    tensor.yield %x : f32
  } : tensor<70x50xf32>
  %b = tensor.generate {
  ^bb0(%i: index, %j: index):
    %n = affine.apply affine_map<(i, j) -> ((i + 5 * j) mod 4)>(%i, %j)
    %whole = arith.index_cast %n : index to i32
    %x = arith.sitofp %whole : i32 to f32
    tensor.yield %x : f32
  } : tensor<50x90xf32>
  return %a, %b : tensor<70x50xf32>, tensor<50x90xf32>
}

func.func private @weighted_sum(%c: tensor<70x90xf32>) -> tensor<f32> {
  %weights = tensor.generate {
  ^bb0(%i: index, %j: index):
    %n = affine.apply affine_map<(i, j) -> ((i + 2 * j) mod 13)>(%i, %j)
    %whole = arith.index_cast %n : index to i32
    %x = arith.sitofp %whole : i32 to f32
    tensor.yield %x : f32
  } : tensor<70x90xf32>
  %terms = arith.mulf %c, %weights : tensor<70x90xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce {arith.addf} ins(%terms : tensor<70x90xf32>) outs(%zero : tensor<f32>) dimensions = [0, 1]
  return %sum : tensor<f32>
}

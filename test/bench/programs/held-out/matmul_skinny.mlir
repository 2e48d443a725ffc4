// A few rows times a large matrix, as in decoding a small batch with a language model.
func.func @matmul_skinny(%a: tensor<24x3072xf32>, %b: tensor<3072x8192xf32>) -> tensor<24x8192xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<24x8192xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<24x8192xf32>) -> tensor<24x8192xf32>
  %c = linalg.matmul ins(%a, %b : tensor<24x3072xf32>, tensor<3072x8192xf32>)
                     outs(%init : tensor<24x8192xf32>) -> tensor<24x8192xf32>
  return %c : tensor<24x8192xf32>
}

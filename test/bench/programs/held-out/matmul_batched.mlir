// Many small products: the attention scores of a vision transformer.
func.func @matmul_batched(%a: tensor<192x197x64xf32>, %b: tensor<192x64x197xf32>) -> tensor<192x197x197xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<192x197x197xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<192x197x197xf32>) -> tensor<192x197x197xf32>
  %c = linalg.batch_matmul ins(%a, %b : tensor<192x197x64xf32>, tensor<192x64x197xf32>)
                           outs(%init : tensor<192x197x197xf32>) -> tensor<192x197x197xf32>
  return %c : tensor<192x197x197xf32>
}

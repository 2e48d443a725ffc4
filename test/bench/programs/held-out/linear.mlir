// A linear layer: the weights are stored transposed, and the sum starts from the bias.
#x = affine_map<(m, n, k) -> (m, k)>
#w = affine_map<(m, n, k) -> (n, k)>
#y = affine_map<(m, n, k) -> (m, n)>
func.func @linear(%x: tensor<1536x768xf32>, %w: tensor<3072x768xf32>, %bias: tensor<3072xf32>) -> tensor<1536x3072xf32> {
  %empty = tensor.empty() : tensor<1536x3072xf32>
  %init = linalg.broadcast ins(%bias : tensor<3072xf32>) outs(%empty : tensor<1536x3072xf32>) dimensions = [0]
  %y = linalg.matmul indexing_maps = [#x, #w, #y] ins(%x, %w : tensor<1536x768xf32>, tensor<3072x768xf32>)
                     outs(%init : tensor<1536x3072xf32>) -> tensor<1536x3072xf32>
  return %y : tensor<1536x3072xf32>
}

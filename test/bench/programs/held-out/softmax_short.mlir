// Softmax over short rows: attention within windows of 7x7.
func.func @softmax_short(%x: tensor<301056x49xf32>) -> tensor<301056x49xf32> {
  %init = tensor.empty() : tensor<301056x49xf32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<301056x49xf32>)
                      outs(%init : tensor<301056x49xf32>) -> tensor<301056x49xf32>
  return %y : tensor<301056x49xf32>
}

// Sums down the columns: the gradient of a bias.
func.func @column_sum(%x: tensor<16384x1280xf32>) -> tensor<1280xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<1280xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<1280xf32>) -> tensor<1280xf32>
  %sums = linalg.reduce { arith.addf } ins(%x : tensor<16384x1280xf32>)
                        outs(%init : tensor<1280xf32>) dimensions = [0]
  return %sums : tensor<1280xf32>
}

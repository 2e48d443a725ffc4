// A deep product whose first operand is transposed: the gradient of a linear layer's weights.
#a = affine_map<(m, n, k) -> (k, m)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
func.func @weight_gradient(%a: tensor<4096x1280xf32>, %b: tensor<4096x640xf32>) -> tensor<1280x640xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<1280x640xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<1280x640xf32>) -> tensor<1280x640xf32>
  %c = linalg.matmul indexing_maps = [#a, #b, #c] ins(%a, %b : tensor<4096x1280xf32>, tensor<4096x640xf32>)
                     outs(%init : tensor<1280x640xf32>) -> tensor<1280x640xf32>
  return %c : tensor<1280x640xf32>
}

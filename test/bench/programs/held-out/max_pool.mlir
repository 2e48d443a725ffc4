// The largest value in each 3x3 window, with stride 2, as at the start of a residual network.
func.func @max_pool(%x: tensor<16x64x113x113xf32>) -> tensor<16x64x56x56xf32> {
  %lowest = arith.constant 0xFF800000 : f32
  %window = tensor.empty() : tensor<3x3xf32>
  %empty = tensor.empty() : tensor<16x64x56x56xf32>
  %init = linalg.fill ins(%lowest : f32) outs(%empty : tensor<16x64x56x56xf32>) -> tensor<16x64x56x56xf32>
  %y = linalg.pooling_nchw_max {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%x, %window : tensor<16x64x113x113xf32>, tensor<3x3xf32>)
      outs(%init : tensor<16x64x56x56xf32>) -> tensor<16x64x56x56xf32>
  return %y : tensor<16x64x56x56xf32>
}

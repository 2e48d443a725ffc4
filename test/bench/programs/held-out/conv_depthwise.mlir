// A padded 3x3 convolution of each channel on its own, as in a mobile network.
func.func @conv_depthwise(%x: tensor<16x144x56x56xf32>, %w: tensor<144x3x3xf32>) -> tensor<16x144x56x56xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<16x144x56x56xf32> to tensor<16x144x58x58xf32>
  %empty = tensor.empty() : tensor<16x144x56x56xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<16x144x56x56xf32>) -> tensor<16x144x56x56xf32>
  %y = linalg.depthwise_conv_2d_nchw_chw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%padded, %w : tensor<16x144x58x58xf32>, tensor<144x3x3xf32>)
      outs(%init : tensor<16x144x56x56xf32>) -> tensor<16x144x56x56xf32>
  return %y : tensor<16x144x56x56xf32>
}

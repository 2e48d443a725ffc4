// A 3x3 convolution of stride 2 with the channels last, which halves an image.
func.func @conv_strided(%x: tensor<8x57x57x128xf32>, %w: tensor<3x3x128x256xf32>) -> tensor<8x28x28x256xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8x28x28x256xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<8x28x28x256xf32>) -> tensor<8x28x28x256xf32>
  %y = linalg.conv_2d_nhwc_hwcf {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%x, %w : tensor<8x57x57x128xf32>, tensor<3x3x128x256xf32>)
      outs(%init : tensor<8x28x28x256xf32>) -> tensor<8x28x28x256xf32>
  return %y : tensor<8x28x28x256xf32>
}

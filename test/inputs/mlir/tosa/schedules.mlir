// Layers are fused, and get the fast schedules.

// RUN: mtlc compile %s -o %t.mtl1 --emit ir=%t.mlir
// RUN: grep 'func.func @[a-z]*_dispatch_[0-9]*(' %t.mlir | grep -o '[{ ]name = "[a-z_]*"' \
// RUN:   | FileCheck %s --implicit-check-not=name

// CHECK: name = "{{convolution|contraction_sum}}"
func.func @quantized(%x: tensor<1x56x56x64xi8>, %w: tensor<64x3x3x64xi8>, %bias: tensor<64xi32>) -> tensor<1x56x56x64xi8> {
  %low = "tosa.const"() {values = dense<-128> : tensor<1xi8>} : () -> tensor<1xi8>
  %z8 = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %z32 = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %scale = "tosa.const"() {values = dense<1518500250> : tensor<64xi32>} : () -> tensor<64xi32>
  %shift = "tosa.const"() {values = dense<40> : tensor<64xi8>} : () -> tensor<64xi8>
  %sums = tosa.conv2d %x, %w, %bias, %low, %z8 {acc_type = i32, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (tensor<1x56x56x64xi8>, tensor<64x3x3x64xi8>, tensor<64xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x56x56x64xi32>
  %r = tosa.rescale %sums, %scale, %shift, %z32, %low {scale32 = true, rounding_mode = DOUBLE_ROUND,
      per_channel = true, input_unsigned = false, output_unsigned = false}
      : (tensor<1x56x56x64xi32>, tensor<64xi32>, tensor<64xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x56x56x64xi8>
  return %r : tensor<1x56x56x64xi8>
}

// CHECK: name = "{{convolution|contraction_sum}}"
func.func @residual(%x: tensor<?x56x56x64xf32>, %w: tensor<64x64x3x3xf32>, %bias: tensor<64xf32>) -> tensor<?x56x56x64xf32> {
  %z = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %t = tosa.transpose %w {perms = array<i32: 0, 2, 3, 1>} : (tensor<64x64x3x3xf32>) -> tensor<64x3x3x64xf32>
  %a = tosa.conv2d %x, %t, %bias, %z, %z {acc_type = f32, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (tensor<?x56x56x64xf32>, tensor<64x3x3x64xf32>, tensor<64xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<?x56x56x64xf32>
  %b = tosa.add %a, %x : (tensor<?x56x56x64xf32>, tensor<?x56x56x64xf32>) -> tensor<?x56x56x64xf32>
  %r = tosa.clamp %b {min_val = 0.0 : f32, max_val = 6.0 : f32} : (tensor<?x56x56x64xf32>) -> tensor<?x56x56x64xf32>
  return %r : tensor<?x56x56x64xf32>
}

// CHECK: name = "contraction{{(_sum)?}}"
func.func @dense(%x: tensor<256x384xf16>, %w: tensor<1x384x512xf16>, %bias: tensor<1x512xf16>) -> tensor<256x512xf16> {
  %z = "tosa.const"() {values = dense<0.0> : tensor<1xf16>} : () -> tensor<1xf16>
  %in = tosa.const_shape {values = dense<[1, 256, 384]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %out = tosa.const_shape {values = dense<[256, 512]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %a = tosa.reshape %x, %in : (tensor<256x384xf16>, !tosa.shape<3>) -> tensor<1x256x384xf16>
  %b = tosa.matmul %a, %w, %z, %z : (tensor<1x256x384xf16>, tensor<1x384x512xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x256x512xf16>
  %c = tosa.reshape %b, %out : (tensor<1x256x512xf16>, !tosa.shape<2>) -> tensor<256x512xf16>
  %r = tosa.add %c, %bias : (tensor<256x512xf16>, tensor<1x512xf16>) -> tensor<256x512xf16>
  return %r : tensor<256x512xf16>
}

// CHECK: name = "simd_reduction"
func.func @softmax(%x: tensor<512x128xf32>) -> tensor<512x128xf32> {
  %none = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %most = tosa.reduce_max %x {axis = 1 : i32} : (tensor<512x128xf32>) -> tensor<512x1xf32>
  %less = tosa.sub %x, %most : (tensor<512x128xf32>, tensor<512x1xf32>) -> tensor<512x128xf32>
  %powers = tosa.exp %less : (tensor<512x128xf32>) -> tensor<512x128xf32>
  %sum = tosa.reduce_sum %powers {axis = 1 : i32} : (tensor<512x128xf32>) -> tensor<512x1xf32>
  %scale = tosa.reciprocal %sum : (tensor<512x1xf32>) -> tensor<512x1xf32>
  %r = tosa.mul %powers, %scale, %none : (tensor<512x128xf32>, tensor<512x1xf32>, tensor<1xi8>) -> tensor<512x128xf32>
  return %r : tensor<512x128xf32>
}

// CHECK: name = "contraction{{(_sum)?}}"
// CHECK: name = "thread_reduction"
func.func @upsample(%x: tensor<1x32x32x64xf32>, %w: tensor<32x3x3x64xf32>, %bias: tensor<32xf32>) -> tensor<1x65x65x32xf32> {
  %z = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %r = tosa.transpose_conv2d %x, %w, %bias, %z, %z {acc_type = f32, out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>}
      : (tensor<1x32x32x64xf32>, tensor<32x3x3x64xf32>, tensor<32xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x65x65x32xf32>
  return %r : tensor<1x65x65x32xf32>
}

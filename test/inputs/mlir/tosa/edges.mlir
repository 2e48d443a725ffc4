// Programs that MLIR's own lowering gets wrong or refuses.

// RUN: rm -rf %t && split-file %s %t && cd %t

// A constant `true` is 1.
// RUN: run-exactly cast-const-bool.mlir --expect 2xf32=1

// A product with a constant zero is not always zero.
// RUN: run-exactly identity-fold.mlir --input 3xf32=inf,nan,2 --expect 3xf32=nan,nan,0

// A maximum starts from infinity.
// RUN: run-exactly inf-seed.mlir --input 2x2xf32=-inf,-inf,1,-inf --expect 2x1xf32=-inf,1

// A window of NaN alone is NaN.
// RUN: run-exactly maxpool-nan-ignore.mlir --input 1x1x4x1xf32=nan,1,nan,nan --expect 1x1x2x1xf32=1,nan

// A position before the first pixel is rounded down.
// RUN: run-exactly resize-int-bilinear.mlir --input 1x2x2x1xi8=0,8,16,40 --expect 1x4x4x1xi32=0,32,96,128,64,112,208,256,192,272,432,512,256,352,544,640

// Unsigned types keep their values.
// RUN: run-exactly unsigned-cast.mlir --input 2xu8=200,3 --expect 2xi32=200,3
// RUN: run-exactly unsigned-clamp.mlir --input 3xu8=3,100,250 --expect 3xu8=128,128,188
// RUN: run-exactly unsigned-maximum.mlir --input 2xu8=3,200 --expect 1xu8=200

// A padded filter of one tap.
// RUN: run-exactly depthwise-1x1-padded.mlir --input 1x1x2x1xi8=2,3 --input 1x1x1x1xi8=10 --input 1xi32=1 --expect 1x1x3x1xi32=1,21,31

// Pooling of dynamic size.
// RUN: run-exactly dynamic-size.mlir --input 1x2x2x1xf32=1,2,3,6 --expect 1x1x1x1xf32=3

//--- cast-const-bool.mlir
func.func @f() -> (tensor<2xf32>) {
  %k = "tosa.const"() <{values = dense<true> : tensor<2xi1>}> : () -> tensor<2xi1>
  %r = tosa.cast %k : (tensor<2xi1>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

//--- identity-fold.mlir
func.func @f(%a: tensor<3xf32>) -> (tensor<3xf32>) {
  %k = "tosa.const"() <{values = dense<0.0> : tensor<3xf32>}> : () -> tensor<3xf32>
  %s = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %r = tosa.mul %a, %k, %s : (tensor<3xf32>, tensor<3xf32>, tensor<1xi8>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}

//--- inf-seed.mlir
func.func @f(%a: tensor<2x2xf32>) -> (tensor<2x1xf32>) {
  %r = tosa.reduce_max %a {axis = 1 : i32} : (tensor<2x2xf32>) -> tensor<2x1xf32>
  return %r : tensor<2x1xf32>
}

//--- maxpool-nan-ignore.mlir
func.func @f(%a: tensor<1x1x4x1xf32>) -> (tensor<1x1x2x1xf32>) {
  %r = tosa.max_pool2d %a {kernel = array<i64: 1, 2>, stride = array<i64: 1, 2>, pad = array<i64: 0,0,0,0>, nan_mode = IGNORE} : (tensor<1x1x4x1xf32>) -> tensor<1x1x2x1xf32>
  return %r : tensor<1x1x2x1xf32>
}

//--- resize-int-bilinear.mlir
func.func @f(%a: tensor<1x2x2x1xi8>) -> (tensor<1x4x4x1xi32>) {
  %s = tosa.const_shape {values = dense<[4, 2, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %o = tosa.const_shape {values = dense<[-1, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %bo = tosa.const_shape {values = dense<[1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %r = tosa.resize %a, %s, %o, %bo {mode = BILINEAR} : (tensor<1x2x2x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x4x4x1xi32>
  return %r : tensor<1x4x4x1xi32>
}

//--- unsigned-cast.mlir
func.func @f(%a: tensor<2xui8>) -> (tensor<2xi32>) {
  %r = tosa.cast %a  : (tensor<2xui8>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}

//--- unsigned-clamp.mlir
func.func @f(%a: tensor<3x!quant.uniform<u8:f32, 0.1:128>>) -> (tensor<3x!quant.uniform<u8:f32, 0.1:128>>) {
  %r = tosa.clamp %a {min_val = 128 : ui8, max_val = 188 : ui8} : (tensor<3x!quant.uniform<u8:f32, 0.1:128>>) -> tensor<3x!quant.uniform<u8:f32, 0.1:128>>
  return %r : tensor<3x!quant.uniform<u8:f32, 0.1:128>>
}

//--- unsigned-maximum.mlir
func.func @f(%a: tensor<2xui8>) -> (tensor<1xui8>) {
  %r = tosa.reduce_max %a {axis = 0 : i32} : (tensor<2xui8>) -> tensor<1xui8>
  return %r : tensor<1xui8>
}

//--- depthwise-1x1-padded.mlir
func.func @f(%a: tensor<1x1x2x1xi8>, %w: tensor<1x1x1x1xi8>, %b: tensor<1xi32>) -> tensor<1x1x3x1xi32> {
  %z = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %r = tosa.depthwise_conv2d %a, %w, %b, %z, %z {acc_type = i32, pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (tensor<1x1x2x1xi8>, tensor<1x1x1x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x3x1xi32>
  return %r : tensor<1x1x3x1xi32>
}

//--- dynamic-size.mlir
func.func @f(%a: tensor<1x?x?x1xf32>) -> tensor<1x?x?x1xf32> {
  %z = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %r = tosa.avg_pool2d %a, %z, %z {acc_type = f32, kernel = array<i64: 2, 2>, stride = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>} : (tensor<1x?x?x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x?x?x1xf32>
  return %r : tensor<1x?x?x1xf32>
}

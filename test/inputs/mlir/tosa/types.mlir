// Types that NumPy lacks, inferred shapes, and TOSA among other dialects.

// RUN: mtlc compile %s -o %t.mtl1
// DEFINE: %{run} = run-exactly %t.mtl1 --function

// Sums of i16 pass 32 bits in an i48: 3 * 32767 * 32767 / 2^20 is 3071.8.
// RUN: %{run} wide_sums --input 1x1x3xi16=32767 --input 1x3x1xi16=32767 --expect 1x1x1xi32=3072
func.func @wide_sums(%a: tensor<1x1x3xi16>, %b: tensor<1x3x1xi16>) -> tensor<1x1x1xi32> {
  %z16 = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
  %z32 = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %z48 = "tosa.const"() {values = dense<0> : tensor<1xi48>} : () -> tensor<1xi48>
  %scale = "tosa.const"() {values = dense<16384> : tensor<1xi16>} : () -> tensor<1xi16>
  %shift = "tosa.const"() {values = dense<34> : tensor<1xi8>} : () -> tensor<1xi8>
  %sum = tosa.matmul %a, %b, %z16, %z16 : (tensor<1x1x3xi16>, tensor<1x3x1xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x1x1xi48>
  %r = tosa.rescale %sum, %scale, %shift, %z48, %z32 {scale32 = false, rounding_mode = SINGLE_ROUND,
      per_channel = false, input_unsigned = false, output_unsigned = false}
      : (tensor<1x1x1xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi32>) -> tensor<1x1x1xi32>
  return %r : tensor<1x1x1xi32>
}

// The maxima of pairs, in bf16 and in a format without infinities.
// RUN: %{run} narrow_floats --input 1x1x4x1xf32=-448,-448,-3,2.1 --expect 1x1x2x1xf32=-448,2.09375 --expect 1x1x2x1xf32=-448,2
func.func @narrow_floats(%x: tensor<1x1x4x1xf32>) -> (tensor<1x1x2x1xf32>, tensor<1x1x2x1xf32>) {
  %a = tosa.cast %x : (tensor<1x1x4x1xf32>) -> tensor<1x1x4x1xbf16>
  %b = tosa.cast %a : (tensor<1x1x4x1xbf16>) -> tensor<1x1x4x1xf8E4M3FN>
  %c = tosa.max_pool2d %a {kernel = array<i64: 1, 2>, stride = array<i64: 1, 2>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x1x4x1xbf16>) -> tensor<1x1x2x1xbf16>
  %d = tosa.max_pool2d %b {kernel = array<i64: 1, 2>, stride = array<i64: 1, 2>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x1x4x1xf8E4M3FN>) -> tensor<1x1x2x1xf8E4M3FN>
  %e = tosa.cast %c : (tensor<1x1x2x1xbf16>) -> tensor<1x1x2x1xf16>
  %r = tosa.cast %e : (tensor<1x1x2x1xf16>) -> tensor<1x1x2x1xf32>
  %s = tosa.cast %d : (tensor<1x1x2x1xf8E4M3FN>) -> tensor<1x1x2x1xf32>
  return %r, %s : tensor<1x1x2x1xf32>, tensor<1x1x2x1xf32>
}

// Unsigned data and 4-bit weights: (200 - 128) * -7 + (3 - 128) * 2 + 1.
// RUN: %{run} quantized --input 1x1x1x2xu8=200,3 --expect 1x1x1x1xi32=-753
!image = tensor<1x1x1x2x!quant.uniform<u8:f32, 0.5:128>>
!filter = tensor<1x1x1x2x!quant.uniform<i4:f32, 0.5>>
!sums = tensor<1x1x1x1x!quant.uniform<i32:f32, 0.25>>
func.func @quantized(%x: !image) -> !sums {
  %w = "tosa.const"() {values = dense<[[[[-7, 2]]]]> : tensor<1x1x1x2xi4>} : () -> !filter
  %bias = "tosa.const"() {values = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %xz = "tosa.const"() {values = dense<128> : tensor<1xui8>} : () -> tensor<1xui8>
  %wz = "tosa.const"() {values = dense<0> : tensor<1xi4>} : () -> tensor<1xi4>
  %r = tosa.conv2d %x, %w, %bias, %xz, %wz {acc_type = i32, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (!image, !filter, tensor<1xi32>, tensor<1xui8>, tensor<1xi4>) -> !sums
  return %r : !sums
}

// Values without a stated rank, through a branch and a loop that doubles until the sum passes 20.
// RUN: %{run} inferred --input 2xf32=1,2 --input i1=1 --expect 4xf32=4,8,4,8
// RUN: %{run} inferred --input 2xf32=1,2 --input i1=0 --expect 2xf32=8,16
func.func @inferred(%x: tensor<2xf32>, %flag: i1) -> tensor<?xf32> {
  %twice = tensor.from_elements %flag : tensor<i1>
  %limit = "tosa.const"() {values = dense<20.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %a = tosa.abs %x : (tensor<2xf32>) -> tensor<*xf32>
  %b = "tosa.cond_if"(%twice) ({
    %both = tosa.concat %a, %a {axis = 0 : i32} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    tosa.yield %both : tensor<*xf32>
  }, {
    tosa.yield %a : tensor<*xf32>
  }) : (tensor<i1>) -> tensor<*xf32>
  %c = "tosa.while_loop"(%b) ({
  ^bb0(%y: tensor<*xf32>):
    %sum = tosa.reduce_sum %y {axis = 0 : i32} : (tensor<*xf32>) -> tensor<1xf32>
    %more = tosa.greater %limit, %sum : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
    tosa.yield %more : tensor<1xi1>
  }, {
  ^bb0(%y: tensor<*xf32>):
    %next = tosa.add %y, %y : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    tosa.yield %next : tensor<*xf32>
  }) : (tensor<*xf32>) -> tensor<*xf32>
  %r = tosa.identity %c : (tensor<*xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// RUN: %{run} computed_shape --input 3x2xi32=1,2,3,4,5,6 --expect 2x3xi32=1,2,3,4,5,6
func.func @computed_shape(%x: tensor<?x2xi32>) -> tensor<?x?xi32> {
  %rows = tosa.dim %x {axis = 0 : i32} : (tensor<?x2xi32>) -> !tosa.shape<1>
  %two = tosa.const_shape {values = dense<2> : tensor<1xindex>} : () -> !tosa.shape<1>
  %count = tosa.mul_shape %rows, %two : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %half = tosa.div_ceil_shape %count, %two : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %shape = tosa.concat_shape %two, %half : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
  %r = tosa.reshape %x, %shape : (tensor<?x2xi32>, !tosa.shape<2>) -> tensor<?x?xi32>
  return %r : tensor<?x?xi32>
}

// RUN: %{run} scalar --input 1xf32=-3 --expect 1x1xf32=3
func.func @scalar(%x: tensor<1xf32>) -> tensor<1x1xf32> {
  %none = tosa.const_shape {values = dense<> : tensor<0xindex>} : () -> !tosa.shape<0>
  %ones = tosa.const_shape {values = dense<1> : tensor<2xindex>} : () -> !tosa.shape<2>
  %a = tosa.reshape %x, %none : (tensor<1xf32>, !tosa.shape<0>) -> tensor<f32>
  %b = tosa.abs %a : (tensor<f32>) -> tensor<f32>
  %r = tosa.reshape %b, %ones : (tensor<f32>, !tosa.shape<2>) -> tensor<1x1xf32>
  return %r : tensor<1x1xf32>
}

// What MLIR's `--tosa-to-linalg` leaves of a rescale. This one halves.
// RUN: %{run} partly_lowered --input 3xi32=5,-5,8 --expect 3xi32=3,-2,4
func.func @partly_lowered(%x: tensor<3xi32>) -> tensor<3xi32> {
  %scale = arith.constant 1073741824 : i32
  %shift = arith.constant 31 : i8
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : tensor<3xi32>) {
  ^bb0(%a: i32):
    %b = tosa.apply_scale %a, %scale, %shift {rounding_mode = SINGLE_ROUND} : (i32, i32, i8) -> i32
    linalg.yield %b : i32
  } -> tensor<3xi32>
  return %r : tensor<3xi32>
}

// Two results that one rounding too many would change.

// (1 + 2^-5)(1 + 2^-6) lies halfway between two f16s, and the addend of 2^-24 decides for the upper.
// RUN: run-exactly %s --function fma --input 1xf16=1.03125 --input 1xf16=1.015625 \
// RUN:   --input 1xf16=5.9604645e-8 --expect 1xf16=1.0478515625
func.func @fma(%a: tensor<1xf16>, %b: tensor<1xf16>, %c: tensor<1xf16>) -> tensor<1xf16> {
  %r = math.fma %a, %b, %c : tensor<1xf16>
  return %r : tensor<1xf16>
}

// The exponents are 2^29 + 31 and -(2^30 + 63), which f32 lacks. The powers are from decimal arithmetic.
// RUN: mtlc run %s --function power --input 4xf32=1.00000011920929,-0.99999994039535522,-1,0 \
// RUN:   --input 4xi32=536870943,-1073741887,536870943,536870943 --expect 4xf32=6.235148338e+27,-6.235184387e+27,-1,0 --rtol 3e-7 --atol 0
func.func @power(%x: tensor<4xf32>, %n: tensor<4xi32>) -> tensor<4xf32> {
  %r = math.fpowi %x, %n : tensor<4xf32>, tensor<4xi32>
  return %r : tensor<4xf32>
}

# Floats of up to 8 bits, and integers narrower than a byte, against ml_dtypes.
#
# REQUIRES: numpy, onnx
# RUN: %python %s

import ml_dtypes
import numpy as np
from tensor_runs import run

FORMATS = ["E5M2", "E4M3", "E3M4", "E4M3FN", "E5M2FNUZ", "E4M3FNUZ", "E4M3B11FNUZ"]
TYPES = [f"f8{name}" for name in FORMATS] + ["f6E2M3FN", "f6E3M2FN", "f4E2M1FN"]
every_byte = np.arange(256, dtype=np.uint8)

for name in TYPES:
    dtype = getattr(ml_dtypes, f"float{name[1]}_{name[2:].lower()}")
    values = (every_byte & 2 ** int(name[1]) - 1).view(dtype).astype(np.float32)
    # Each number, each tie, and the floats on both sides of a tie, also past the largest number.
    ordered = np.unique(np.abs(values[np.isfinite(values)]))
    ordered = np.append(ordered, 2 * ordered[-1] - ordered[-2])
    ties = (ordered[:-1] + ordered[1:]) / 2
    edges = np.array([1e-30, 1e30, np.inf], np.float32)
    x = np.concatenate([ordered, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), edges])
    x = np.concatenate([x, -x])
    small, wide = f"tensor<{len(x)}x{name}>", f"tensor<{len(x)}xf32>"
    source = f"""
    func.func @f(%a: tensor<256x{name}>, %x: {wide})
        -> (tensor<256xf32>, {small}, tensor<256xf32>, tensor<256xi1>) {{
      %decoded = arith.extf %a : tensor<256x{name}> to tensor<256xf32>
      %encoded = arith.truncf %x : {wide} to {small}
      %k = arith.constant dense<1.5> : tensor<256x{name}>
      %product = arith.mulf %a, %k : tensor<256x{name}>
      %shown = arith.extf %product : tensor<256x{name}> to tensor<256xf32>
      %is_less = arith.cmpf olt, %a, %k : tensor<256x{name}>
      return %decoded, %encoded, %shown, %is_less
          : tensor<256xf32>, {small}, tensor<256xf32>, tensor<256xi1>
    }}"""
    with np.errstate(all="ignore"):
        product = (values * np.float32(1.5)).astype(dtype).astype(np.float32)
        expected = [values, x.astype(dtype).view("V1"), product, values < 1.5]
    run(source, [every_byte.view("V1"), x], expected, tolerance=0)

source = """
func.func @f(%a: tensor<256xf8E8M0FNU>, %x: tensor<8xf32>, %b: tensor<2xi4>)
    -> (tensor<256xi32>, tensor<8xf8E8M0FNU>, tensor<2xi4>) {
  %decoded = arith.extf %a : tensor<256xf8E8M0FNU> to tensor<256xf32>
  %bits = arith.bitcast %decoded : tensor<256xf32> to tensor<256xi32>
  %encoded = arith.truncf %x : tensor<8xf32> to tensor<8xf8E8M0FNU>
  %small = arith.bitcast %b : tensor<2xi4> to tensor<2xf4E2M1FN>
  %twice = arith.addf %small, %small : tensor<2xf4E2M1FN>
  %code = arith.bitcast %twice : tensor<2xf4E2M1FN> to tensor<2xi4>
  return %bits, %encoded, %code : tensor<256xi32>, tensor<8xf8E8M0FNU>, tensor<2xi4>
}"""
x = np.array([1, 1.49, 1.5, 3, 3e38, 0, -1, np.nan], np.float32)
powers = every_byte.view(ml_dtypes.float8_e8m0fnu).astype(np.float32).view(np.int32)
# The codes 3 and 5 stand for 1.5 and 3, and 7 for 6.
expected = [powers, x.astype(ml_dtypes.float8_e8m0fnu).view("V1"), np.array([5, 7], np.int8)]
run(source, [every_byte, x, np.array([3, 5], np.int8)], expected, tolerance=0)

source = """
func.func @f(%a: tensor<256xi4>) -> (tensor<256xi8>, tensor<256xi8>, tensor<256xi4>, tensor<2xi4>) {
  %signed = arith.extsi %a : tensor<256xi4> to tensor<256xi8>
  %unsigned = arith.extui %a : tensor<256xi4> to tensor<256xi8>
  %square = arith.muli %a, %a : tensor<256xi4>
  %table = arith.constant dense<[1, -2, 7]> : tensor<3xi4>
  %part = tensor.extract_slice %a[30] [2] [1] : tensor<256xi4> to tensor<2xi4>
  %end = tensor.extract_slice %table[1] [2] [1] : tensor<3xi4> to tensor<2xi4>
  %sum = arith.addi %part, %end : tensor<2xi4>
  return %signed, %unsigned, %square, %sum : tensor<256xi8>, tensor<256xi8>, tensor<256xi4>, tensor<2xi4>
}"""
low = (every_byte & 15).astype(np.int8)
square = ((low * low) & 15 ^ 8) - 8
run(source, [every_byte.view("V1")], [(low ^ 8) - 8, low, square, np.array([-4, 6], np.int8)])

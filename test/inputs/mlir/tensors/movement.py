# The ops of the tensor dialect, constants, and the host's part of a function.
#
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

import numpy as np
from tensor_runs import check, exact, floats, integers

a = floats(6, 10)
for dynamic in [False, True]:
    pad = """
  %fill = arith.constant 7.0 : f32
  %r = tensor.pad %a low[1, 2] high[0, 3] {
  ^bb0(%i: index, %j: index):
    tensor.yield %fill : f32
  } : $A to $R"""
    check(pad, [a], np.pad(a, [(1, 0), (2, 3)], constant_values=7), dynamic=dynamic)
    parts = [a, floats(6, 1), floats(6, 0), floats(6, 5)]
    body = "%r = tensor.concat dim(1) %a, %b, %c, %d : ($A, $B, $C, $D) -> $R"
    check(body, parts, np.concatenate(parts, axis=1), dynamic=dynamic)

parts = [floats(2) for _ in range(17)]
names = "abcdefghijklmnopq"
body = f"%r = tensor.concat dim(0) {', '.join('%' + n for n in names)} : ({', '.join(['$A'] * 17)}) -> $R"
check(body, parts, np.concatenate(parts))

# A slice of dynamic size, and then an add.
body = """
  %slice = tensor.extract_slice %a[%b, 1] [%size0, %size1] [2, 3] : $A to $R
  %r = arith.addf %slice, %slice : $R"""
check(body, [a, 1], a[1::2, 1::3] * 2, schedules="elementwise", dynamic=True)
check("%r = tensor.extract_slice %a[4, 2] [1, 8] [1, 1] : $A to $R", [a], a[4, 2:])
b, expected = floats(4), a.copy()
expected[3, 1:9:2] = b
check("%r = tensor.insert_slice %b into %a[3, 1] [1, 4] [1, 2] : $B into $A", [a, b], expected)

# Reshapes cost no dispatch, alone or between ops.
collapse = "tensor.collapse_shape %a [[0, 1]] : $A into"
check(f"%r = {collapse} $R", [a], a.ravel(), schedules="", dynamic=True)
body = f"""
  %flat = {collapse} tensor<60xf32>
  %cube = tensor.expand_shape %flat [[0, 1, 2]] output_shape [5, 3, 4]
      : tensor<60xf32> into tensor<5x3x4xf32>
  %turned = linalg.transpose ins(%cube : tensor<5x3x4xf32>) outs(%b : $B) permutation = [2, 0, 1]
  %rows = tensor.collapse_shape %turned [[0, 1], [2]] : $B into $R
  %r = arith.negf %rows : $R"""
expected = -a.reshape(5, 3, 4).transpose(2, 0, 1).reshape(20, 3)
check(body, [a, floats(4, 5, 3)], expected, schedules="elementwise")
body = """
  %shaped = tensor.reshape %a(%shape) : ($A, tensor<2xi64>) -> $R
  %r = arith.negf %shaped : $R"""
body = "%shape = tensor.cast %b : $B to tensor<2xi64>" + body
check(body, [a, np.array([15, 4])], -a.reshape(15, 4), dynamic=True)

body = """
  %r = linalg.pack %a padding_value(%zero : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1]
      inner_tiles = [4, 5] into %empty : $A -> $R
  %s = linalg.unpack %r outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [4, 5]
      into %a : $R -> $S"""
check(body, [a], np.pad(a, [(0, 2), (0, 0)]).reshape(2, 4, 2, 5).transpose(2, 0, 1, 3), a)
at = np.array([[9], [0], [4]])
check("%r = tensor.gather %a[%b] gather_dims([1]) : ($A, $B) -> $R", [a, at], a.T[at[:, 0]])

# Constants: in the kernel, in the manifest, and in the weights file.
large, small = integers(5, 8), integers(2, 2)
body = f"""
  %large = arith.constant dense<{large.tolist()}> : $R
  %twos = arith.constant dense<2> : $R
  %r = arith.muli %large, %twos : $R
  %s = arith.constant dense<{small.tolist()}> : $S
  %t = arith.constant dense<[true, false, true, true, false, false, false, true, true]> : $T"""
bits = np.array([1, 0, 1, 1, 0, 0, 0, 1, 1], dtype=bool)
check(body, [], large * 2, small, bits)

# Scalars, control flow, and results that are arguments or each other.
a = floats(7)
body = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r, %other = scf.for %i = %c0 to %c step %c1 iter_args(%x = %a, %y = %zeros) -> ($R, $R) {
    %scale = tensor.splat %b[%size0] : $R
    %sum = arith.addf %x, %y : $R
    %next = arith.mulf %sum, %scale : $R
    scf.yield %next, %x : $R, $R
  }
  %t = tensor.extract %r[%c1] : $R
  %positive = arith.cmpf ogt, %b, %zero : f32
  %s = scf.if %positive -> $R {
    %inserted = tensor.insert %t into %other[%c0] : $R
    scf.yield %inserted : $R
  } else {
    scf.yield %a : $R
  }"""
for scale, rounds in [(0.5, 3), (-2, 0)]:
    x, y = exact(a), np.zeros(7)
    for _ in range(rounds):
        x, y = (x + y) * scale, x
    other = np.concatenate([x[1:2], y[1:]]) if scale > 0 else a
    check(body, [a, np.float32(scale), rounds], x, other, x[1], dynamic=True)

# One element of a tensor is read beside the tile that holds another.
body = """
  %c1 = arith.constant 1 : index
  %one = tensor.extract %a[%c1, %c1] : $A
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%a : $A) outs(%b : $B) {
  ^bb0(%x: f32, %unused: f32):
    %difference = arith.subf %x, %one : f32
    linalg.yield %difference : f32
  } -> $R"""
square = floats(16, 16)
check(body, [square, square], square.T - square[1, 1], schedules="transpose")

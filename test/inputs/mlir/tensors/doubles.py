# f64: what is computed exactly without a flag, and what --demote-f64 narrows.
#
# REQUIRES: numpy
# RUN: %python %s

import operator

import numpy as np
from tensor_runs import check, exact, floats, generic, run

# Comparisons with constants that no f32 equals, at the floats on both sides of each.
CONSTANTS = [0.1, -0.7, 0.5, 1e300, np.inf]
RELATIONS = ["eq", "ne", "lt", "le", "gt", "ge"]
near = np.array([0.1, -0.7, 0.5, np.finfo(np.float32).max], np.float32)
x = np.concatenate(
    [near, np.nextafter(near, np.float32(0)), np.nextafter(near, 2 * near.clip(-1, 1))]
)
x = np.append(x, np.array([np.inf, np.nan], np.float32))
for constant in CONSTANTS:
    lines = [f"%k = arith.constant {np.float64(constant).view(np.uint64):#018x} : f64"]
    lines += ["%wide = arith.extf %x : f32 to f64", "%sum0 = arith.constant 0 : i32"]
    expected = np.zeros(len(x), np.int32)
    cases = [(o, r, s) for o in "ou" for r in RELATIONS for s in [False, True]]
    for bit, (order, relation, swapped) in enumerate(cases):
        sides = (constant, exact(x)) if swapped else (exact(x), constant)
        holds = np.where(np.isnan(x), order == "u", getattr(operator, relation)(*sides))
        expected |= holds.astype(np.int32) << bit
        lines += [
            f"%c{bit} = arith.cmpf {order}{relation}, {'%k, %wide' if swapped else '%wide, %k'} : f64",
            f"%bit{bit} = arith.constant {1 << bit} : i32",
            f"%part{bit} = arith.select %c{bit}, %bit{bit}, %sum0 : i32",
            f"%sum{bit + 1} = arith.ori %sum{bit}, %part{bit} : i32",
        ]
    lines.append(f"%v = arith.ori %sum{len(cases)}, %sum0 : i32")
    check(generic("i -> i", ["%a:$A"], "%empty:$R:i32", "\n".join(lines)), [x], expected)

# The host computes in real f64: 2^40 + 3 - 2^40 is 0 in f32.
a = floats(5)
body = """
  %big = arith.constant dense<1099511627776.0> : tensor<f64>
  %splat = tensor.splat %b : tensor<i32>
  %count = arith.sitofp %splat : tensor<i32> to tensor<f64>
  %sum = arith.addf %big, %count : tensor<f64>
  %back = arith.subf %sum, %big : tensor<f64>"""
scale = "%n = arith.truncf %y : f64 to f32\n%v = arith.mulf %x, %n : f32"
body += generic("i _ -> i", ["%a:$A", "%back:tensor<f64>:f64"], "%empty:$R", scale)
check(body, [a, np.int32(3)], a * 3, schedules="elementwise")

TABLE = [0.1, 0.2, 0.3, 0.4, 0.5]
body = f"%table = arith.constant dense<{TABLE}> : tensor<5xf64>"
body += generic("i i -> i", ["%a:$A", "%table:tensor<5xf64>:f64"], "%empty:$R", scale)
check(body, [a], a * np.array(TABLE, np.float32), tolerance=0)

BLOB = np.array([0.1, -2.5, 1e300]).tobytes().hex()
source = f"""
func.func @f(%a: tensor<3xf64>, %b: tensor<3xf32>, %k: f64) -> (tensor<3xf64>, tensor<3xf32>) {{
  %weights = arith.constant dense_resource<weights> : tensor<3xf64>
  %wide = arith.extf %b : tensor<3xf32> to tensor<3xf64>
  %ks = tensor.splat %k : tensor<3xf64>
  %product = arith.mulf %a, %weights : tensor<3xf64>
  %sum = arith.addf %wide, %ks : tensor<3xf64>
  %narrow = arith.truncf %sum : tensor<3xf64> to tensor<3xf32>
  return %product, %narrow : tensor<3xf64>, tensor<3xf32>
}}
{{-# dialect_resources: {{builtin: {{weights: "0x08000000{BLOB}"}}}} #-}}"""
a, b = np.array([1, 2, 3], np.float32), floats(3)
expected = [a * np.array([0.1, -2.5, np.inf], np.float32), b + 2]
run(source, [a, b, np.float32(2)], expected, flags=["--demote-f64"])

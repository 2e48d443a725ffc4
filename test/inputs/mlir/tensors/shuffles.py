# Chains of transposes and reshapes, whose index polynomials grow with each step.
#
# REQUIRES: numpy
# RUN: %python %s

import numpy as np
from tensor_runs import check

for rows, columns, steps in [(3, 65536, 4), (3, 1 << 20, 3), (1021, 509, 9), (7, 4099, 40)]:
    x = expected = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    turned, flat = f"tensor<{columns}x{rows}xi32>", f"tensor<{x.size}xi32>"
    names, body = ["%a", *(f"%x{step}" for step in range(steps - 1)), "%r"], ""
    for step in range(steps):
        body += f"""
  %e{step} = tensor.empty() : {turned}
  %t{step} = linalg.transpose ins({names[step]} : $A) outs(%e{step} : {turned}) permutation = [1, 0]
  %c{step} = tensor.collapse_shape %t{step} [[0, 1]] : {turned} into {flat}
  {names[step + 1]} = tensor.expand_shape %c{step} [[0, 1]] output_shape [{rows}, {columns}] : {flat} into $A"""
        expected = expected.T.reshape(rows, columns)
    check(body, [x], expected)

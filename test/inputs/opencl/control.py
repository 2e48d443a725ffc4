# RUN: %python %s %S/Inputs/control.cl %t
# REQUIRES: numpy
"""Control flow, calls, and the arithmetic that differs from MSL's."""

import sys

import numpy as np
from opencl_runs import Program, ints, zeros

check = Program(*sys.argv[1:3]).check


def collatz(n: int) -> int:
    return 0 if n < 2 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)


check("irreducible", 100, [zeros(100)], {0: [collatz(n) for n in range(100)]})
check("duff", 9, [zeros(9)], {0: [1, 11, 111, 1111, 1112, 1122, 1222, 2222, 2223]})

values = np.array([-1, 1 << 40, 0, 7, 2**32 - 1, 0], np.int64)
check("helpers", 6, [values, zeros(6)], {1: [99, 202, 303, 302, 399, 0]})
check("outer", 2, [zeros(5)], {0: [1, 1, 10, 10, 0]})

operands = [ints(-7, 5, 9, -(2**31)), ints(2, 0, -1, -1), zeros(16)]
common = np.array(
    [[-3, -1, 1, 2000], [0, 0, 0, 2000], [-9, 0, 9, 3000], [-(2**31), 0, -(2**31), 3000]]
)
for divisor, last in [(2, [0, 1, 100, 101]), (2**32 + 1, [0, 1, 2, 3]), (-2, [0, 1, 2, 3])]:
    expected = common + np.outer(last, [0, 0, 0, 1])
    check("division", 4, [*operands, f"i64={divisor}"], {2: expected})

check("widths", 1, [zeros(3, np.int64)], {0: [-5, 12_000_000_000, 84]})
check("search", 8, [ints(0, 3, 4, 9), zeros(8)], {1: [0, 3, 3, 3, 4, 9, 9, 9]})

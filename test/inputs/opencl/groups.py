# RUN: %python %s %S/Inputs/groups.cl %t
# REQUIRES: numpy
"""NDRanges, local memory, barriers, group copies and atomics."""

import sys

import numpy as np
from opencl_runs import Program, ints, zeros

check = Program(*sys.argv[1:3], "-cl-std=CL3.0", "--local-mem=reduce.scratch=256").check
random = np.random.default_rng(0)

# 1000 is no multiple of any group size that mtlc would choose.
a, b = random.random((2, 1100), np.float32)
untouched = np.full(1100, -1, np.float32)
inside = np.arange(1100) < 1000
check("add_arrays", 1000, [a, b, untouched], {2: np.where(inside, a + b, -1)})
shifted = np.where(np.roll(inside, 30), a + b, -1)
check("add_arrays", 1000, [a, b, untouched], {2: shifted}, "--global-offset=30")

for size, offset in [((5, 3, 2), (7, 0, 1)), ((6, 1), (0, 2)), ((3,), (0,))]:
    sizes, offsets, group = [*size, 1, 1, 1][:4], [*offset, 0, 0, 0][:4], [4, 2, 1, 1]
    expected = [
        [n + o, s, o, n % g, g, n // g, -(-s // g), len(size)]
        for point in np.ndindex(*sizes[::-1])
        for n, s, o, g in zip(point[::-1], sizes, offsets, group, strict=True)
    ]
    out = zeros(len(expected) * 8 + 64, np.uint32)
    flag = "--global-offset=" + ",".join(map(str, offset))
    check("positions", size, [out, "u32=4"], {0: np.append(expected, zeros(64))}, flag)

data = random.integers(-100, 100, 192, np.int32)
check("reduce", 192, [data, zeros(3)], {1: data.reshape(3, 64).sum(1)})
check("scan", 64, [data[:64]], {0: data[:64].cumsum()})
check("through_global", 64, [zeros(128)], {0: [*range(64), *range(63, -1, -1)]})

threes, strided = np.arange(48, dtype=np.float32).reshape(12, 4), np.arange(30, dtype=np.int16)
copied, columns = threes.copy(), strided.copy()
copied[:8, :3] += strided[::3][::-1][:8, None]
copied[11], columns[1::3] = 0, strided[::3]
check("copies", (4, 2), [threes, np.zeros_like(threes), strided], {1: copied, 2: columns})

check(
    "atomics",
    100,
    [zeros(8), np.array([9, 0, 0xFFFFFFFF, 0, 0], np.uint32), zeros(3, np.float32), zeros(100)],
    {
        0: [100, -100, 4950, -4950, -50, 49, 5, 1],
        1: [0, 0xFFFFFFFF, 0xFFFF0000, 0xFFFF, 100],
        2: [4950, 2, 198],
        3: [1] * 100,
    },
)

pixels = random.integers(0, 256, 320, np.uint8)
check("histogram", 320, [pixels, zeros(8, np.uint32)], {1: np.bincount(pixels >> 5, minlength=8)})

words = np.array([1, 5, 100, 0], np.uint32)
check("explicit_atomics", 32, [words, ints(0)], {0: [3**32 % 2**32, 2**32 - 1, 36, 9], 1: [1]})

# RUN: %python %s %S/Inputs/layout.cl %t
# REQUIRES: numpy
"""Structs and vectors, in buffers and by value."""

import sys

import numpy as np
from opencl_runs import Program, ints, zeros

check = Program(*sys.argv[1:3]).check

particle = np.dtype(
    {
        "names": ["tag", "position", "counts", "total"],
        "formats": ["i1", "3f4", "3i2", "i8"],
        "offsets": [0, 16, 32, 40],
        "itemsize": 48,
    }
)
before = np.array([(0, [0] * 3, [0] * 3, 0), (1, [1, 2, 3], [4, -5, 6], 2**40)], particle)
after = [(2, [1.5, 3, 4], [7, 8, -9], -19), (1, [2, 4, 6], [4, -5, 6], 2**40 - 5)]
first = np.array((2, [0.5, 1, 1], [7, 8, -9], -10), particle)
for value, by in [(first, "3xf32=1,2,3"), ("{2, {0.5,1,1}, {7,8,-9}, -10}", "4xf32=1,2,3,9")]:
    check("structs", 2, [before, value, by], {0: np.array(after, particle)})

packed = np.dtype("u1,u4,f4")
inputs = [np.array([(1, 0x01020304, 1.5), (200, 0xFFFFFF00, -2)], packed), "{0,256,4}"]
check("packed", 2, inputs, {0: np.array([(1, 0x01020405, 6), (200, 200, -8)], packed)})

large = np.zeros(4, np.dtype([("values", "100i4"), ("last", "i1")], align=True))
large["values"][:2], large["last"][:2] = np.arange(200).reshape(2, 100), [3, 99]
copied = np.concatenate([large[:2], large[:2]], dtype=large.dtype)
copied["values"][[2, 3], [3, 99]] += 1
check("large", 2, [large], {0: copied})

scalars = ["i8=-3", "u8=200", "i16=-300", f"u64={2**64 - 2}", "u16=65535", "f32=-7.5", "f16=3"]
check("scalars", 1, [zeros(7, np.int64), *scalars], {0: [-3, 200, -300, 2**63 - 1, 65535, -7, 9]})

shorts, words = np.arange(-4, 4, dtype=np.int16), np.arange(16, dtype=np.int32) * 100
total = words[::-1] + [*shorts, -2, 250, 5, 0, *words[:8:2]]
vectors = ["2xi8=1,-2", "3xu8=1,2,250", f"2xi64=0,{5 << 32}", shorts, words]
check("vectors", 1, [zeros(16), *vectors], {0: total})

lanes = {0: [1, 2, 3, 4, 10, 11, 12, 13], 1: [1, 2, 3, -1, 5, 6, 7, -1]}
check("lanes", 4, [zeros(8, np.uint8), zeros(8) - 1], lanes)

floats, eights = np.array([[1, -2, 3, -4], [-5, 6, 7, 8]], np.float32), np.arange(16).reshape(2, 8)
moved = eights.copy()
moved[0, 1], moved[1, 2] = eights[0, 7], eights[1, 6]
check(
    "vector_operators",
    2,
    [floats, eights.astype(np.int32), np.array([5 << 48, 6 << 48], np.uint64)],
    {
        0: np.where(floats < 0, -floats, floats[:, ::-1] * 2),
        1: moved * 2 - (moved > 3) - (moved != 0),
        2: np.array([0x0000_0003_0002_0006, 0x0001_0003_0002_0007], np.uint64),
    },
)

check(
    "unaligned",
    1,
    [
        np.arange(9, dtype=np.int16),
        zeros(7, np.int16),
        np.arange(8, dtype=np.float16) + 1,
        zeros(7, np.float32),
    ],
    {
        1: [0, 0, 0, 5, 6, 7, 0],
        2: [2050, 2, 2050, -2048, 2048, 2052, np.inf, 8],
        3: [2, 3, 0, 5, 6, 7, 0],
    },
)

whole = np.array([2.25, -0.25, 0, 0, 0, 0], np.float32)
check("out_parameters", 1, [whole, ints(0)], {0: [0.75, -0.25, 0.25, 0.75, 2, -1], 1: [6]})

filled = [5, 6, 7, 3, 3, 3, 6, -1, -1, -1, 10]
check("bytes", 1, [np.arange(11, dtype=np.int8), "i32=3"], {0: filled})

words = np.array([0, 0, 0x01020304, -5], np.int32)
check("punned_copy", 1, [np.zeros(2, np.int32), words], {0: words[2:]})

# RUN: %python %s %S/Inputs %t
# REQUIRES: numpy
"""What hand-written kernels compute: the language, its library, and SIMD groups in lockstep."""

import sys
from pathlib import Path

import numpy as np
import runs

inputs, folder = map(Path, sys.argv[1:3])
random = np.random.default_rng(0)


def checker(name, *flags):
    flags += "--threadgroup-size=64", "--msl-version=3.1"
    (folder / name).mkdir(parents=True, exist_ok=True)
    files = runs.compiled(inputs / f"{name}.metal", folder / name, *flags)

    def check(kernel, arguments, expected):
        flags = f"--function={kernel}", "--threadgroups=1", "--timeout=60"
        for device, found in runs.run(files, arguments, *flags, after=expected):
            for result, wanted in zip(found, expected.values(), strict=True):
                message = f"{kernel} on {device.name}"
                np.testing.assert_array_equal(result.ravel(), np.ravel(wanted), err_msg=message)

    return check


def bfloat(value):
    fraction, exponent = np.frexp(np.float64(value))
    return np.ldexp(np.rint(fraction * 256) / 256, exponent)


check = checker("language", "--spec=has_extra=0")
x = np.arange(8, dtype=np.float32)
expected = [11, 2.5, 8, 105, 207, 310, 1, 7, 11, 65504]
check("spaces", [x + 10, np.zeros(10, np.float32), "f32=5"], {1: expected})

third = bfloat(1 / 3)
results = [13, 42, third, bfloat(third * 3), 4 * third, 4 * bfloat(np.float16(1 / 3)), third]
results += [bfloat(2.0**128 - 2.0**120), 2.0**-10, 1, 34]
floats = np.append([0, 4, 11, 9, 2], np.rint(np.array(results) * 4096) / 4096)
srgb = round(255 * (1.055 * 0.2 ** (1 / 2.4) - 0.055))
bits = [20, 10, 1023 << 10 | 256 << 20 | 3 << 30, 255 << 8 | srgb << 16 | 51 << 24, 0x13FC0, 1]
arguments = [x, np.zeros(16, np.float32), np.zeros(6, np.uint32), "u32=34"]
check("values", arguments, {1: floats, 2: bits})

rows = [[9, 9, 9], [3, 4, 5], [0, 1, 2], [5, 4, 3], [0, 9, 18], [0, -1, -2]]
rows += [[3, 4, 5], [18, 18, 18], [9, 9, 9], [0, 1, 2], [0.25, 0.25, 0.25], [3, 4, 5]]
check("conditionals", [x[:6], np.zeros(36, np.float32)], {1: rows})

expected = [65539, 3, -3, -5, 2048, -2, 1, 2, 30, 400]
check("relatives", [np.zeros(10, np.float32)], {0: expected})

check = checker("groups")
i = np.arange(64)
lane = i % 32
seen = sum(
    active * (active.sum() // 2) * (turn + 1)
    for turn in range(4)
    for k in range(2)
    for active in [(lane % 4 >= turn) & (k <= lane // 16)]
)
rows = [
    np.where(lane % 3 == 0, 11, -21),
    seen,
    np.full(64, 496),
    np.where(lane >= 3, i - 3, -(i + 29)),
    np.where(i % 8 < 5, i + 3, -(i - 5)),
    i // 4 * 16 + 6,
    np.where(lane < 20, i.reshape(2, 32).cumsum(1).ravel() - i + 20, 0),
]
check("divergent", [np.zeros((7, 64), np.int32)], {0: rows})

values = random.integers(-99, 99, 64, np.int32)
sums = values.reshape(2, 32).cumsum(1)
rows = [sums.ravel(), sums[:, 18].repeat(32), values[i ^ 5]]
check("lockstep", [values, np.zeros((3, 64), np.int32)], {1: rows})

a, b = random.integers(-9, 9, (2, 2, 8, 8)).astype(np.float32)
product = a @ b.transpose(0, 2, 1)
check("matrices", [a, b, np.zeros(256, np.float32)], {2: [product + 2 * np.eye(8), product]})
check("built_in", [a, b, np.ones(128, np.float32)], {2: a @ b + 1})

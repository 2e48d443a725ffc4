# RUN: %python %s %S/Inputs/long_long.cl %t
# REQUIRES: numpy
"""`long long` has 128 bits, and computes as Python's integers do."""

import random
import sys
from fractions import Fraction
from itertools import product

import numpy as np
from opencl_runs import Program, zeros

check = Program(*sys.argv[1:3]).check
ALL = 2**128


def halves(numbers):
    return np.array([(n % 2**64, n % ALL >> 64) for n in numbers], np.uint64)


def signed(n, bits=128):
    return (n + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def results(count, a, b):
    c, d = signed(a), signed(b)
    quotient = int(Fraction(c, d))
    tests = [a < b, a >= b, c <= d, c > d, a == b, not a]
    return [
        *(a + b, a - b, a * b, a // b, a % b, quotient, c - quotient * d),
        *(a << count, a >> count, c >> count, ~a & b, -c if c < 0 else d, signed(a, 16), a % 2**32),
        sum(test << place for place, test in enumerate(tests)),
    ]


def nearest_float(n):
    unit = 2 ** max(abs(n).bit_length() - 24, 0)
    return float(round(Fraction(n, unit)) * unit)


draw = random.Random(0)
edges = [1, 7, 2**63, 2**64 - 1, 2**64, 2**64 + 1, 2**127 - 1, 2**127 + 1, ALL - 2**64, ALL - 1]
drawn = [draw.choice([1, -1]) * (draw.getrandbits(bits) | 1) % ALL for bits in range(1, 128)]
pairs = [*product([0, *edges], edges), *((a, draw.choice(drawn)) for a in drawn * 2)]
wanted = halves(n for i, pair in enumerate(pairs) for n in results(i % 128, *pair))
inputs = [*map(halves, zip(*pairs, strict=True)), np.zeros_like(wanted)]
check("integers", len(pairs), inputs, {2: wanted})

# Halfway between two floats, and just beyond.
numbers = [0, *edges, *drawn, *(2**100 + 2**76 + more for more in (0, 1, 2**77))]
with np.errstate(over="ignore"):
    rounded = np.float32([(nearest_float(n), nearest_float(signed(n))) for n in numbers])
x = np.float32([0, 0.99, -1.5, 3e38, -3e38, *(signed(n) / 3 for n in numbers[5:])])
whole = halves(n for one in x for n in (int(abs(one)), int(one / 2)))
inputs = [halves(numbers), zeros(rounded.size, np.float32), x, np.zeros_like(whole)]
check("floats", len(numbers), inputs, {1: rounded, 3: whole})

GOLDEN = 0x9E3779B97F4A7C15
wanted = [(2**63 + GOLDEN) % 2**64, 2**40 * GOLDEN % 1000000007, 2**64 - 1, 20, 34]
check("literals", 1, [np.uint64([2**63, 2**40, 64, 0, 1])], {0: np.uint64(wanted)})

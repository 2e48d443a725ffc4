# The math functions that round keep OpenCL's bounds and special cases, against float64.
# A third argument sets the number of samples.
#
# REQUIRES: numpy
# RUN: %python %s %t.float float
# RUN: %python %s %t.half half

import math
import sys

import numpy as np
from builtin_cases import TYPES, call
from sweep import F32, FORMATS, check

TYPE = sys.argv[2]
FORMAT = FORMATS[TYPES[TYPE]]
COUNT = int(sys.argv[3]) if len(sys.argv) > 3 else 4096


def sinpi(x):
    whole = np.rint(x)
    sine = np.sin(np.pi * (x - whole)) * np.where(np.fmod(whole, 2) == 0, 1, -1)
    return np.where(sine == 0, np.copysign(0, x), sine)


def cospi(x):
    return sinpi(0.5 - np.abs(x - 2 * np.rint(x / 2))) + 0


@np.vectorize
def tgamma(x):
    if x == 0 or x > 171:
        return math.copysign(math.inf, x)
    return math.nan if x < 0 and x == np.floor(x) else math.gamma(x)


@np.vectorize
def lgamma(x):
    if x <= 0 and x == np.floor(x):
        return math.inf
    # Python's has only a small absolute error about the zeros at 1 and 2.
    for zero, slope, curve in [(1, -np.euler_gamma, 0), (2, 1 - np.euler_gamma, -0.5)]:
        if abs(x - zero) < 1e-4:
            return (x - zero) * (slope + (x - zero) * (math.pi**2 / 12 + curve)) + 0
    return math.lgamma(x)


def powr(x, y):
    return np.where(x < 0, np.nan, np.exp(y * np.log(np.abs(x))))


def pown(x, n):
    magnitude = np.abs(x) ** float(n)
    return np.copysign(magnitude, x) if n % 2 else magnitude


def rootn(x, n):
    if n == 0 or (x < 0 and n % 2 == 0):
        return np.nan
    magnitude = np.abs(x) ** (1 / n)
    return np.copysign(magnitude, x) if n % 2 else magnitude


# For each function: its reference, OpenCL's bound in ULP, and the ranges to sample most.
UNARY = {
    "acos": (np.arccos, 4, (-1, 1)),
    "acosh": (np.arccosh, 4, (1, 4), (2**29, 2**31)),
    "acospi": (lambda x: np.arccos(x) / np.pi, 5, (-1, 1)),
    "asin": (np.arcsin, 4, (-1, 1)),
    "asinh": (np.arcsinh, 4, (-3, 3), (2**29, 2**31)),
    "asinpi": (lambda x: np.arcsin(x) / np.pi, 5, (-1, 1)),
    "atan": (np.arctan, 5, (-9, 9)),
    "atanh": (np.arctanh, 5, (-1, 1)),
    "atanpi": (lambda x: np.arctan(x) / np.pi, 5, (-3, 3)),
    "cbrt": (np.cbrt, 2, (-9, 9)),
    "cos": (np.cos, 4, (-9, 9)),
    "cosh": (np.cosh, 4, (-90, 90)),
    "cospi": (cospi, 4, (-3, 3), (2**21, 2**25)),
    "degrees": (np.degrees, 2, (-9, 9)),
    "erf": (np.vectorize(math.erf), 16, (-4, 4)),
    "erfc": (np.vectorize(math.erfc), 16, (-3, 11)),
    "exp": (np.exp, 3, (-104, 90), (-2, 2)),
    "exp2": (np.exp2, 3, (-151, 129), (-2, 2)),
    "exp10": (lambda x: 10**x, 3, (-46, 39), (-2, 2)),
    "expm1": (np.expm1, 3, (-20, 90)),
    "log": (np.log, 3, (0, 4)),
    "log2": (np.log2, 3, (0, 4)),
    "log10": (np.log10, 3, (0, 4)),
    "log1p": (np.log1p, 2, (-1, 3), (2**22, 2**31)),
    "radians": (np.radians, 2, (-400, 400)),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 2, (0, 9)),
    "sin": (np.sin, 4, (-9, 9)),
    "sinh": (np.sinh, 4, (-90, 90)),
    "sinpi": (sinpi, 4, (-3, 3), (2**21, 2**25)),
    "sqrt": (np.sqrt, 3, (0, 9)),
    "tan": (np.tan, 5, (-9, 9), (-70000, 70000)),
    "tanh": (np.tanh, 5, (-3, 3)),
    "tanpi": (lambda x: sinpi(x) / cospi(x), 6, (-3, 3)),
    "tgamma": (tgamma, 16, (-4, 4), (-44, 36)),
}
BINARY = {
    "atan2": (np.arctan2, 6),
    "atan2pi": (lambda y, x: np.arctan2(y, x) / np.pi, 6),
    "hypot": (np.hypot, 4),
    "powr": (powr, 16),
}
RELAXED = {"recip": np.reciprocal} | {
    name: UNARY[name][0] for name in "cos exp exp2 exp10 log log2 log10 rsqrt sin sqrt tan".split()
}


def case(name, operands, reference, bound, parameters=None, results=TYPE, **which):
    # A half result is a float one, rounded once more.
    bound = bound if FORMAT is F32 else 0.51
    parameters = parameters or [TYPE] * len(operands)
    return call(name, parameters, results, operands, reference, bound, **which)


def powers():
    random = np.random.default_rng(1)
    (x,) = FORMAT.samples(COUNT)
    small = [int(n) for n in random.integers(-40, 41, COUNT)]
    edges = [0, 1, -1, 2, -2, 3, -3, 2**31 - 1, -(2**31)]
    specials = np.repeat(FORMAT.specials(), len(edges))
    # Exponents that take the result anywhere in the range, where the logarithm's error counts most.
    wide = np.nan_to_num(random.uniform(-88, 88, COUNT) / np.log(np.abs(x)))
    wide = [int(n) for n in wide.clip(-(2**31), 2**31 - 1)]
    for name, reference in [("pown", pown), ("rootn", rootn)]:
        for operands in [[x, small], [x, wide], [specials, edges * (len(specials) // len(edges))]]:
            yield case(name, operands, reference, 16, [TYPE, "int"])
    two = FORMAT.samples(COUNT, 2, (0, 9))
    yield case("pow", [np.abs(two[0]), two[1]], np.vectorize(lambda x, y: np.float64(x) ** y), 16)


def gammas():
    for focus in [(0, 4), (0, 200)]:
        (x,) = FORMAT.samples(COUNT, focus=focus)
        yield case("lgamma", [np.abs(x)], lgamma, 8)
    # Between the negative poles it crosses zero, where only the absolute error is small.
    (x,) = FORMAT.samples(COUNT, focus=(-20, 0))
    large = np.abs(lgamma(x)) >= 1
    yield case("lgamma_r", [x[large]], lgamma, 16, results=[TYPE, "int"])
    small = case("lgamma", [x[~large & ~np.isnan(x)]], lgamma, 0)
    small.tolerance = 2e-6 if FORMAT is F32 else 1e-3
    yield small


def cases():
    for name, (reference, bound, *ranges) in UNARY.items():
        for focus in ranges:
            yield case(name, FORMAT.samples(COUNT, focus=focus), reference, bound)
    one, two = FORMAT.samples(COUNT), FORMAT.samples(COUNT, 2, (-9, 9))
    for name, (reference, bound) in BINARY.items():
        yield case(name, two, reference, bound)
    for result, reference in enumerate([np.sin, np.cos]):
        yield case("sincos", one, reference, 4, results=[TYPE, TYPE], result=result)
    yield from powers()
    yield from gammas()
    if FORMAT is F32:
        # The floats nearest to multiples of π/2, and the nearest of all.
        angles = np.append(np.pi / 2 * np.arange(1, 30000, 7), 16367173 * 2.0**72)
        yield case("tan", [FORMAT.round(angles)], np.tan, 5)
        for name, reference in RELAXED.items():
            yield case(f"half_{name}", one, reference, 8192)
        yield case("half_powr", two, powr, 8192)
        yield case("native_divide", two, np.divide, 2.5)
        # Metal allows its fast `exp` 3 + 2|x| ULP.
        yield case("native_exp", one, np.exp, 3 + 2 * 104)


check(list(cases()))

# The functions of floats whose results are exact or correctly rounded.
#
# REQUIRES: numpy
# RUN: %python %s %t.float float
# RUN: %python %s %t.half half

import math
import operator
import sys
from fractions import Fraction

import numpy as np
from builtin_cases import TYPES, call, integers
from sweep import F32, FORMATS, check

TYPE = sys.argv[2]
FORMAT = FORMATS[TYPES[TYPE]]
NUMPY, BITS = (np.float32, "uint") if FORMAT is F32 else (np.float16, "ushort")
COUNT = 2048
ONE, TWO, THREE = (FORMAT.samples(COUNT, arity, (-9, 9)) for arity in [1, 2, 3])


def case(name, operands, reference, results=TYPE, **which):
    return call(name, [TYPE] * len(operands), results, operands, reference, **which)


def without_ties(operands):
    """Either of two zeros may be the greater."""
    keep = np.sum([x == 0 for x in FORMAT.flush(np.array(operands))], 0) < 2
    return [x[keep] for x in operands]


def fract(x):
    rest = np.minimum(FORMAT.round(x - np.floor(x)), 1 - FORMAT.ulp(0.5))
    return np.where(np.isinf(x) | (x == 0), np.copysign(0, x), rest)


def ilogb(x):
    exponent = np.where(x == 0, -(2**31), np.frexp(x)[1] - 1)
    return np.where(np.isfinite(x), exponent, 2**31 - 1)


def logb(x):
    return np.where(x == 0, -np.inf, np.where(np.isfinite(x), ilogb(x), np.abs(x)))


def nextafter(x, y):
    return np.where(x == y, y, np.nextafter(x.astype(NUMPY), y.astype(NUMPY))).astype(np.float64)


@np.vectorize
def remainder(x, y):
    return math.nan if y == 0 or math.isinf(x) else math.remainder(x, y)


@np.vectorize
def quotient(x, y):
    if y == 0 or not math.isfinite(x) or not math.isfinite(y):
        return 0
    whole = round(Fraction(x) / Fraction(y))
    return abs(whole) % 128 * (-1 if whole < 0 else 1)


def by_magnitude(wins, tie):
    return lambda x, y: np.where(
        wins(np.abs(x), np.abs(y)), x, np.where(wins(np.abs(y), np.abs(x)), y, tie(x, y))
    )


def gamma_sign(x):
    sign = np.where((x < 0) & (np.fmod(np.floor(x), 2) != 0), -1, 1)
    return np.where(((x <= 0) & (x == np.floor(x))) | np.isnan(x), 0, sign)


def parts():
    for result, reference in enumerate([fract, np.floor]):
        yield case("fract", ONE, reference, [TYPE, TYPE], result=result)
    for result in range(2):
        yield case("modf", ONE, lambda x, i=result: np.modf(x)[i], [TYPE, TYPE], result=result)
        yield case("frexp", ONE, lambda x, i=result: np.frexp(x)[i], [TYPE, "int"], result=result)
    yield case("ilogb", ONE, ilogb, "int")
    yield case("logb", ONE, logb)
    yield case("nextafter", TWO, nextafter)
    yield case("lgamma_r", ONE, gamma_sign, [TYPE, "int"], result=1)
    shifts = [int(n) for n in np.random.default_rng(0).integers(-300, 300, COUNT)]
    for n in [shifts, [n // 8 for n in shifts], integers("int", COUNT)[0][:COUNT]]:
        yield call("ldexp", [TYPE, "int"], TYPE, [ONE[0], n], lambda x, n: np.ldexp(x, np.int32(n)))
    # Quotients that are at a tie or next to one.
    halves = FORMAT.round(TWO[1] * (np.arange(COUNT) % 300 + 0.5))
    for operands in [TWO, [halves, TWO[1]]]:
        yield case("fmod", operands, np.fmod)
        yield case("remainder", operands, remainder)
        # Where the remainder flushes, nothing tells on which side of a tie the quotient is.
        normal = [x[~(np.abs(operands[1]) < 4 * F32.least_normal)] for x in operands]
        yield case("remquo", normal, quotient, [TYPE, "int"], result=1)


def common():
    for name, reference in [("ceil", np.ceil), ("floor", np.floor), ("rint", np.rint)]:
        yield case(name, ONE, reference)
    yield case("trunc", ONE, np.trunc)
    yield case("round", ONE, lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x))
    yield case("fabs", ONE, np.abs)
    yield case("sign", ONE, lambda x: np.where(x == 0, x, np.nan_to_num(np.sign(x))))
    yield case("copysign", [x[~np.isnan(TWO[1])] for x in TWO], np.copysign)
    yield case("fdim", TWO, lambda x, y: np.where(x <= y, 0, x - y))
    yield case("step", TWO, lambda edge, x: np.where(x < edge, 0.0, 1.0))
    for name, wins, tie in [("max", operator.gt, np.fmax), ("min", operator.lt, np.fmin)]:
        yield case(name, without_ties(TWO), tie)
        yield case(f"f{name}", without_ties(TWO), tie)
        yield case(f"{name}mag", without_ties(TWO), by_magnitude(wins, tie))
    yield case("clamp", without_ties(THREE), lambda x, low, high: np.fmin(np.fmax(x, low), high))
    # Few bits, so that nothing is rounded however they are computed.
    x, y, z = np.random.default_rng(0).integers(1, 9, (3, 256)) / 8
    for name in ["fma", "mad"]:
        yield case(name, [x, y, z], lambda x, y, z: x * y + z)
    yield case("mix", [x, y, z], lambda x, y, share: x * (1 - share) + y * share)

    def smoothstep(low, high, x):
        t = np.clip((x - low) / (high - low), 0, 1)
        return 3 * t**2 - 2 * t**3

    yield case("smoothstep", [x, x + 0.5, y], smoothstep)
    yield call("nan", [BITS], TYPE, integers(BITS, 64), lambda code: math.nan)


def relational():
    tests = {
        "isequal": operator.eq,
        "isnotequal": operator.ne,
        "isgreater": operator.gt,
        "isgreaterequal": operator.ge,
        "isless": operator.lt,
        "islessequal": operator.le,
        "islessgreater": lambda x, y: (x < y) | (x > y),
        "isordered": lambda x, y: ~np.isnan(x) & ~np.isnan(y),
        "isunordered": lambda x, y: np.isnan(x) | np.isnan(y),
    }
    for name, test in tests.items():
        yield case(name, TWO, test, "int")
    classes = {
        "isfinite": np.isfinite,
        "isinf": np.isinf,
        "isnan": np.isnan,
        "isnormal": lambda x: np.isfinite(x) & (np.abs(x) >= FORMAT.least_normal),
        "signbit": np.signbit,
    }
    for name, test in classes.items():
        yield case(name, ONE, test, "int")
        in_vector = lambda x, y, test=test: np.where(test(y), -1, 0)  # noqa: E731
        yield call(name, [f"{TYPE}2"], f"{BITS[1:]}2", TWO, in_vector, lane=1)
    signs = np.resize([0.0, -0.0], COUNT)
    numbers = [np.nan_to_num(x, nan=1, posinf=2, neginf=3) for x in TWO]
    chosen = lambda x, y, mask: np.where(np.signbit(mask), np.copysign(x, y), x)  # noqa: E731
    yield case("bitselect", [*numbers, signs], chosen)


check([*parts(), *common(), *relational()])

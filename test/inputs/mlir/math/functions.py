# Every math function keeps the bound that docs/reference/math.md states, against float64.
# A third argument sets the number of samples.
#
# REQUIRES: numpy
# RUN: %python %s %t.f32 f32
# RUN: %python %s %t.f16 f16
# RUN: %python %s %t.bf16 bf16

import math
import sys

import numpy as np
from sweep import F32, FORMATS, Case, check

FORMAT = FORMATS[sys.argv[2]]
TYPE = FORMAT.name
COUNT = int(sys.argv[3]) if len(sys.argv) > 3 else 8192

# For each function: its reference, its bound in ULP on f32, and where to sample most.
UNARY = {
    "sqrt": (np.sqrt, 0.5, (0, 9)),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 0.5, (0, 9)),
    "exp": (np.exp, 4, (-104, 90)),
    "exp2": (np.exp2, 4, (-151, 129)),
    "log": (np.log, 4, (0, 4)),
    "log2": (np.log2, 4, (0, 4)),
    "sin": (np.sin, 4, (-9, 9)),
    "cos": (np.cos, 4, (-9, 9)),
    "tan": (np.tan, 6, (-9, 9)),
    "asin": (np.arcsin, 4, (-1, 1)),
    "acos": (np.arccos, 4, (-1, 1)),
    "atan": (np.arctan, 5, (-9, 9)),
    "erf": (np.vectorize(math.erf), 3, (-4.2, 4.2)),
    "erfc": (np.vectorize(math.erfc), 5, (-3, 10.6)),
    "tanh": (np.tanh, 4, (-3, 3)),
    "sinh": (np.sinh, 3, (-4, 4)),
    "cosh": (np.cosh, 2, (-4, 4)),
    "expm1": (np.expm1, 2, (-2, 2)),
    "log1p": (np.log1p, 6, (-1, 3)),
    "log10": (np.log10, 3, (0, 4)),
    "asinh": (np.arcsinh, 7, (-3, 3)),
    "acosh": (np.arccosh, 7, (1, 4)),
    "atanh": (np.arctanh, 7, (-1, 1)),
    "cbrt": (np.cbrt, 2, (-9, 9)),
}
# Where a function saturates, overflows or changes its formula.
FAR = {
    "tanh": (-60, 60),
    "sinh": (88, 90),
    "cosh": (-90, -88),
    "expm1": (-22, 90),
    "asinh": (2**29, 2**31),
    "acosh": (2**29, 2**31),
}


def case(name, text, operands, reference, bound, types=None):
    # A narrow result is an f32 one, rounded once more.
    bound = bound if FORMAT is F32 else 0.5 + bound * 2.0 ** (FORMAT.digits - F32.digits)
    return Case(name, text, types or [TYPE] * len(operands), TYPE, operands, reference, bound)


def power(x, y):
    """C's `pow`, which NumPy's vector loops and shortcuts do not follow everywhere."""
    y = np.broadcast_to(np.asarray(y, np.float64), np.shape(x))
    magnitude = np.where((np.abs(x) == 1) | (y == 0), 1, np.power(np.abs(x), y))
    result = np.where(np.abs(np.fmod(y, 2)) == 1, np.copysign(magnitude, x), magnitude)
    invalid = (x < 0) & (np.isfinite(x) | np.isnan(y)) & (np.floor(y) != y)
    return np.where(invalid, np.nan, result)


def cases():
    for name, (reference, bound, focus) in UNARY.items():
        text = f"%r = math.{name} %a : {TYPE}"
        yield case(name, text, FORMAT.samples(COUNT, focus=focus), reference, bound)
        if name in FAR:
            yield case(
                f"{name}, far", text, FORMAT.samples(COUNT, focus=FAR[name]), reference, bound
            )
    one, two = FORMAT.samples(COUNT), FORMAT.samples(COUNT, 2, (-9, 9))
    yield case("sincos, sine", f"%r, %other = math.sincos %a : {TYPE}", one, np.sin, 4)
    yield case("sincos, cosine", f"%other, %r = math.sincos %a : {TYPE}", one, np.cos, 4)
    yield case("atan2", f"%r = math.atan2 %a, %b : {TYPE}", two, np.arctan2, 6)

    text = f"%r = math.powf %a, %b : {TYPE}"
    yield case("powf", text, two, power, 16)
    yield case("powf, whole", text, [two[0], np.rint(two[1])], power, 16)
    for y in [-2.0, -1.0, 0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0]:
        constant = f"%b = arith.constant {y} : {TYPE}\n{text}"
        yield case(f"powf, {y}", constant, one, lambda x, y=y: power(x, y), 16 if y > 4 else 3)
    for ty, exponents in [("i8", [-128, -3, -2, 0, 1, 7, 127]), ("i64", [-(2**63), 2**40 + 1, 9])]:
        operands = [one[0][:512], [exponents[i % len(exponents)] for i in range(512)]]
        yield case(
            f"fpowi, {ty}",
            f"%r = math.fpowi %a, %b : {TYPE}, {ty}",
            operands,
            lambda x, n: float(power(x, n)),
            16,
            [TYPE, ty],
        )
    constant = f"%b = arith.constant 3 : i32\n%r = math.fpowi %a, %b : {TYPE}, i32"
    yield case("fpowi, 3", constant, one, lambda x: power(x, 3), 3)


check(list(cases()))

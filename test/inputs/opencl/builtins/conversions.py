# Conversions between all types, with saturation and in every rounding mode.
#
# REQUIRES: numpy
# RUN: %python %s %t

import math
from fractions import Fraction

import numpy as np
from builtin_cases import INTEGERS, TYPES, call, integers, limits
from sweep import F16, F32, FORMATS, check

COUNT = 256
ROUNDINGS = {"_rte": round, "_rtz": math.trunc, "_rtp": math.ceil, "_rtn": math.floor}


def to_float(x, format, rounding):
    if x == 0 or not math.isfinite(x):
        return float(x)
    exact, least = Fraction(x), Fraction(format.least_normal)
    size = max(abs(exact), least)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    unit = Fraction(2) ** (exponent + 1 - format.digits)
    rounded = abs(float(rounding(exact / unit) * unit))
    if rounded >= format.overflow:
        inwards = abs(rounding(math.copysign(1.75, x))) == 1
        rounded = format.overflow - format.ulp(format.overflow / 2) if inwards else math.inf
    return math.copysign(rounded, x)


def saturated(x, ty, rounding=int):
    low, high = limits(ty)
    return 0 if x != x else min(max(x if math.isinf(x) else rounding(x), low), high)


def each(function):
    """A reference for floats, which come as arrays, that keeps Python's integers."""
    return lambda column: [function(float(x)) for x in column]


def from_integers(ty):
    (numbers,) = integers(ty, COUNT)
    low, high = limits(ty)
    ties = [2**bits + step for bits in [11, 24, 25, 53] for step in [1, 2, 3]] + [65519, 65520]
    numbers += [x for tie in ties for x in [tie, -tie] if low <= x <= high]
    for to in INTEGERS:
        yield call(f"convert_{to}", [ty], to, [numbers], lambda x: x)
        yield call(f"convert_{to}_sat", [ty], to, [numbers], lambda x, to=to: saturated(x, to))
    for to in ["float", "half"]:
        for suffix, rounding in {"": round, **ROUNDINGS}.items():
            reference = lambda x, f=FORMATS[TYPES[to]], r=rounding: to_float(x, f, r)  # noqa: E731
            yield call(f"convert_{to}{suffix}", [ty], to, [numbers], reference)


def from_floats(ty):
    format = FORMATS[TYPES[ty]]
    powers = 2.0 ** np.array([7, 8, 15, 16, 31, 32, 63, 64])
    edges = np.concatenate([powers + step * format.ulp(powers / 2) for step in [-1, 0, 2]])
    edges = np.concatenate([edges, powers - 0.5, powers + 0.5])
    numbers = np.concatenate([format.samples(COUNT)[0], format.round(np.append(edges, -edges))])
    for to in INTEGERS if format is F32 else ["uchar", "short", "ushort", "int", "ulong"]:
        low, high = limits(to)
        for suffix, rounding in {"": math.trunc, **ROUNDINGS}.items():
            reference = each(lambda x, to=to, rounding=rounding: saturated(x, to, rounding))
            yield call(f"convert_{to}_sat{suffix}", [ty], to, [numbers], reference)
            inside = [x for x in numbers if math.isfinite(x) and low <= rounding(float(x)) <= high]
            yield call(f"convert_{to}{suffix}", [ty], to, [np.array(inside)], reference)
    numbers = np.concatenate([numbers, format.samples(COUNT, focus=(-1e-4, 1e-4))[0]])
    for suffix, rounding in {"": round, **ROUNDINGS}.items():
        reference = each(lambda x, rounding=rounding: to_float(x, F16, rounding))
        yield call(f"convert_half{suffix}", [ty], "half", [numbers], reference)
    yield call("convert_float_rtp", [ty], "float", [numbers], lambda x: x)
    reference = lambda _, y: each(lambda x: saturated(x, "uchar", round))(y)  # noqa: E731
    operands = [numbers[::-1], numbers]
    yield call("convert_uchar2_sat_rte", [f"{ty}2"], "uchar2", operands, reference, lane=1)


cases = [case for ty in INTEGERS for case in from_integers(ty)]
check([*cases, *from_floats("float"), *from_floats("half")])

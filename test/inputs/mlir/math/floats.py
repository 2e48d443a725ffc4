# Float ops that are exact or correctly rounded, with NaN, infinity and both zeros.
#
# REQUIRES: numpy
# RUN: %python %s %t.f32 f32
# RUN: %python %s %t.f16 f16
# RUN: %python %s %t.bf16 bf16

import math
import operator
import sys
from fractions import Fraction

import numpy as np
from sweep import F32, FORMATS, Case, check, signed, width

FORMAT = FORMATS[sys.argv[2]]
TYPE = FORMAT.name
SAMPLES = {arity: FORMAT.samples(2048, arity, (-40, 40)) for arity in (1, 2, 3)}


def maximum(a, b):
    return np.where((a == 0) & (b == 0), a + b, np.maximum(a, b))


def minimum(a, b):
    return -maximum(-a, -b)


def half_away(x):
    return np.trunc(x + np.copysign(0.5, x))


def to_odd(exact):
    """A float64 that rounds to any narrower type as the fraction `exact` does."""
    nearest = float(exact)
    if nearest == exact or np.float64(nearest).view(np.int64) & 1:
        return nearest
    return math.nextafter(nearest, math.inf if exact > nearest else -math.inf)


@np.vectorize
def fma(a, b, c):
    rough = a * b + c
    return (
        to_odd(Fraction(a) * Fraction(b) + Fraction(c)) if rough and np.isfinite(rough) else rough
    )


def plain(op, arity, reference, result=TYPE, operands=None):
    text = f"%r = {op} {', '.join(['%a', '%b', '%c'][:arity])} : {TYPE}"
    return Case(op, text, [TYPE] * arity, result, operands or SAMPLES[arity], reference)


def arithmetic():
    binary = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide}
    binary |= {"remf": np.fmod, "maximumf": maximum, "minimumf": minimum}
    for name, reference in binary.items():
        yield plain(f"arith.{name}", 2, reference)
    # These two may return either zero, and may treat a signalling NaN otherwise.
    a, b = SAMPLES[2]
    unequal = [x[FORMAT.flush(a) != FORMAT.flush(b)] for x in (a, b)]
    yield plain("arith.maxnumf", 2, np.fmax, operands=unequal)
    yield plain("arith.minnumf", 2, np.fmin, operands=unequal)
    yield plain("arith.negf", 1, np.negative)
    yield plain("math.copysign", 2, np.copysign)
    yield plain("math.fma", 3, fma)
    # A product that is a tie, and an addend too small for f32 to notice.
    step = FORMAT.ulp(1.0)
    ties = [np.full(2, (1 + step) * 256), np.full(2, 96.0), np.array([-1, 1]) * 2.0**-14]
    yield plain("math.fma", 3, fma, operands=ties)
    halves = np.concatenate([SAMPLES[1][0], np.arange(-9, 9) / 2, [0.5 - FORMAT.ulp(0.25)]])
    unary = {"absf": np.abs, "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc}
    for name, reference in (unary | {"roundeven": np.rint, "round": half_away}).items():
        yield plain(f"math.{name}", 1, reference, operands=[halves])
    for name in ["isnan", "isinf", "isfinite"]:
        yield plain(f"math.{name}", 1, getattr(np, name), "i1")
    yield plain(
        "math.isnormal", 1, lambda x: np.isfinite(x) & (abs(x) >= FORMAT.least_normal), "i1"
    )
    text = f"%p = arith.mulf %a, %b : {TYPE}\n%r = arith.addf %p, %c : {TYPE}"
    normal = [x[np.abs(SAMPLES[3][0] * SAMPLES[3][1]) > FORMAT.least_normal] for x in SAMPLES[3]]
    yield Case("no fusion", text, [TYPE] * 3, TYPE, normal, lambda a, b, c: FORMAT.round(a * b) + c)


def with_constants():
    for number in [0.0, -0.0, 6.0, np.inf, -np.inf, np.nan]:
        constant = f"%k = arith.constant {int(FORMAT.encode(number)):#x} : {TYPE}\n"
        for name, operands, reference in [
            ("maximumf", "%a, %k", maximum),
            ("minimumf", "%k, %a", minimum),
            ("mulf", "%k, %a", np.multiply),
        ]:
            text = f"{constant}%r = arith.{name} {operands} : {TYPE}"
            exact = lambda x, f=reference, k=number: f(x, np.float64(k))  # noqa: E731
            yield Case(f"{name} {number}", text, [TYPE], TYPE, SAMPLES[1], exact)
    text = f"%k = arith.constant 0.1 : f64\n%r = arith.truncf %k : f64 to {TYPE}"
    yield Case("f64 constant", text, [TYPE], TYPE, SAMPLES[1], lambda x: np.full_like(x, 0.1))
    a, b, c = SAMPLES[3]
    yield Case(
        "clampf",
        f"%r = math.clampf %a to [%b, %c] : {TYPE}",
        [TYPE] * 3,
        TYPE,
        [a, minimum(b, c), maximum(b, c)],
        lambda x, low, high: maximum(minimum(x, high), low),
    )


def comparisons():
    tests = {name: getattr(operator, name) for name in ["eq", "ne", "lt", "le", "gt", "ge"]}
    references = {
        "false": lambda a, b: np.zeros(len(a)),
        "true": lambda a, b: np.ones(len(a)),
        "uno": lambda a, b: np.isnan(a) | np.isnan(b),
        "ord": lambda a, b: ~np.isnan(a) & ~np.isnan(b),
    }
    for name, test in tests.items():
        references[f"o{name}"] = lambda a, b, test=test: test(a, b) & references["ord"](a, b)
        references[f"u{name}"] = lambda a, b, test=test: test(a, b) | references["uno"](a, b)
    for name, reference in references.items():
        yield plain(f"arith.cmpf {name},", 2, reference, "i1")


def integer_conversions():
    for ty in ["i1", "i8", "i16", "i32", "i48", "i64"]:
        bits = width(ty)
        # Ties of this format, and their neighbours, which rounding twice gets wrong.
        ties = [2**top + odd * 2**top // 2**FORMAT.digits for top in range(bits) for odd in (1, 3)]
        integers = [sign * (tie + off) for tie in ties for off in (-1, 0, 1) for sign in (1, -1)]
        for op, read in [("si", signed), ("ui", lambda n, bits: n % 2**bits)]:
            values = [read(n, bits) for n in [0, -1, 2 ** (bits - 1), *integers]]
            text = f"%r = arith.{op}tofp %a : {ty} to {TYPE}"
            yield Case(text, text, [ty], TYPE, [values], lambda n: to_odd(Fraction(n)))
            floats = FORMAT.round(np.concatenate([SAMPLES[1][0], np.array(values, np.float64)]))
            fits = [x for x in floats if np.isfinite(x) and read(int(x), bits) == int(x)]
            text = f"%r = arith.fpto{op} %a : {TYPE} to {ty}"
            yield Case(text, text, [TYPE], ty, [np.array(fits)], np.trunc)


def float_conversions():
    [x] = SAMPLES[1]
    ties = x + FORMAT.ulp(x) / 2
    near = [ties, ties + F32.ulp(ties), ties - F32.ulp(ties), x, *F32.samples(2048)]
    wide = [F32.round(np.concatenate(near))]

    def directed(to_integer, saturates):
        def reference(x):
            rounded, largest = FORMAT.round(x, to_integer), FORMAT.specials()[10]
            return np.where(
                np.isfinite(x) & saturates(x), np.clip(rounded, -largest, largest), rounded
            )

        return reference

    modes = {
        "": FORMAT.round,
        "to_nearest_even": FORMAT.round,
        "to_nearest_away": lambda x: FORMAT.round(x, half_away),
        "toward_zero": directed(np.trunc, lambda x: True),
        "downward": directed(np.floor, lambda x: x > 0),
        "upward": directed(np.ceil, lambda x: x < 0),
    }
    for mode, reference in modes.items():
        text = f"%r = arith.truncf %a {mode} : f32 to {TYPE}"
        yield Case(text, text, ["f32"], TYPE, wide, reference)
    yield Case("extf", f"%r = arith.extf %a : {TYPE} to f32", [TYPE], "f32", [x], lambda x: x)

    def power_below(scale):
        return np.where(np.isfinite(scale), np.ldexp(0.5, np.frexp(scale)[1]), np.nan)

    scales = np.resize([1, 3, 0.375, 100, np.inf, np.nan, 0.5], len(x))
    text = f"%r = arith.scaling_extf %a, %b : {TYPE}, f32 to f32"
    yield Case(text, text, [TYPE, "f32"], "f32", [x, scales], lambda x, s: x * power_below(s))
    text = f"%r = arith.scaling_truncf %a, %b : f32, f32 to {TYPE}"
    yield Case(text, text, ["f32"] * 2, TYPE, [x, scales], lambda x, s: x / power_below(s))


cases = [*arithmetic(), *with_constants(), *comparisons(), *integer_conversions()]
check(cases if FORMAT is F32 else [*cases, *float_conversions()])

# With --math fast, the cheaper forms keep the absolute bounds that docs/reference/math.md states, tanh
# saturates instead of overflowing, and the tests for NaN and infinity still see them.
#
# REQUIRES: numpy
# RUN: %python %s %t

import math

import numpy as np
from sweep import F32, Case, check


def unary(name, values, reference, result="f32", **bound):
    return Case(name, f"%r = math.{name} %a : f32", ["f32"], result, [values], reference, **bound)


[anything] = F32.samples(16384)
finite = anything[np.isfinite(anything)]
moderate = finite[(finite > 0.1) & (finite < 10)]
pairs = [finite, finite[::-1]]
cases = [
    unary("erf", finite, np.vectorize(math.erf), tolerance=1.2e-6),
    unary("tanh", finite, np.tanh, tolerance=4e-7),
    unary("log10", moderate, np.log10, tolerance=5e-7),
    unary("expm1", finite, np.expm1, bound=2),
    unary("isnan", anything, np.isnan, "i1"),
    unary("isinf", anything, np.isinf, "i1"),
    Case(
        "maximumf",
        "%r = arith.maximumf %a, %b : f32",
        ["f32"] * 2,
        "f32",
        pairs,
        np.maximum,
        tolerance=0,
    ),
]
check(cases, flags=["--math=fast"])

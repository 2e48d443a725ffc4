# Under fast math the functions stay near their values, although Metal's own are then rough.
#
# REQUIRES: numpy
# RUN: %python %s %t

import math

import numpy as np
from builtin_cases import call
from sweep import F32, check

X, Y = F32.round(np.random.default_rng(0).uniform(0.1, 1.2, (2, 1024)))
N = [number % 3 + 1 for number in range(len(X))]

UNARY = {
    "exp": np.exp,
    "exp10": lambda x: 10**x,
    "log": np.log,
    "log1p": np.log1p,
    "log10": np.log10,
    "asinh": np.arcsinh,
    "tan": np.tan,
    "cospi": lambda x: np.cos(np.pi * x),
    "atanpi": lambda x: np.arctan(x) / np.pi,
    "tgamma": np.vectorize(math.gamma),
    "lgamma": np.vectorize(math.lgamma),
}
BINARY = {"hypot": np.hypot, "powr": np.power, "remainder": np.vectorize(math.remainder)}

cases = [call(name, ["float"], "float", [X], value) for name, value in UNARY.items()]
cases += [call(name, ["float"] * 2, "float", [X, Y], value) for name, value in BINARY.items()]
cases.append(call("pown", ["float", "int"], "float", [X, N], lambda x, n: x**n))
cases.append(call("rootn", ["float", "int"], "float", [X, N], lambda x, n: x ** (1 / n)))
for case in cases:
    case.tolerance = 2e-3 if case.name.startswith("tan") else 1e-4
check(cases, flags=["--math=fast"])

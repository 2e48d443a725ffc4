# RUN: %python %s %t
# REQUIRES: numpy
"""The functions of `cl_khr_integer_dot_product`, against sums in 64 bits."""

import itertools
import sys
from pathlib import Path

import numpy as np
from opencl_runs import Program

COUNT = 256
random = np.random.default_rng(0)
edges = np.array([0, 1, 127, 128, 129, 255], np.uint8)
a, b = np.where(
    random.random((2, COUNT, 4)) < 0.5,
    random.choice(edges, (2, COUNT, 4)),
    random.integers(0, 256, (2, COUNT, 4), np.uint8),
)
near_ends = random.choice([0, 2**31], COUNT) + random.integers(-30000, 30000, COUNT)
addend = (near_ends % 2**32).astype(np.uint32)

calls, expected = [], []
for signs in map("".join, itertools.product("us", repeat=2)):
    x, y = (
        v.view("u1" if s == "u" else "i1").astype("i8") for v, s in zip((a, b), signs, strict=True)
    )
    name, dtype = ("uint", np.uint32) if signs == "uu" else ("int", np.int32)
    vectors = ", ".join(f"as_{s.strip('s')}char4({v})" for v, s in zip("ab", signs, strict=True))
    calls += [f"dot({vectors})", f"dot_4x8packed_{signs}_{name}(a, b)"]
    calls += [
        f"dot_acc_sat({vectors}, ({name})c)",
        f"dot_acc_sat_4x8packed_{signs}_{name}(a, b, c)",
    ]
    product, limits = (x * y).sum(1), np.iinfo(dtype)
    expected += [product] * 2 + [(product + addend.view(dtype)).clip(limits.min, limits.max)] * 2

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
(folder / "dot.cl").write_text(f"""
#pragma OPENCL EXTENSION cl_khr_integer_dot_product : enable
__kernel void dots(__global uint *left, __global uint *right, __global uint *addend, __global long *out) {{
  uint n = get_global_id(0), a = left[n], b = right[n], c = addend[n];
  {"".join(f"out[{row * COUNT} + n] = {call};" for row, call in enumerate(calls))}
}}""")
inputs = [a.view("u4"), b.view("u4"), addend, np.zeros((len(calls), COUNT), "i8")]
Program("dot.cl", str(folder), "-Werror").check("dots", COUNT, inputs, {3: expected})

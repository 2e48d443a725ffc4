"""Reduction, scan, histogram and matmul: in WGSL, in GLSL, and as glslang's SPIR-V of the latter."""

# REQUIRES: numpy, glslang
# RUN: rm -rf %t && mkdir %t && %python %s %S/Inputs %t

import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from shader_runs import glslang, run

inputs, scratch = map(Path, sys.argv[1:])
random = np.random.default_rng(1)


def forms(name: str, *flags: str) -> list[Path]:
    glsl = inputs / f"{name}.comp"
    return [inputs / f"{name}.wgsl", glsl, glslang(glsl, scratch, *flags)]


values = random.integers(-99, 99, 5001).astype(np.float32)
for shader, key in zip(
    forms("reduce", "--target-env", "spirv1.6"), ["SIZE", "0", "0"], strict=True
):
    for _, sums in run(shader, [values, np.zeros(3, np.float32)], "3", f"--spec={key}=128"):
        owner = np.arange(values.size) // 128 % 3
        assert_array_equal(sums, np.bincount(owner, values))

values = random.integers(-(2**31), 2**31, 1000).astype(np.int32)
for shader in forms("scan", "--target-env", "spirv1.0"):
    for (totals,) in run(shader, [values], "1"):
        assert_array_equal(totals, np.cumsum(values, dtype=np.int32))

values = random.integers(0, 2**32, 3000).astype(np.uint32)
for shader in forms("histogram", "--target-env", "spirv1.3", "-g"):
    for _, counts in run(shader, [values, np.zeros(256, np.uint32)], "47"):
        assert_array_equal(counts, np.bincount(values & 255, minlength=256))

a, b = (random.integers(-9, 9, shape).astype(np.float32) for shape in [(19, 21), (21, 13)])
arrays = [a, b, np.zeros((19, 13), np.float32), np.array([19, 13, 21], np.uint32)]
for shader in forms("matmul", "--target-env", "spirv1.5", "-gVS"):
    for _, _, c, _ in run(shader, arrays, "2,3"):
        assert_array_equal(c, a @ b)

"""Subgroup functions, and barriers in the continuing part of a loop."""

# REQUIRES: numpy, glslang
# RUN: rm -rf %t && mkdir %t && %python %s %S/Inputs %t

import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from shader_runs import glslang, run

inputs, scratch = map(Path, sys.argv[1:])
start = np.random.default_rng(0).integers(0, 1000, (64, 16)).astype(np.uint32)
glsl = inputs / "subgroups.comp"
for shader in [
    inputs / "subgroups.wgsl",
    glslang(glsl, scratch, "--target-env", "vulkan1.1"),
    glsl,
]:
    for (rows,) in run(shader, [start], "1"):
        width = int(rows[0, 0])
        lane = np.arange(width)
        for group, x in enumerate(start[:, 0].reshape(-1, width)):
            wanted = [
                *(width, lane, group, 64 // width),
                *(x.sum(), x.cumsum() - x, x.cumsum(), x.max(), np.bitwise_xor.reduce(x)),
                *(x[3], x[lane ^ 1], (x % 2 << lane).sum(), lane == 0, 1, x[0]),
                width // 2 * 11 + width * 11,
            ]
            found = rows[group * width :][:width]
            assert_array_equal(found.T, np.broadcast_arrays(*wanted))

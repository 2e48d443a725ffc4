"""Structs, vec3, matrices and padding. Each word of a buffer starts as its own index."""

# REQUIRES: numpy, glslang
# RUN: rm -rf %t && mkdir %t && %python %s %S/Inputs %t

import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from shader_runs import glslang, run

inputs, scratch = map(Path, sys.argv[1:])
# Two particles of 24 words follow 4 words, and 3 words are left over.
start = [np.arange(size, dtype=np.float32) for size in (55, 12, 32, 16)]
particle = [30, 31, 32, 45, 49]
fields = np.array([0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18, 20, 21])
glsl = inputs / "layouts.comp"
in_wgsl = ["f32=70", "i32=0", "i32=0", "i32=0", "f32=74", "f32=75", "f32=76"]
in_glsl = ["f32=70", "f32=71", "f32=72", *in_wgsl[3:]]
from_glsl = [2, 4, *particle, 7, 0, 5, 8, 16, 30, 72, 76, 55]
for shader, pushed, stride, wanted in [
    (inputs / "layouts.wgsl", in_wgsl, 4, [2, 3, *particle, 9, 0, 5, 10, 20, 26, 70, 76, 15]),
    (glslang(glsl, scratch), in_glsl, 3, from_glsl),
    (glsl, in_glsl, 3, from_glsl),
]:
    for particles, points, _, seen in run(shader, [*start, *pushed], "1"):
        assert_array_equal(seen, wanted)
        # Padding keeps its values.
        after = [array.copy() for array in start]
        after[0][4 + fields], after[0][28:31] = 28 + fields, -1
        after[1][stride:][:3] = [40, 41, 42]
        assert_array_equal(particles, after[0])
        assert_array_equal(points, after[1])

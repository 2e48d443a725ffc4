"""Each `put` in the two shaders has its value in a comment. glslang must agree about the GLSL."""

# REQUIRES: numpy, glslang
# RUN: rm -rf %t && mkdir %t && %python %s %S/Inputs %t

import re
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from shader_runs import glslang, run

inputs, scratch = map(Path, sys.argv[1:])
wgsl, glsl = inputs / "language.wgsl", inputs / "language.comp"
for source, shader in [(wgsl, wgsl), (glsl, glslang(glsl, scratch)), (glsl, glsl)]:
    wanted = [int(value) for value in re.findall(r"// (-?\d+)$", source.read_text(), re.MULTILINE)]
    for (words,) in run(shader, [np.zeros(68, np.int32)], "1"):
        assert_array_equal(words, [len(wanted), 0, 0, 0, *wanted, *[0] * (64 - len(wanted))])

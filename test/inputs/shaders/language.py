"""Each `put` in the two shaders has its value in a comment."""

# REQUIRES: numpy
# RUN: %python %s %S/Inputs

import re
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from shader_runs import run

for shader in [Path(sys.argv[1], f"language.{suffix}") for suffix in ["wgsl", "comp"]]:
    wanted = [int(value) for value in re.findall(r"// (-?\d+)$", shader.read_text(), re.MULTILINE)]
    for (words,) in run(shader, [np.zeros(68, np.int32)], "1"):
        assert_array_equal(words, [len(wanted), 0, 0, 0, *wanted, *[0] * (64 - len(wanted))])

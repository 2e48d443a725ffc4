# The benchmark programs give NumPy's answers. Their sizes are cut down unless the script is run
# with --full-size.
#
# REQUIRES: numpy
# RUN: %python %s %root/test/bench/programs
# RUN: %if vulkan %{ %vulkan %python %s %root/test/bench/programs %}

import math
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tensor_runs import Sum, exact, floats, run, summed

SMALLER = {16777259: 100003, 16777216: 131072, 8192: 72, 4096: 320, 2048: 192, 1001: 101}
SMALLER |= {773: 77, 517: 53, 512: 96, 56: 14, 58: 16, 12: 3}


def softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def conv(x, w):
    windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    sums = summed(partial(np.einsum, "nchwij,fcij->nfhw", optimize=True), windows, w)
    return Sum(np.maximum(sums.value, 0), sums.magnitudes)


def attention(q, kt, v):
    """The error of a score is a share of its weight."""
    weights = softmax(q @ kt)
    return Sum(weights @ v, weights * (1 + abs(q) @ abs(kt)) @ abs(v))


def bias_gelu(x, bias):
    return (x + bias) * (1 + np.vectorize(math.erf)((x + bias) / math.sqrt(2))) / 2


ANSWERS = {
    "add": (np.add, "elementwise"),
    "attention": (attention, "attention"),
    "bias_gelu": (bias_gelu, "elementwise"),
    "conv": (conv, "partial_contraction contraction_sum"),
    "matmul": (partial(summed, np.matmul), "contraction"),
    "matmul_f16": (partial(summed, np.matmul), "contraction"),
    "matmul_ragged": (partial(summed, np.matmul), "contraction"),
    "matvec": (partial(summed, np.matmul), "matrix_vector"),
    "softmax": (softmax, "threadgroup_reduction"),
    "sum": (partial(summed, np.sum), "partial_reduction threadgroup_reduction"),
    "transpose": (np.transpose, "transpose"),
}

full_size = "--full-size" in sys.argv
programs = sorted(Path(sys.argv[1]).glob("*.mlir"))
assert [program.stem for program in programs] == list(ANSWERS)
for program in programs:
    source = program.read_text()
    if not full_size:
        source = re.sub(r"(?<=[<x])\d+(?=x)", lambda n: str(SMALLER.get(int(n[0]), n[0])), source)
    signature = re.search(r"func.func @\w+\((.*)\) ->", source)[1]
    inputs = []
    for sizes, kind in re.findall(r"tensor<((?:[\d?]+x)*)(f\d+)>", signature):
        dynamic = [4096, 3072] if full_size else [37, 52]
        shape = dynamic[-sizes.count("?") :] if "?" in sizes else map(int, sizes.split("x")[:-1])
        inputs.append(floats(*shape, dtype={"f16": np.float16, "f32": np.float32}[kind]))
    answer, schedules = ANSWERS[program.stem]
    expected = answer(*map(exact, inputs))
    run(source, inputs, [expected], None if full_size else schedules, tolerance=2e-5)
    print(program.stem, "matches")

# Products of the same few rows share a dispatch with each other, and with the norm before them.
#
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

import subprocess

import numpy as np
from exporter import Function
from fuzz.functions.siblings import Writer
from fuzz.program import Draws
from tensor_runs import Sum, exact, floats, run

INVERT = """%zero = arith.constant 0.0 : f32
    %one = arith.constant 1.0 : f32
    %is_number = arith.cmpf one, %a, %zero : f32
    cf.assert %is_number, "all are equal"
    %r = arith.divf %one, %a : f32"""


def check(x, columns, schedules, is_dynamic=False, returns_norm=False):
    """A layer norm, and a product for each of `columns`. The first gates the last, if it can."""
    f, weights = Function("f"), [floats(x.shape[1], count) for count in columns]
    rows = f.argument("f32", ["?" if is_dynamic else len(x), x.shape[1]])
    matrices = [f.argument("f32", weight.shape) for weight in weights]

    def mean(tensor):
        return f.apply("arith.divf", f.reduce("arith.addf", tensor, 0), x.shape[1])

    centred = f.apply("arith.subf", rows, mean(rows))
    deviation = f.apply("math.sqrt", mean(f.apply("arith.mulf", centred, centred)))
    normed = f.apply("arith.mulf", centred, f.map(INVERT, "f32", deviation))
    results = [f.matmul(normed, matrix) for matrix in matrices]

    with np.errstate(invalid="ignore"):
        z = (exact(x) - exact(x).mean(1, keepdims=True)) / exact(x).std(1, keepdims=True)
    expected = [Sum(z @ weight, (1 + abs(z)) @ abs(weight)) for weight in weights]
    if len(columns) > 1 and columns[0] == columns[-1]:
        results[0] = f.apply("arith.mulf", results[0], results.pop())
        first, last = expected[0], expected.pop()
        expected[0] = Sum(first.value * last.value, first.magnitudes * last.magnitudes)
    if returns_norm:
        results, expected = [*results, normed], [*expected, Sum(z, 1 + abs(z))]
    run(f.returning(*results), [x, *weights], expected, schedules)


def check_rotation(rows, size, form, is_transposed, schedules):
    """Queries and keys are rotated, and keys and values are appended to their caches."""
    w = Writer(Draws(0, frozenset()), "f", "f32")
    x, angles = w.norm(w.input(rows, 72)), [w.input(size), w.input(size)]
    q, k, v = (w.split(w.product(x, heads * size, is_transposed), size) for heads in [7, 3, 3])
    q, k = (w.rotate(form, it, angles) for it in [q, k])
    results = [q, *(w.join(0, w.input(2, 3, size, is_dynamic=True), it) for it in [k, v])]
    expected = [Sum(it.value, 2 * it.magnitude) for it in results]
    run(w.f.returning(*(it.tensor for it in results)), w.inputs, expected, schedules)


check_rotation(1, 64, "halves", False, "matrix_vectors")
check_rotation(3, 12, "halves", True, "matrix_vectors")
check_rotation(1, 6, "neighbours", True, "matrix_vectors")
check_rotation(1, 16, "shifted", True, "matrix_vectors elementwise")

check(floats(3, 70), [33, 100, 33], "matrix_vectors")
check(floats(1, 128), [40, 24], "simd_reduction matrix_vectors", returns_norm=True)
for count in [1, 6]:
    check(floats(count, 36), [20, 20], None, is_dynamic=True)

# The norm's assertion still stops the call.
try:
    check(np.ones((1, 64), np.float32), [16], "matrix_vectors")
except subprocess.CalledProcessError as error:
    assert "all are equal" in error.stderr, error.stderr
else:
    raise AssertionError("the call did not fail")

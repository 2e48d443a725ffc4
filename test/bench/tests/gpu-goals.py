# The GPU benchmark's verdicts, on made-up times.
# RUN: %python %s

import math

from bench.gpu import tuning
from bench.gpu.programs import Program
from bench.gpu.report import Row, goals


def row(name, iree, pytorch=1.0, is_held_out=False):
    return Row(Program(name, is_held_out, "f32", []), 1.0, iree, pytorch)


def verdicts(*rows):
    return [is_met for is_met, _ in goals(list(rows))]


assert verdicts(row("conv", 1.0), row("attention", 9.1)) == [True]
assert verdicts(row("conv", 1.0), row("attention", 8.9)) == [False]
assert verdicts(row("conv", 0.9), row("attention", 100)) == [False]
assert verdicts(row("conv", math.nan), row("attention", 100)) == [False]

assert verdicts(row("matmul", 4, 1 / 1.39), row("add", 4, 1 / 1.14)) == [True, True]
assert verdicts(row("matmul", 4, 1 / 1.41)) == verdicts(row("add", 4, 1 / 1.16)) == [True, False]

for iree, is_met in [(2.1, True), (1.9, False), (math.nan, False)]:
    assert verdicts(row("conv", 4), row("linear", iree, is_held_out=True)) == [True, is_met]


def tuning_verdicts(name, tuned, search=10):
    return [is_met for is_met, _ in tuning.goals([tuning.Row(name, search, 1.0, tuned)], 60)]


assert tuning_verdicts("add", 1.01) == [True, True]
assert tuning_verdicts("add", 1.03) == tuning_verdicts("add", math.nan) == [False, True]
assert tuning_verdicts("matmul_ragged", 0.84, search=70) == [True, False, True]
assert tuning_verdicts("weight_gradient", 0.86) == [True, True, False]

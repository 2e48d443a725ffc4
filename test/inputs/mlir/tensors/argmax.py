# Argmax and argmin in each exporter's spelling give what their iterations give in order.
#
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

import os

import numpy as np
from tensor_runs import RNG, element, floats, run, tensor

# Each body gives `%value` and `%index` from `%x` and `%i`, and from `%best` and `%at` so far.
TORCH = """%value = arith.maximumf %x, %best : $T
    %wins = arith.cmpf ogt, %x, %best : $T
    %index = arith.select %wins, %i, %at : i64"""
JAX = """%above = arith.cmpf ogt, %best, %x : $T
    %nan = arith.cmpf une, %best, %best : $T
    %stays = arith.ori %above, %nan : i1
    %equal = arith.cmpf oeq, %best, %x : $T
    %earlier = arith.cmpi slt, %at, %i : i64
    %tie = arith.andi %equal, %earlier : i1
    %keeps = arith.ori %stays, %tie : i1
    %value = arith.select %stays, %best, %x : $T
    %index = arith.select %keeps, %at, %i : i64"""
PLAIN = """%wins = arith.cmp$C, %x, %best : $T
    %value = arith.select %wins, %x, %best : $T
    %index = arith.select %wins, %i, %at : i64"""


def torch(x, i, best, at):
    return np.maximum(x, best), np.where(x > best, i, at)


def jax(x, i, best, at):
    stays = (best > x) | np.isnan(best)
    return np.where(stays, best, x), np.where(stays | ((best == x) & (at < i)), at, i)


def plain(predicate, wins):
    def step(x, i, best, at):
        return np.where(wins(x, best), x, best), np.where(wins(x, best), i, at)

    return PLAIN.replace("$C", predicate), step


def check(spellings, x, axis, start, schedules=None, dynamic=False):
    """Each spelling gives two results of one function. The positions are a tensor, as in JAX."""
    first, whole, ty = np.full_like(start, 3, np.int64), tensor(x, dynamic), element(x)
    types = f"{tensor(start, dynamic)}, {tensor(first, dynamic)}"
    counts = tensor(np.empty(x.shape, np.int64), dynamic)
    each, row = "affine_map<(i, j) -> (i, j)>", f"affine_map<(i, j) -> ({'ji'[axis]})>"
    kinds = ['"parallel"', '"reduction"'][:: 1 if axis else -1]
    lines = [
        f"""%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %m = tensor.dim %a, %c0 : {whole}
        %n = tensor.dim %a, %c1 : {whole}
        %none = tensor.empty({"%m, %n" if dynamic else ""}) : {counts}
        %counts = linalg.generic {{indexing_maps = [{each}],
            iterator_types = ["parallel", "parallel"]}} outs(%none : {counts}) {{
        ^bb0(%o: i64):
          %j = linalg.index {axis} : index
          %i = arith.index_cast %j : index to i64
          linalg.yield %i : i64
        }} -> {counts}"""
    ]
    expected = []
    for number, (body, step) in enumerate(spellings):
        lines.append(f"""%r{number}:2 = linalg.generic {{indexing_maps = [{each}, {each}, {row}, {row}],
            iterator_types = [{", ".join(kinds)}]}}
            ins(%a, %counts : {whole}, {counts}) outs(%b, %c : {types}) {{
        ^bb0(%x: $T, %i: i64, %best: $T, %at: i64):
          {body}
          linalg.yield %value, %index : $T, i64
        }} -> ({types})""")
        state = start, first
        for position, terms in enumerate(np.moveaxis(x, axis, 0)):
            state = step(terms, position, *state)
        expected += state
    results = ", ".join([types] * len(spellings))
    values = ", ".join(f"%r{number}#0, %r{number}#1" for number in range(len(spellings)))
    lines = [
        f"func.func @f(%a: {whole}, %b: {tensor(start, dynamic)}, %c: {tensor(first, dynamic)})",
        f"-> ({results}) {{",
        *lines,
        f"return {values} : {results}\n}}",
    ]
    run("\n".join(lines).replace("$T", ty), [x, start, first], expected, schedules, tolerance=0)


def hard_rows(length):
    """Rows with ties, zeros of both signs, infinities and NaN, and what each starts from."""
    x = np.round(floats(9, length) * 8)
    x[1] = -np.inf
    x[2] = np.where(x[2] > 0, 0.0, -0.0)
    x[3, [length // 2, length - 2]] = x[4, 0] = x[5] = np.nan
    x[3, -1] = np.inf
    return x, np.array([-np.inf] * 6 + [np.nan, 8, 9], np.float32)


LAST = plain("f oge", np.greater_equal)
OF_FLOATS = [(TORCH, torch), (JAX, jax), LAST, plain("f ult", lambda x, best: ~(x >= best))]
x, start = hard_rows(301)
check(OF_FLOATS, x, 1, start, "threadgroup_reduction " * 5)
check(OF_FLOATS[:2], x.T.astype(np.float16), 0, start.astype(np.float16))
x, start = hard_rows(33000)
if os.environ.get("MTLC_TEST_DEVICE") == "vulkan":
    # One thread reads a row with NaN again for each result, which passes lavapipe's limit on loops.
    x, start = (np.where(np.isnan(values), np.float32(0), values) for values in [x, start])
check([LAST], x, 1, start, "partial_reduction threadgroup_reduction")
for length in [33000, 0]:
    check([(TORCH, torch)], x[:, :length], 1, start, dynamic=True)


def is_at_least(x, best):
    return x.view(f"u{x.itemsize}") >= best.view(f"u{x.itemsize}")


OF_INTEGERS = [plain("i slt", np.less), plain("i uge", is_at_least)]
for dtype, shift in [(np.int8, 5), (np.int64, 61)]:
    x = (RNG.integers(-4, 4, (5, 90)) << shift | RNG.integers(2, size=(5, 90))).astype(dtype)
    check(OF_INTEGERS, x, 1, x[:, 7].copy())

# The last term that differs from the one before it is no maximum.
x = np.round(floats(5, 40))
check([plain("f one", np.not_equal)], x, 1, x[:, 0].copy(), "general")

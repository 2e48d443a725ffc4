# The check finds nothing in the kernels that mtlc writes: each schedule, on ragged and dynamic sizes.
#
# REQUIRES: numpy
# RUN: %python %s %root/docs/reference/schedules.md

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from bench.gpu.language import sources
from numpy.lib.stride_tricks import sliding_window_view
from tensor_runs import Array, exact, floats, function, generic, integers

seen: set[str] = set()


def check_source(source: str, inputs: list[Array], results: list[Array], *flags: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "f.mlir").write_text(source)
        run = ["run", "f.mtl1", "--check", "--rtol=1e-3", "--atol=1e-3"]
        values = [("--input", it) for it in inputs] + [("--expect", it) for it in results]
        for index, (flag, value) in enumerate(values):
            np.save(Path(folder, str(index)), value)
            run.append(f"{flag}={index}.npy")
        build = ["compile", "f.mlir", "-of.mtl1", "-g2", "--metallib=never", *flags]
        for command in [build, run]:
            assert subprocess.call(["mtlc", *command], cwd=folder) == 0, source
        manifest = json.loads(Path(folder, "f.mtl1.json").read_text())
        seen.update(kernel["schedule"] for kernel in manifest["kernels"])


def check(body: str, cases: list[tuple[list[Array], Array]], *flags: str) -> None:
    """Runs the first case with static sizes, and all of them with dynamic ones."""
    for dynamic, chosen in [(False, cases[:1]), (True, cases)]:
        for inputs, expected in chosen:
            wanted = expected.astype(inputs[0].dtype)
            source, sizes = function(body, inputs, [wanted], dynamic)
            check_source(source, [*inputs, *sizes], [wanted], *flags)


def each(
    shapes: list[list[tuple[int, ...]]], answer: Callable[..., Array]
) -> list[tuple[list[Array], Array]]:
    inputs = [[floats(*shape) for shape in case] for case in shapes]
    return [(arrays, np.asarray(answer(*map(exact, arrays)))) for arrays in inputs]


def one(*shapes: tuple[int, ...]) -> list[list[tuple[int, ...]]]:
    return [[shape] for shape in shapes]


check("%r = arith.negf %a : $R", each(one((3, 343), (2, 8), (1, 1)), np.negative))
TRANSPOSE = "%r = linalg.transpose ins(%a : $A) outs(%empty : $R) permutation = [1, 0]"
check(TRANSPOSE, each(one((37, 70), (64, 32), (1, 3)), np.transpose))

MATMUL = "%r = linalg.matmul ins(%a, %b : $A, $B) outs(%zeros : $R) -> $R"
PRODUCTS = each([[(37, 19), (19, 43)], [(36, 20), (20, 44)], [(70, 1), (1, 1)]], np.matmul)
check(MATMUL, PRODUCTS)
check(MATMUL, PRODUCTS, "--msl-version=3.1")
check(MATMUL, each([[(9, 1031), (1031, 13)]], np.matmul))


def convolve(x: Array, w: Array) -> Array:
    return np.einsum("nchwij,fcij->nfhw", sliding_window_view(x, (3, 3), (2, 3)), w)


CONVOLUTION = "%r = linalg.conv_2d_nchw_fchw ins(%a, %b : $A, $B) outs(%zeros : $R) -> $R"
check(CONVOLUTION, each([[(2, 5, 11, 13), (6, 5, 3, 3)]], convolve))


def sums(axis: int, shapes: list[list[tuple[int, ...]]], *flags: str) -> None:
    body = (
        f"%r = linalg.reduce {{ arith.addf }} ins(%a : $A) outs(%zeros : $R) dimensions = [{axis}]"
    )
    check(body, each(shapes, lambda x: x.sum(axis)), *flags)


sums(1, one((45, 3)))
sums(1, one((45, 24), (9, 261), (4, 0)))
sums(1, one((7, 1001), (9, 260)), "--gpu-family=mac2")
sums(0, one((301, 45), (3001, 33)))
sums(0, one((50001,), (7,)))


def softmax(x: Array) -> Array:
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


SOFTMAX = "%r = linalg.softmax dimension(1) ins(%a : $A) outs(%empty : $R) -> $R"
check(SOFTMAX, each(one((5, 1001), (3, 132)), softmax))

a = integers(70, 9)
HORNER = "%k = arith.constant 3 : i32\n%t = arith.muli %acc, %k : i32\n%v = arith.addi %t, %x : i32"
body = generic("i,j -> i", ["%a:$A:i32"], "%zeros:$R:i32", HORNER)
check(body, [([a], a @ 3 ** np.arange(9)[::-1])])
body = generic("i -> i,i", ["%a:$A"], "%b:$B", "%v = arith.addf %acc, %x : f32")
check(body, each([[(5,), (5, 5)], [(67,), (67, 67)]], lambda x, y: y + np.diag(x)))


def attend(queries: int, keys: int) -> None:
    q, k, v = (floats(2, length, 16) for length in [queries, keys, keys])
    weights = np.exp(exact(q) @ exact(k).mT / 4)
    weights = np.tril(weights) if queries == keys else weights
    expected = (weights / weights.sum(2, keepdims=True) @ v).astype(np.float32)
    check_source(sources.attention(2, queries, keys, 16), [q, k, v], [expected])


attend(37, 37)
attend(1, 1001)

a = floats(1, 20001)
check_source(sources.cumsum("?", "?"), [a], [exact(a).cumsum(1).astype(np.float32)])
a = floats(3, 11)
differences = sources.cumsum(*a.shape).replace("arith.addf", "arith.subf")
check_source(differences, [a], [np.subtract.accumulate(a, 1)])

a = floats(1, 2501)
order = np.argsort(-a, stable=True)
check_source(sources.sort(*a.shape), [a], [a[:, order[0]], order])

a, rows, updates = floats(50, 3), np.arange(5001)[:, None] * 7 % 50, floats(5001, 1, 3)
totals = exact(a)
np.add.at(totals, rows[:, 0], updates[:, 0])
check_source(sources.scatter(50, 3, 5001, True), [a, rows, updates], [totals.astype(np.float32)])
last = a.copy()
last[rows[:, 0]] = updates[:, 0]
repeated = sources.scatter(50, 3, 5001).replace("unique_indices(true)", "unique_indices(false)")
check_source(repeated, [a, rows, updates], [last])

check(MATMUL, each([[(1, 20001), (20001, 64)]], np.matmul))
SIBLINGS = """%p = linalg.matmul ins(%a, %b : $A, $B) outs(%zeros : $R) -> $R
%q = linalg.matmul ins(%a, %c : $A, $C) outs(%zeros : $R) -> $R
%r = arith.mulf %p, %q : $R"""
check(SIBLINGS, each([[(1, 70), (70, 33), (70, 33)]], lambda x, y, z: (x @ y) * (x @ z)))

# The manual's first table names every schedule.
manual = Path(sys.argv[1]).read_text().split("\n## ")[0]
rows = [line.split("|")[1] for line in manual.splitlines() if line.startswith("| `")]
named = set(re.findall(r"`(\w+)`", "".join(rows)))
assert seen == named, seen ^ named

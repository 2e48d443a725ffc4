# Attention takes one pass, and gives what its ops would give one by one. The fuzzer has the forms;
# these are the cases that skipping and splitting could get wrong.
#
# REQUIRES: numpy
# RUN: %python %s %t

import json
import math
import sys
from pathlib import Path

import devices
import numpy as np
import runs
from exporter import Function
from tensor_runs import exact, floats

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
LOWEST = float(np.finfo(np.float32).min)


def source(name, returns_weights=False):
    """Two heads share their keys. A query sees the earlier keys, and `bias` is added to all."""
    f = Function(name)
    q, k, v = (f.argument("f32", shape) for shape in [[2, "?", 8], [1, "?", 8], [1, "?", 8]])
    bias, hidden = f.argument("f32", ["?"]), f.argument("f32", [])
    k, v = (f.broadcast(x, (2, *x.shape[1:])) for x in [k, v])
    rows, keys = q.shape[1], k.shape[1]
    positions = f.expand(f.arange(f.arithmetic("subi", keys, rows), rows), 0, rows, 1)
    is_later = f.apply("arith.cmpi slt,", positions, f.arange(0, keys), to="i1")
    mask = f.map("%r = arith.select %a, %b, %c : f32", "f32", is_later, hidden, bias)
    weights = f.softmax(f.apply("arith.addf", f.matmul(q, f.transpose(k, [0, 2, 1])), mask))
    return f.returning(f.matmul(weights, v), *[weights][: int(returns_weights)])


def answer(q, k, v, bias, hidden):
    rows, keys = q.shape[1], k.shape[1]
    is_later = np.arange(keys - rows, keys)[:, None] < np.arange(keys)
    with np.errstate(all="ignore"):
        logits = (q @ k.swapaxes(1, 2) + np.where(is_later, hidden, bias)).astype(np.float32)
        powers = np.exp(exact(logits) - logits.max(2, keepdims=True, initial=-np.inf))
        return np.einsum("hqk,kw->hqw", powers / powers.sum(2, keepdims=True), v[0])


def case(rows, keys, hidden=-math.inf, key=0.5, value=0.5, padded=0):
    """The last key and value get these numbers, and the first `padded` keys are hidden too."""
    q, k, v = floats(2, rows, 8), floats(1, keys, 8), floats(1, keys, 8)
    k[0, -1:, 0], v[0, -1:, 3] = key, value
    bias = np.where(np.arange(keys) < padded, hidden, 0).astype(np.float32)
    return [q, k, v, bias, np.array(hidden, np.float32)]


def schedules(executable):
    kernels = json.loads(Path(f"{executable}.json").read_text())["kernels"]
    return {kernel["schedule"] for kernel in kernels}


(folder / "f.mlir").write_text(source("f"))
files = runs.compiled(folder / "f.mlir", folder, everywhere=True)
for executable in files.values():
    assert schedules(executable) == {"attention", "few_row_attention", "attention_merge"}
if devices.EXACT in files:
    files[devices.CHECK] = files[devices.EXACT]

for inputs in [
    case(150, 150),
    # What is hidden still spoils a sum if it is not finite, or outweighs a finite mask.
    case(150, 150, value=math.inf),
    case(150, 150, key=math.nan),
    case(150, 150, hidden=-1e4, key=1e7),
    # A row that sees nothing is NaN, or with a finite mask the mean of all values.
    case(150, 150, padded=40),
    case(150, 150, hidden=LOWEST, padded=40),
    # Split keys, of which whole parts are hidden.
    case(1, 700, padded=300),
    case(3, 700, hidden=LOWEST, padded=700),
    case(2, 0),
    case(20, 0),
]:
    for device, [result] in runs.run(files, inputs, results=1):
        np.testing.assert_allclose(result, answer(*inputs), 0, 2e-6, err_msg=device.name)

# There may be more scores than any tensor holds.
f = Function("long")
q, k, v = (f.argument("f16", shape) for shape in [[32, 16384, 8], [32, 8, 16384], [32, 16384, 8]])
(folder / "long.mlir").write_text(f.returning(f.matmul(f.softmax(f.matmul(q, k)), v)))
runs.mtlc("compile", str(folder / "long.mlir"), "-o", str(folder / "long.mtl1"), "--metallib=never")
assert schedules(folder / "long.mtl1") == {"attention"}

# Weights that are a result are stored anyway.
(folder / "g.mlir").write_text(source("g", returns_weights=True))
runs.mtlc("compile", str(folder / "g.mlir"), "-o", str(folder / "g.mtl1"), "--metallib=never")
assert not any("attention" in name for name in schedules(folder / "g.mtl1"))

# A maximum that starts from a finite number is never below that. So the powers of lower logits are
# all zero, and no row is found to have only minus infinities.
for start, hidden in [(-65504, -1e9), (LOWEST, -math.inf)]:
    f, inputs = Function("floor"), [floats(2, 8), floats(8, 20), floats(20, 8)]
    inputs.append(np.array([[hidden], [0]], np.float32))
    q, k, v, bias = (f.argument("f32", x.shape) for x in inputs)
    logits = f.apply("arith.addf", f.matmul(q, k), bias)
    largest = f.reduce("arith.maximumf", logits, start)
    powers = f.apply("math.exp", f.apply("arith.subf", logits, largest))
    weights = f.apply("arith.divf", powers, f.reduce("arith.addf", powers, 0))
    if hidden == -math.inf:
        weights = f.where(f.apply("arith.cmpf une,", largest, hidden, to="i1"), weights, 0)
    (folder / "floor.mlir").write_text(f.returning(f.matmul(weights, v)))
    seen = np.exp(exact(inputs[0][1]) @ inputs[1])
    expected = [[math.nan] * 8, seen / seen.sum() @ inputs[2]]
    for device, [result] in runs.run(runs.from_source(folder / "floor.mlir"), inputs, results=1):
        np.testing.assert_allclose(result, expected, 0, 2e-6, err_msg=device.name)

# The forms of input, flags as keyword arguments, and diagnostics as exceptions.
# REQUIRES: onnx
# RUN: rm -rf %t && mkdir -p %t/tmp && cd %t && env TMPDIR=%t/tmp %python %s %root/docs/examples
import os
import pickle
import sys
import warnings
from pathlib import Path
from unittest import TestCase

import numpy as np
import onnx

import mtlc

raises = TestCase().assertRaisesRegex
examples = Path(sys.argv[1])
wgsl = (examples / "scale.wgsl").read_text()
glsl = "#version 450\nlayout(local_size_x = 2) in;\nvoid main() {}\n"

mtlc.compile(wgsl, emit={"spirv": "words"})
[spirv] = Path("words").iterdir()
Path("-odd {name}.txt").write_text(wgsl)
for given, flags in [
    (examples / "scale.wgsl", {}),
    (str(examples / "scale.wgsl"), {}),
    ("-odd {name}.txt", {"language": "wgsl"}),
    (wgsl.replace("\n", " "), {"x": "wgsl"}),
    ("\ufeff" + wgsl.replace("\n", "\r\n"), {}),
    (spirv.read_bytes(), {}),
    (glsl, {}),
]:
    assert len(mtlc.compile(given, **flags).kernels) == 1
both = mtlc.compile([examples / "softmax.mlir", examples / "add_arrays.cl"])
assert (list(both.functions), list(both.kernels)) == (["softmax"], ["add_arrays"])
assert "softmax(x: ?x?xf32) -> (?x?xf32)" in repr(both)

Path("headers").mkdir()
Path("headers/step.h").write_text("#define STEP 100\n")
fill = """#include "step.h"
kernel void fill(global int *out) { *out = A + B + STEP; }
kernel void other() { }"""
module = mtlc.compile(
    fill,
    define={"A": 20, "B": None},
    include=[Path("headers")],
    kernel="fill",
    threadgroup_size={"fill": (2, 3)},
    no_cache=False,
    j=1,
    output="fill.mtl1",
)
assert list(module) == ["fill"] and module.fill.threadgroup_size == (2, 3, 1)
out = np.zeros(1, np.int32)
mtlc.load("fill.mtl1")(out, global_size=1)
assert out[0] == 121

model = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["": 17]>
    pair (float[n] a, float[n] b) => (float[n] sum, float[n] count) {
        sum = Add(a, b)
        count = Mul(a, b)
    }""")
for given in [model, model.SerializeToString()]:
    pair = mtlc.compile(given, dim={"n": 2})
    assert [(it.name, it.shape) for it in pair.main.parameters] == [("a", (2,)), ("b", (2,))]
results = pair(b=[3, 4], a=[1, 2], on_device=["count"])
total, count = results
assert total.tolist() == [4, 6] and count.numpy().tolist() == [3, 8]
assert (
    results.sum is total
    and results.count is count
    and results["count"] is count
    and list(dict(results)) == ["sum", "count"]
)
with raises(mtlc.Error, "names no result"):
    pair([1, 2], [3, 4], on_device="difference")

Path("wrong.wgsl").write_text("@compute @workgroup_size(1)\nfn main() { let a = nothing; }\n")
text = Path("wrong.wgsl").read_text()
for inputs, file in [
    (["wrong.wgsl"], "wrong.wgsl"),
    ([text], "<stdin>"),
    ([glsl, text], "source2.wgsl"),
]:
    with raises(mtlc.CompileError, f"^{file}:2:21: error: .*nothing.*\nfn main") as caught:
        mtlc.compile(*inputs)
    error = pickle.loads(pickle.dumps(caught.exception))
    assert (error.kind, error.file, error.line, error.column) == ("invalid", file, 2, 21)
with raises(mtlc.CompileError, "defined twice") as caught:
    mtlc.compile(wgsl, wgsl)
assert caught.exception.notes[0].file == "source1.wgsl"

for kind, text, attempt in [
    ("usage", "similar argument exists: '--math'", lambda: mtlc.compile(wgsl, maths="fast")),
    ("usage", "possible values: strict, fast", lambda: mtlc.compile(wgsl, math="quick")),
    ("usage", "pass one, as in language=", lambda: mtlc.compile("two\nlines")),
    ("usage", "cannot compile a int", lambda: mtlc.compile(7)),
    ("usage", "nothing to compile", lambda: mtlc.compile([])),
    ("usage", "are for a PyTorch module", lambda: mtlc.compile(wgsl, example_inputs=())),
    ("usage", "no device called `gpu`", lambda: mtlc.compile(wgsl, device="gpu")),
    ("usage", "for the CPU device", lambda: mtlc.compile(wgsl, device="vulkan", check=True)),
    ("read", "missing.onnx", lambda: mtlc.compile("missing.onnx")),
    ("read", "missing.mtl1", lambda: mtlc.load("missing.mtl1")),
    ("invalid", "wrong.wgsl", lambda: mtlc.load("wrong.wgsl")),
]:
    with raises(mtlc.Error, text) as caught:
        attempt()
    assert caught.exception.kind == kind, text

with warnings.catch_warnings(record=True) as issued:
    mtlc.compile("#warning look here\nkernel void k() {}")
[warning] = issued
assert (warning.category, warning.filename) == (mtlc.CompileWarning, __file__)
assert "<stdin>:1:2: warning: look here" in str(warning.message)

race = """kernel void reverse(global int *values) {
  local int tile[4];
  tile[get_local_id(0)] = values[get_local_id(0)];
  values[get_local_id(0)] = tile[3 - get_local_id(0)];
}"""
Path("headers/race.cl").write_text(race)
for given, file in [(race, "<stdin>"), ("headers/race.cl", "race.cl")]:
    checked = mtlc.compile(given, check=True, threadgroup_size=4)
    with raises(mtlc.CheckError, r"data race.*\n.*tile\[get_local_id") as caught:
        checked(np.arange(4, dtype=np.int32), threadgroups=1)
    assert (caught.exception.file, caught.exception.line) == (file, 3)

assert os.listdir("tmp") == []

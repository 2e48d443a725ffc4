# Names of inputs and outputs, --dim, and errors that name nodes.
# REQUIRES: onnx
# RUN: %python %s %t

import json
from pathlib import Path

import numpy as np
from builds import enter_scratch_folder
from onnx_models import mtlc, parse, refused, saved

enter_scratch_folder()

model = saved("""(float[n, ?] "input.1", uint8[n, 1] f32) => (float[n, ?] "7", uint8[n, 1] same) {
    wide = Cast<to = 1>(f32)
    "7" = Sub("input.1", wide)
    same = Identity(f32)
}""")
mtlc("compile", "-q", model)
[function] = json.loads(Path("model.mtl1.json").read_text())["functions"]
assert (function["parameter_names"], function["result_names"]) == (
    ["input.1", "f32"],
    ["7", "same"],
)
A, B = "1x2xf32=1,2", "1x1xu8=200"
for inputs in [[A, B], [f"f32={B}", f"input.1={A}"], [f"f32={B}", A]]:
    flags = [f"--input={each}" for each in inputs]
    assert mtlc("run", "model.mtl1", *flags) == "1x2xf32=-199,-198\n1x1xu8=200\n"
mtlc("run", model, *flags, "--output=same=same.npy", "--expect=7=1x2xf32=-199,-198")
assert np.load("same.npy").dtype == np.uint8
for more, status, message in [
    ([A], 2, 'input 1 ("f32") is missing'),
    ([f"f32={B}", f"f32={B}"], 2, "is given twice"),
    ([f"input={A}", B], 2, 'no input is called "input"\n  inputs: "input.1", "f32"'),
    ([A, A], 1, 'input "f32": '),
    ([A, "2x1xu8=0"], 1, 'model.onnx: input "f32": axis 0 is "n"'),
]:
    printed = mtlc("run", "model.mtl1", *(f"--input={each}" for each in more), status=status)
    assert message in printed, printed
mtlc(
    "run", model, "--ignore-dim-names", "--input", A, "--input=2x1xu8=1", "--expect=2x2xf32=0,1,0,1"
)
assert "two sizes" in mtlc("compile", model, "--dim=n=1", "--dim=n=2", status=2)
assert "both an input and an output" in mtlc(
    "run", model, "--input", A, "--input=f32=same.npy", "--output=same=same.npy", status=2
)

mtlc("compile", "-q", model, "--dim=n=5", "--dim=input.1:1=3")
assert '"input.1" b0: f32[5, 3], "f32" b1: ui8[5, 1]' in mtlc("inspect", "model.mtl1")
Path("empty.mlir").write_text("")
assert "is for ONNX models" in mtlc("compile", "empty.mlir", "-o", "k", "--dim=n=1", status=2)
assert "-o OUT.mtl1" in mtlc("compile", "empty.mlir", status=2)

# Several models are functions with the names of their files.
LOOKUP = "(float[3] table, int64[n] at) => (float[n] y) { [pick] y = Gather(table, at) }"
mtlc("compile", "-q", model, saved(LOOKUP, "lookup.onnx"), "--dim=input.1:1=2", "-o", "both.mtl1")
inputs = ["--input=3xf32=1", "--input=2xi64=0,3"]
printed = mtlc("run", "both.mtl1", "--function=lookup", *inputs, status=1)
assert 'lookup.onnx: node "pick" (Gather): ' in printed and "out of bounds" in printed, printed

refused(
    saved(r'(float[2] x, float[3] y) => (float[3] z) { ["a\"b"] z = Add(x, y) }', "in/bad.onnx"),
    'in/bad.onnx: error: node "a\\"b" (Add): the shapes [[2], [3]] do not broadcast',
)
refused(
    """(float[2] x, bool c) => (float[2] y) {
        [first] a = Frobnicate(x)
        [second] b = Frobnicate(a)
        unused = Ignored(x)
        y = If(c) <then_branch = t () => (float[2] r) { [third] r = local.Custom(b) },
                   else_branch = e () => (float[2] r) { r = other.Custom(b) }>
    }""",
    "mtlc lacks 3 operators: Frobnicate, local.Custom, other.Custom",
    'Frobnicate, opset 21: node "first", node "second"',
    'local.Custom, opset 1: node "third"',
    'other.Custom, whose domain the model does not import: node of "r"',
)
refused(
    "(string[2] x) => (string[2] y) { y = Identity(x) }", 'input "x": a GPU cannot hold strings'
)
refused(
    "(float[2] x) => (int32[2] y) { y = Neg(x) }", 'output "y": the file says that it holds int32'
)
unranked = parse("(float[2] x) => (float[2] y) { y = Neg(x) }")
unranked.graph.input[0].type.tensor_type.ClearField("shape")
refused(unranked, "does not state its rank")

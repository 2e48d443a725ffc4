# A node that breaks ONNX's rules is refused by name: when compiling if that can be known, and
# otherwise at run time.
#
# REQUIRES: numpy, onnx
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

import subprocess

import onnx


def fails(inputs, node, words, *values, constants=""):
    text = f'<ir_version: 10, opset_import: ["": 21]> g ({inputs}) => (y) <{constants}> {{ [here] y = {node} }}'
    onnx.save(onnx.parser.parse_model(text), "model.onnx")
    command = (
        ["run", *(f"--input={value}" for value in values)]
        if values
        else ["compile", "-o", "a.mtl1"]
    )
    done = subprocess.run(["mtlc", *command, "model.onnx"], capture_output=True, text=True)
    assert done.returncode == 1 and words in done.stderr and "here" in done.stderr, (
        node,
        done.stderr,
    )


fails(
    "float[2, 3] x",
    "Reshape (x, s)",
    "cannot take the shape [4, -1]",
    constants="int64[2] s = {4, -1}",
)
fails("float[2, 3] x", "Gather (x, i)", "has no index -3", constants="int64 i = {-3}")
fails("float[2, 3] x", "Transpose <perm = [0, 0]> (x)", "axis 0 is listed twice")
fails("float[2, 3] x, float[3, 2] z", "Concat <axis = 0> (x, z)", "cannot be joined")
fails("float[2] x, int64[n] s", "Reshape (x, s)", "--dim")
fails("float[2] x", "Cast <to = 11> (x)", "--demote-f64")

X, NUMBERS = "3xf32=1,2,3", "float[n] x, int64[1] i"
fails(NUMBERS, "Reshape (x, i)", "cannot take the shape", X, "1xi64=2")
fails(NUMBERS, "Squeeze (x, i)", "do not all have size one", X, "1xi64=0")
fails(NUMBERS, "ReduceSum (x, i)", "lacks an axis", X, "1xi64=1")
fails(NUMBERS, "TopK (x, i)", "k must lie between", X, "1xi64=4")
fails(NUMBERS, "Gather (x, i)", "out of bounds", X, f"1xi64={2**32}")
fails(
    f"{NUMBERS}, float[1] u", "ScatterElements (x, i, u)", "out of bounds", X, "1xi64=-4", "1xf32=0"
)
fails("int32[n] a, int32[n] b", "Div (a, b)", "divided by zero", "2xi32=1", "2xi32=1,0")
fails("float[n] a, float[m] b", "Add (a, b)", "broadcast (compared 5 with 3)", X, "5xf32=1")
fails("float[n] a, float[m] b", "MatMul (a, b)", "n and m (compared 3 with 5)", X, "5xf32=1")
fails("float[n] x", "Squeeze (x)", "the rank of the result depends", "1xf32=1")

# Quantized weights stay packed: in the weights file, on the device, and in each product's loads.
# The fuzzer's kind `quantized` checks the values of the same forms.
# REQUIRES: numpy
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import runs
from fuzz.functions.quantized import FORMS, Case, program
from tensor_runs import check, function, integers, run

COLUMNS, DEPTH = 96, 1024


def build(case):
    """The plan's text, and the MSL."""
    case = replace(case, columns=COLUMNS, depth=DEPTH)
    Path("f.mlir").write_text(program(case, "f", np.random.default_rng(0)).source)
    runs.mtlc("compile", "-q", "f.mlir", "-o", "f.mtl1", "--partition=module", "--emit=msl=.")
    manifest = json.loads(Path("f.mtl1.json").read_text())
    for kernel in manifest["kernels"]:
        for argument in kernel["arguments"]:
            shape = argument.get("shape", [])
            is_whole = None not in shape and np.prod(shape) >= COLUMNS * DEPTH
            assert not is_whole or (argument["element"] == "i8" and is_a_byte_each(case)), case
    return manifest, Path("0-primary.metal").read_text()


def is_a_byte_each(case):
    return case.form == "i8" or (FORMS[case.form][1] == 1 and not case.is_constant)


for number, (form, (bits, _)) in enumerate(FORMS.items()):
    case = Case(form, is_signed=number % 2 == 0, is_constant=True, zero_point="integers")
    manifest, msl = build(case)
    assert len(manifest["kernels"]) <= 2, case
    side_tensors = COLUMNS * DEPTH // 32 * 3 + 512
    assert (
        Path("f.mtl1.safetensors").stat().st_size
        <= COLUMNS * DEPTH * (bits + bits % 2) // 8 + side_tensors
    )
    # No level is converted, and only zero points are loaded as bytes.
    assert not re.search(r"\b(half|float)\(int\(|Buffer_u8x4", msl), case

for rows, is_dynamic in [(2, False), (4, False), (8, False), (64, False), (1, True)]:
    for is_by_depth in [True, False]:
        build(Case(rows=rows, is_dynamic=is_dynamic, is_by_depth=is_by_depth, uses=("matmul",)))
build(Case(uses=("embedding", "product", "matmul"), zero_point="floats"))
build(Case("i4", uses=("embedding", "product"), is_constant=True))
_, msl = build(Case("i8", element="i32", zero_point="integers", block=0, rows=512))
assert sorted(set(re.findall(r"threadgroup (?:spvUnsafeArray<)?(uchar|ushort)", msl))) == [
    "uchar",
    "ushort",
]


# Ops that state their zero points, and a blob as ONNX packs it.
a, b = integers(40, 64, dtype=np.int8), integers(64, 48, dtype=np.int8)
exact = (a.astype(np.int32) - 3) @ (b.astype(np.int32) + 7)
body = """%three = arith.constant 3 : i32
    %seven = arith.constant -7 : i32
    %r = linalg.quantized_matmul ins(%a, %b, %three, %seven : $A, $B, i32, i32)
                                 outs(%zeros : $R) -> $R"""
check(body, [a, b], exact, schedules="contraction")
body = """%three = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
    %seven = "tosa.const"() {values = dense<-7> : tensor<1xi8>} : () -> tensor<1xi8>
    %r = tosa.matmul %a, %b, %three, %seven : ($A, $B, tensor<1xi8>, tensor<1xi8>) -> $R"""
check(body, [a[None], b[None]], exact[None], schedules="contraction")

levels = integers(3, 45, dtype=np.int8, limit=8)
halves = np.append(levels, 0).astype(np.uint8) & 15
blob = (halves[::2] | halves[1::2] << 4).tobytes().hex()
body = """%w = arith.constant dense_resource<w> : tensor<3x45xi4>
    %r = arith.sitofp %w : tensor<3x45xi4> to $R"""
source, _ = function(body, [], [levels.astype(np.float32)], False)
source += f'{{-# dialect_resources: {{builtin: {{w: "0x08000000{blob}"}}}} #-}}'
run(source, [], [levels.astype(np.float32)])

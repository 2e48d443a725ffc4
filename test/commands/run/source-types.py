# Values keep their numbers on the way into a call and out of it, or are refused.
#
# REQUIRES: numpy, onnx
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np

FLOATS = ["E5M2", "E4M3", "E3M4", "E4M3FN", "E5M2FNUZ", "E4M3FNUZ", "E4M3B11FNUZ"]
TYPES = [f"{sign}i{bits}" for sign in ("", "s", "u") for bits in (4, 8, 16, 32, 64)]
TYPES += ["i1", "index", "f16", "bf16", *(f"f8{name}" for name in FLOATS)]
QUANTIZED = "tensor<2x!quant.uniform<u8:f32, 0.1:128>>"

source = "".join(
    f"func.func @{ty}(%x: tensor<?x{ty}>) -> tensor<?x{ty}> {{ return %x : tensor<?x{ty}> }}\n"
    for ty in TYPES
)
source += f"""
func.func @widen(%x: tensor<?xf8E4M3FN>) -> tensor<?xf32> {{
  %y = arith.extf %x : tensor<?xf8E4M3FN> to tensor<?xf32>
  return %y : tensor<?xf32>
}}
func.func @quantized(%x: {QUANTIZED}) -> {QUANTIZED} {{
  %y = tosa.reverse %x {{axis = 0 : i32}} : ({QUANTIZED}) -> {QUANTIZED}
  return %y : {QUANTIZED}
}}
func.func @mixed(%x: tensor<1xui32>, %from: memref<2xui16>, %to: memref<2xui16>) -> ui32 {{
  linalg.copy ins(%from : memref<2xui16>) outs(%to : memref<2xui16>)
  %c0 = arith.constant 0 : index
  %first = tensor.extract %x[%c0] : tensor<1xui32>
  return %first : ui32
}}
gpu.module @m {{
  gpu.func @put(%x: ui8, %to: memref<1xui8>, %y: i8, %bits: memref<1xi8>) kernel {{
    %c0 = arith.constant 0 : index
    memref.store %x, %to[%c0] : memref<1xui8>
    memref.store %y, %bits[%c0] : memref<1xi8>
    gpu.return
  }}
}}
"""
Path("f.mlir").write_text(source)
Path("k.cl").write_text("kernel void cl(global int *a, global uchar *b) { *a -= 1; *b -= 1; }")
Path("s.wgsl").write_text("""
@group(0) @binding(0) var<storage, read_write> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> b: array<i32>;
@compute @workgroup_size(1) fn shader() { a[0] -= 1; b[0] -= 1; }
""")


def mtlc(*arguments):
    return subprocess.run(["mtlc", *arguments], capture_output=True, text=True, check=True).stdout


FLAGS = ["--threadgroup-size=1", "--partition=module"]
mtlc("compile", "f.mlir", "k.cl", "s.wgsl", "-o", "f.mtl1", *FLAGS)


def run(function, inputs, *flags, expect=None):
    """The status and all that is printed. An array is given as a file."""
    command = ["mtlc-run", "f.mtl1", f"--function={function}", *flags]
    values = [("--input", value) for value in inputs] + [("--expect", expect)]
    for number, (flag, value) in enumerate(values):
        if isinstance(value, np.ndarray):
            np.save(f"{number}.npy", value)
            command += [flag, f"{number}.npy"]
        elif value:
            command += [flag, value]
    if function in ("put", "cl", "shader"):
        command.append("--threadgroups=1")
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, (done.stdout + done.stderr).strip()


def prints(function, inputs, text):
    outcome = run(function, inputs)
    assert outcome == (0, text.replace(" ", "\n")), (function, inputs, outcome)


def refuses(function, inputs, words, status=1, expect=None):
    outcome = run(function, inputs, expect=expect)
    assert outcome[0] == status and words in outcome[1], (function, inputs, outcome)


def saved(function, value):
    assert run(function, [value], "--output=out.npy") == (0, "")
    return np.load("out.npy")


for bits in 8, 16, 32, 64:
    large, negative = np.array([2**bits - 56, 3], f"u{bits // 8}"), np.array([-56], f"i{bits // 8}")
    text = f"2xu{bits}={large[0]},3"
    for value in large, large.astype(large.dtype.newbyteorder()), text:
        prints(f"ui{bits}", [value], text)
        prints(f"i{bits}", [value], f"2xi{bits}=-56,3")
        refuses(f"si{bits}", [value], f"{large[0]} does not fit in si{bits}")
    np.testing.assert_array_equal(saved(f"ui{bits}", text), large, strict=True)
    prints(f"si{bits}", [large[1:]], f"1xi{bits}=3")
    prints(f"ui{bits}", [-negative], f"1xu{bits}=56")
    refuses(f"ui{bits}", [negative], f"-56 does not fit in ui{bits}")
    assert run(f"ui{bits}", [text], expect=large) == (0, "")
    refuses(f"ui{bits}", [large[:1]], "not as expected: -56 does not fit", expect=negative)
    refuses(f"si{bits}", [negative], "not as expected", expect=large[:1])
    refuses(f"ui{bits}", [text], f"got {large[0]}, expected 3", expect=f"2xu{bits}=3")

for value in np.uint32([4_000_000_000]), "1xu32=4000000000", "1xi32=4000000000":
    refuses("index", [value], "4000000000 does not fit in a 32-bit index")
refuses("index", [np.uint64([2**64 - 1])], "18446744073709551615 does not fit in a 32-bit index")
refuses("index", ["1xindex=-1"], "does not fit", expect=np.uint32([2**32 - 1]))
prints("index", [np.uint32([7])], "1xindex=7")

# Narrow integers.
four = np.array([-8, 7], ml_dtypes.int4)
for value in four, four.astype(np.int8), "2xi4=-8,7":
    prints("si4", [value], "2xi4=-8,7")
    prints("i4", [value], "2xi4=-8,7")
prints("ui4", [np.array([15], ml_dtypes.uint4)], "1xu4=15")
np.testing.assert_array_equal(saved("si4", four), np.int8([-8, 7]), strict=True)
refuses("i4", [np.int8([100])], "100 does not fit in i4")
refuses("si4", ["1xi8=8"], "8 does not fit in si4")
refuses("i4", ["1xi4=16"], "16 is outside the range of i4", status=2)
refuses("i8", [four], "another small type")
refuses("i8", ["1xi4=-1"], "expected elements of i8, got 1xi4")
refuses("i4", [np.ones(1, ml_dtypes.float8_e4m3fn)], "another small type")

# Every 8-bit float prints as its number, and every number and tie reads as ml_dtypes rounds it.
for name in FLOATS:
    ty, dtype = f"f8{name}", getattr(ml_dtypes, f"float8_{name.lower()}")
    every = np.arange(256, dtype=np.uint8).view(dtype)
    shown, numbers = run(ty, [every])[1].split("=")
    assert shown == f"256x{ty}"
    wide = every.astype(np.float32)
    np.testing.assert_array_equal(np.float32(numbers.split(",")), wide)
    finite = np.unique(wide[np.isfinite(wide)]).astype(np.float64)
    x = np.concatenate([finite, finite[1:] - np.diff(finite) / 2, finite[1:] - np.diff(finite) / 8])
    text = f"{len(x)}x{ty}={','.join(map(str, x))}"
    assert saved(ty, text).tobytes() == x.astype(dtype).tobytes(), name
    assert run(ty, [text], "--expect=out.npy") == (0, "")
    refuses(ty, [f"1x{ty}=1e9"], "outside the range", status=2)

e5m2, e4m3 = (np.array([1, 2], ty) for ty in (ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn))
for value in e4m3, e4m3.view(np.uint8), e4m3.view("V1"), "2xf8E4M3FN=1,2":
    prints("widen", [value], "2xf32=1,2")
refuses("widen", [e5m2], "expected elements of f8E4M3FN, got 2xf8E5M2")
refuses("widen", ["2xf8E4M3=1,2"], "expected elements of f8E4M3FN")
refuses("f8E5M2", [e4m3], "another small type")
refuses("i8", [e5m2], "expected elements of i8")
refuses("ui8", [e4m3], "another small type")
refuses("f8E4M3FN", [e4m3], "not as expected", expect=e5m2)
refuses("f16", [np.ones(1, ml_dtypes.bfloat16)], "expected ?xf16, got 1xbf16")
refuses("bf16", [np.ones(1, np.float16)], "expected ?xbf16, got 1xf16")
refuses("i1", [np.uint8([2])], "expected ?xi1, got 1xu8")

# Quantized types, scalars, memrefs, and the kernels of each language.
prints("quantized", ["2xu8=200,3"], "2xu8=3,200")
prints(
    "mixed",
    ["1xu32=4000000000", "2xu16=65535", "2xi16=0"],
    "u32=4000000000 2xu16=65535,65535 2xu16=65535,65535",
)
prints("put", ["u8=200", "1xi8=0", "i8=-1", "1xi8=255"], "1xu8=200 1xi8=-1")
prints("put", ["u8=200", "1xi8=0", "i8=-1", np.uint8([0])], "1xu8=200 1xu8=255")
prints("cl", ["1xu32=0", "1xi8=0"], "1xi32=-1 1xu8=255")
prints("shader", ["1xi32=0", "1xu32=0"], "1xu32=4294967295 1xi32=-1")
refuses("cl", [np.uint32([2**31]), "1xu8=0"], "2147483648 does not fit in si32")
refuses("cl", ["1xi32=0", np.float32([1])], "expected elements of u8, and the file holds 1xf32")
refuses("shader", [np.int32([-1]), "1xi32=0"], "-1 does not fit in ui32")
refuses("shader", ["1xu32=0", np.float32([1])], "view('V1')")
refuses("shader", ["1xu32=0", np.int16([1, 2])], "the file holds 2xi16")
prints("cl", [np.int32([1]).view("V1"), np.array([1], "i1").view("V1")], "4xi8=0,0,0,0 1xu8=0")

description = mtlc("inspect", "f.mtl1")
for part in "function ui8(b0: ui8[s0])", "return b0: f8E4M3FN[s0]", "memref<1xui8>", "of u32":
    assert part in description, part

# The IR after the passes that erase signs compiles to the same types.
mtlc("compile", "f.mlir", "-o", "/dev/null", "--emit=ir=again.mlir", *FLAGS)
mtlc("compile", "again.mlir", "-o", "f.mtl1", *FLAGS)
prints("ui8", ["2xu8=200,3"], "2xu8=200,3")

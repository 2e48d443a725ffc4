"""A loop gets an exit of its own unless it is sure to end, and keeps its results."""

# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

import subprocess
from pathlib import Path


def mtlc(*arguments):
    return subprocess.run(["mtlc", *arguments], check=True, capture_output=True, text=True).stdout


# Each loop, its turns when `n` is 6, and whether some `n` keeps it from ending.
WGSL = [
    ("for (var i = 0u; i < n; i++) { t++; }", 6, False),
    ("for (var i = n; i > 0u; i--) { t++; }", 6, False),
    ("for (var i = 0; i <= 8; i += 4) { t++; }", 3, False),
    ("for (var i = 0u; i < n; i += 3u) { if i == 0u { continue; } t++; }", 1, False),
    ("var i = 0u; loop { t++; continuing { i++; break if i >= 4u; } }", 4, False),
    ("for (var i = 0u; i < n && t < 4u; i++) { for (var j = 0; j < 2; j++) { t++; } }", 4, False),
    ("for (var i = 0u; i < n; i++) { for (var j = 6u; j < 7u - n; j++) { i--; } t++; }", 6, True),
    ("for (var i = 0u; i < 3u || n == 0u; i++) { t++; }", 3, True),
    ("for (var i = 0u; i < 4294967295u; i += 2u) { if i == n { break; } t++; }", 3, True),
    ("for (var i = 0u; i <= n; i++) { t++; }", 7, True),
    ("for (var i = 0u; i < n; i += 2u) { t++; }", 3, True),
    ("for (var i = 0u; i != n; i += 2u) { t++; }", 3, True),
    ("for (var i = n; i >= 0u; i--) { if i == 2u { break; } t++; }", 4, True),
    ("for (var i = 0u; i < 9u; i++) { if n == 0u { i = 0u; } t++; }", 9, True),
    ("for (var i = 0u; i < 9u; i++) { reset(&i, n); t++; }", 9, True),
    ("for (var i = 0u; i < 12u; i += n) { t++; }", 2, True),
    ("var i = 0u; while i < 3u { if n == 0u { continue; } i++; t++; }", 3, True),
    ("loop { switch t { case 5u: { return t * n; } default: { t++; } } }", 30, True),
    ("var x = n; while x != 1u { x = select(3u * x + 1u, x / 2u, x % 2u == 0u); t++; }", 8, True),
]
functions = [
    f"fn case{index}x(n: u32) -> u32 {{ var t = 0u; {loop} return t; }}"
    for index, (loop, _, _) in enumerate(WGSL)
]
calls = [f"o[{index}] = case{index}x(o[{index}]);" for index in range(len(WGSL))]
Path("k.wgsl").write_text(
    "@group(0) @binding(0) var<storage, read_write> o: array<u32>;\n"
    "fn reset(i: ptr<function, u32>, n: u32) { if n == 0u { *i = 0u; } }\n"
    + "\n".join([*functions, "@compute @workgroup_size(1) fn main() {", *calls, "}"])
)
mtlc("compile", "k.wgsl", "-o", "k.mtl1")
bodies = mtlc("inspect", "k.mtl1", "--msl", "main").split("\nuint ")
for index, (loop, _, may_not_end) in enumerate(WGSL):
    [body] = [body for body in bodies if body.startswith(f"spv0_case{index}x")]
    assert ("if (spvOutOfTurns(" in body) == may_not_end, (loop, body)
array = f"{len(WGSL)}xi32="
turns = ",".join(str(turns) for _, turns, _ in WGSL)
mtlc("run", "k.mtl1", "--threadgroups=1", f"--input={array}6", f"--expect=0={array}{turns}")

# An `scf.for` always ends. An `scf.while`, or a loop of OpenCL C, may not.
MLIR = """gpu.module @m {{ gpu.func @k(%o: memref<1xi32>, %n: i32) kernel {{
  %at = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %two = arith.constant 2 : i32
  {}
  memref.store %last, %o[%at] : memref<1xi32>
  gpu.return }} }}"""
FOR = """%last = scf.for %i = %zero to %n step %two iter_args(%x = %zero) -> i32 : i32 {
  %next = arith.addi %i, %two : i32
  scf.yield %next : i32 }"""
WHILE = """%last = scf.while (%i = %zero) : (i32) -> i32 {
  %goes_on = arith.cmpi ne, %i, %n : i32
  scf.condition(%goes_on) %i : i32
} do { ^bb0(%i: i32):
  %next = arith.addi %i, %two : i32
  scf.yield %next : i32 }"""
OPENCL = "kernel void k(global int *o, int n) {{ int i = 0; {} *o = i; }}"
for name, text, may_not_end in [
    ("for.mlir", MLIR.format(FOR), False),
    ("while.mlir", MLIR.format(WHILE), True),
    ("while.cl", OPENCL.format("while (i != n) i += 2;"), True),
    ("steps.cl", OPENCL.format("for (; i != n; i += 2) { if (o[0] == 9) break; }"), True),
    ("ones.cl", OPENCL.format("for (; i != n; i++) { if (o[0] == 9) break; }"), False),
    ("for.cl", OPENCL.format("for (; i < n; i++) { if (o[0] == 9) break; }"), False),
    ("do.cl", OPENCL.format("do i++; while (i < n);"), False),
]:
    Path(name).write_text(text)
    mtlc("compile", name, "-o", "k.mtl1", "--threadgroup-size=1")
    assert ("spvOutOfTurns" in mtlc("inspect", "k.mtl1", "--msl", "k")) == may_not_end, name
    values = ["--input=1xi32=0", "--input=i32=6", "--expect=0=1xi32=6"]
    mtlc("run", "k.mtl1", "--threadgroups=1", *values)

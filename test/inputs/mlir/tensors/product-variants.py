# Each way to compute a product, and the variant that a launch chooses among them.
#
# REQUIRES: matrices, numpy
# RUN: %python %s

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import devices
import numpy as np
import runs
from tensor_runs import Sum, compare, floats, integers, summed

LAYER = """
func.func @{name}(%a: {A}, %b: {B}, %bias: tensor<{n}x{c}>) -> {R} {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %m = tensor.dim %a, %{m_axis} : {A}
  %n = tensor.dim %bias, %zero : tensor<{n}x{c}>
  %empty = tensor.empty({sizes}) : {R}
  %init = linalg.broadcast ins(%bias : tensor<{n}x{c}>) outs(%empty : {R}) dimensions = [0]
  %r = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> ({a_map})>,
      affine_map<(m, n, k) -> ({b_map})>, affine_map<(m, n, k) -> (m, n)>]
      {{mtlc.schedule = {{{knobs}}}}} ins(%a, %b : {A}, {B}) outs(%init : {R}) -> {R}
  return %r : {R}
}}"""
TYPES = {"f32": np.float32, "f16": np.float16, "i32": np.int32, "i8": np.int8}


class Layer:
    """`x @ w + bias`. A size is a number or `?`, and `spec` says how the factors are stored."""

    def __init__(self, spec, types, m, k, n, knobs=""):
        self.specs, self.types, self.sizes = spec.split(","), types.split(), (m, k, n)
        self.knobs = knobs

    def source(self, name):
        sizes = dict(zip("mkn", self.sizes, strict=True))
        operands = zip("ABR", [*self.specs, "mn"], self.types, strict=True)
        types = {it: f"tensor<{sizes[i]}x{sizes[j]}x{kind}>" for it, (i, j), kind in operands}
        a_map, b_map = (", ".join(spec) for spec in self.specs)
        return LAYER.format(
            **types,
            name=name,
            knobs=self.knobs,
            n=sizes["n"],
            c=self.types[2],
            a_map=a_map,
            b_map=b_map,
            m_axis=["zero", "one"][self.specs[0].index("m")],
            sizes=", ".join(f"%{axis}" for axis in "mn" if sizes[axis] == "?"),
        )

    def case(self, m, k, n):
        make = floats if self.types[2][0] == "f" else integers
        shapes = zip([(m, k), (k, n), (n,)], self.types, strict=True)
        a, b, bias = (make(*shape, dtype=TYPES[kind]) for shape, kind in shapes)
        stored = [a if self.specs[0] == "mk" else a.T, b if self.specs[1] == "kn" else b.T]
        expected = summed(lambda a, b, bias: a @ b + bias, a, b, bias)
        if make is integers:
            expected = expected.value.astype(np.int32)
        return [*map(np.ascontiguousarray, stored), bias], expected


def compile_all(layers, folder):
    source = Path(folder, "layers.mlir")
    source.write_text("".join(layer.source(f"f{n}") for n, layer in enumerate(layers)))
    return runs.compiled(source, Path(folder))


def check(files, name, inputs, expected: Sum | runs.Array):
    for device, [found] in runs.run(files, inputs, f"--function={name}", results=1):
        compare(found, expected, 1e-5, f"{name} on {device.name}")


# Stated parameters, on sizes that nothing divides and on sizes that allow vectors.
FLOATS, MIXED, HALVES = "f32 f32 f32", "f32 f16 f32", "f16 f16 f32"
MATRICES = "simdgroup_matrix = 1"
STATED = [
    Layer("mk,nk", MIXED, 37, 200, 44, "tile_m = 32, tile_n = 32, slices = 4, split = 3"),
    Layer("km,kn", FLOATS, 37, 203, 43, "tile_m = 16, tile_n = 64, slices = 2, split = 1"),
    Layer("mk,kn", "i8 i8 i32", 20, 260, 36, "tile_m = 32, tile_n = 32, slices = 2, split = 2"),
    Layer("mk,nk", MIXED, 70, 72, 132, f"{MATRICES}, tile_m = 64, tile_n = 64"),
    Layer("km,kn", HALVES, 68, 40, 72, f"{MATRICES}, tile_m = 64, tile_n = 32, split = 2"),
    Layer("km,nk", HALVES, 19, 203, 43, f"{MATRICES}, tile_m = 16, tile_n = 32, split = 5"),
    Layer("mk,nk", MIXED, 3, 580, 45, "team = 64, split = 2"),
    Layer("mk,nk", FLOATS, 1, 9001, 19, "team = 2, split = 1"),
    Layer("mk,kn", MIXED, 7, 300, 52, "team = 64, threads = 256, split = 3"),
    Layer("km,kn", HALVES, 52, 35, 4, "stream = 1"),
    Layer("mk,kn", "i8 i8 i32", 2, 67, 33),
    # The usual slices, tile, block, team and streaming would each rule these out.
    Layer("mk,kn", FLOATS, 20, 260, 36, "tile_m = 16, tile_n = 16, tile_k = 4"),
    Layer("mk,kn", FLOATS, 20, 36, 20, "block_m = 16, tile_k = 4"),
    Layer("mk,kn", FLOATS, 36, 52, 2, "threads = 1024"),
    Layer("mk,nk", FLOATS, 1, 2048, 9, "threads = 32"),
    Layer("mk,nk", FLOATS, 1, 2048, 70, "threads = 32"),
    Layer("mk,kn", FLOATS, 6, 20, 72, "block_n = 16"),
]
with tempfile.TemporaryDirectory() as folder:
    files = compile_all(STATED, folder)
    files = {device: path for device, path in files.items() if not device.skips_matrices}
    for number, layer in enumerate(STATED):
        check(files, f"f{number}", *layer.case(*layer.sizes))


def kernels_run(program, device, name, inputs, folder):
    for number, array in enumerate(inputs):
        np.save(f"{folder}/{number}.npy", array)
    flags = [f"--function={name}", *(f"--input={folder}/{n}.npy" for n in range(len(inputs)))]
    command = ["mtlc", "run", *device.to_run(program, *flags, f"--output={folder}/r.npy")]
    environment = device.environment() | {"MTLC_LOG": "1"}
    log = subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stderr
    return " ".join(re.findall(r"dispatching `\w+?_dispatch_0(\w*)`", log)), log


# Dynamic sizes: for each class of sizes, a pattern of its kernels with matrices and without.
DYNAMIC = [Layer("mk,nk", MIXED, "?", 192, 320), Layer("mk,kn", FLOATS, "?", "?", "?")]
TILED = (r".*_matrices", r"(?!.*matrices).*")
LAUNCHES = [
    (0, (1, 192, 320), ("_rows_1", "_rows_1")),
    (0, (3, 192, 320), ("_rows_4", "_rows_4")),
    (0, (77, 192, 320), TILED),
    (1, (1, 50, 33), ("_rows_1.*", "_rows_1.*")),
    (1, (36, 52, 1), ("_columns_1.*", "_columns_1.*")),
    (1, (6, 0, 8), ("_rows_8.*", "_rows_8.*")),
    (1, (13, 2052, 12), ("_deep_matrices_stage_0 _deep_matrices", "_deep_stage_0 _deep")),
    (1, (1100, 5, 1001), ("_matrices", "")),
]
with tempfile.TemporaryDirectory() as folder:
    files = compile_all(DYNAMIC, folder)
    plan = subprocess.check_output(["mtlc", "inspect", next(iter(files.values()))], text=True)
    assert "variant if cmpi.sle(s0, 4)" in plan, plan
    for number, sizes, patterns in LAUNCHES:
        inputs, expected = DYNAMIC[number].case(*sizes)
        check(files, f"f{number}", inputs, expected)
        if os.environ.get("MTLC_TEST_DEVICE"):
            continue
        for device, pattern in zip(
            [devices.HARSH, devices.HARSH.without_matrices()], patterns, strict=True
        ):
            ran, log = kernels_run(files[device], device, f"f{number}", inputs, folder)
            assert re.fullmatch(pattern, ran), (sizes, device.name, ran)
            kernels = json.loads(Path(f"{files[device]}.json").read_text())["kernels"]
            unwanted = [it["name"] for it in kernels if it["requires"].get("matrices")]
            assert not device.skips_matrices or not any(f"`{it}`" in log for it in unwanted), log

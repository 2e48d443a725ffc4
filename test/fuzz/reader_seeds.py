"""Writes the inputs from which `cargo xtask fuzz readers` starts: a folder for each target.

They are what mtlc, iree-compile and NumPy make of the test suite's programs and those below.
Usage: python -m fuzz.reader_seeds FOLDER MTLC
"""

import hashlib
import io
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from . import onnx_seeds

TESTS = Path(__file__).resolve().parents[1]
SOURCE_FOLDERS = ["support/sources", "inputs/opencl", "inputs/shaders"]
SOURCE_FOLDERS += [f"inputs/mlir/{name}" for name in ["frames", "hosts", "kernels", "spirv-module"]]
EXTENSIONS = {".mlir", ".cl", ".wgsl", ".comp"}
# The fuzzer gets through fewer large inputs, and learns no more from them.
MOST_BYTES = 12_000
CHECKSUM_BYTES = 32

TWO_DISPATCHES = """
func.func @f(%a: tensor<4xf32>, %b: tensor<3xi32>) -> (tensor<4xf32>, tensor<3xi32>) {
  %x = arith.addf %a, %a : tensor<4xf32>
  %y = arith.muli %b, %b : tensor<3xi32>
  return %x, %y : tensor<4xf32>, tensor<3xi32>
}"""
PLANS = (
    """
func.func @weights(%x: tensor<300xf32>) -> tensor<300xf32> {
  %w = arith.constant dense<[WEIGHTS]> : tensor<300xf32>
  %y = arith.addf %x, %w : tensor<300xf32>
  return %y : tensor<300xf32>
}
func.func @control(%x: tensor<?xf32>, %n: index, %scale: f32) -> (tensor<?xf32>, f32) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %y:2 = scf.for %i = %zero to %n step %one iter_args(%t = %x, %s = %scale) -> (tensor<?xf32>, f32) {
    %first = tensor.extract %t[%zero] : tensor<?xf32>
    %small = arith.cmpf olt, %first, %s : f32
    %next = scf.if %small -> tensor<?xf32> {
      %twice = arith.addf %t, %t : tensor<?xf32>
      scf.yield %twice : tensor<?xf32>
    } else {
      scf.yield %t : tensor<?xf32>
    }
    %less = arith.subf %s, %first : f32
    scf.yield %next, %less : tensor<?xf32>, f32
  }
  return %y#0, %y#1 : tensor<?xf32>, f32
}""".replace("WEIGHTS", ", ".join(f"{n}.5" for n in range(300)))
    + "".join(
        f"""
func.func @{name}(%a: tensor<{size}x4xf32>, %b: tensor<4x4xf32>) -> tensor<{size}x4xf32> {{
  %p = linalg.matmul ins(%a, %b : tensor<{size}x4xf32>, tensor<4x4xf32>)
                     outs(%a : tensor<{size}x4xf32>) -> tensor<{size}x4xf32>
  %q = linalg.matmul ins(%p, %b : tensor<{size}x4xf32>, tensor<4x4xf32>)
                     outs(%a : tensor<{size}x4xf32>) -> tensor<{size}x4xf32>
  return %q : tensor<{size}x4xf32>
}}"""
        for name, size in [("field", "4"), ("slot", "?")]
    )
)
OPENCL = """
typedef struct { float x; char tag; long id; } Item;
kernel void k(global uint *out, constant Item *items, Item item, short3 v, int n) {
  out[get_global_id(0)] = items[n].tag + item.id + v.z + get_work_dim();
}
kernel void group(global float *x) { barrier(CLK_GLOBAL_MEM_FENCE); x[get_global_size(0)] = 1; }
"""
WGSL = """
struct Data { count: u32, items: array<u32> }
@group(1) @binding(2) var<storage, read_write> data: Data;
@compute @workgroup_size(2) fn k() { data.count = arrayLength(&data.items); }
"""
OWN = {"two.mlir": TWO_DISPATCHES, "plans.mlir": PLANS, "k.cl": OPENCL, "k.wgsl": WGSL}
TEXTS = [
    "2x2xf32=1,-0.5,1e30,nan",
    "3xf16=65504 6e-8 -inf",
    "2xbf16=0.1",
    "f64=1e-320",
    "3xi1=true,false,1",
    "2xi8=-128,0xff",
    "i16=-1",
    "4xi32=7",
    "i64=18446744073709551615",
    "0x3xindex=",
    "2xu32=4294967295,0",
    "{1.5,{-3,0x10}}",
]

Seed = tuple[str, bytes]


def compiled(mtlc: str, scratch: Path) -> Iterator[Seed]:
    own = [scratch / name for name in OWN]
    for path in own:
        path.write_text(OWN[path.name])
    found = sorted(path for folder in SOURCE_FOLDERS for path in (TESTS / folder).rglob("*"))
    flags = [["-g", "3"], ["--container", "iree"], ["-g", "0", "--partition", "kernel"]]
    jobs = list(itertools.product(own, flags))
    jobs += zip((path for path in found if path.suffix in EXTENSIONS), itertools.cycle(flags))
    for number, (source, more) in enumerate(jobs):
        output = scratch / f"{number}.mtl1"
        command = [mtlc, "compile", str(source), "-o", str(output), "--metallib", "never", *more]
        command += ["--cache-dir", str(scratch / "cache")]
        # Some tests are of errors, or are several files in one.
        if subprocess.run(command, capture_output=True, check=source in own).returncode == 0:
            yield "executable", output.read_bytes()
            yield from manifests(mtlc, output)
    for entry in (scratch / "cache/compiler").glob("?" * 64):
        yield "cache", entry.read_bytes()[:-CHECKSUM_BYTES]


def manifests(mtlc: str, executable: Path) -> Iterator[Seed]:
    """One for each function and kernel, as test/fuzz/readers/targets/manifest.rs takes them."""
    report = json.loads(subprocess.check_output([mtlc, "inspect", "--json", executable]))
    manifest, pipelines = report["manifest"], report["executables"][0]["pipelines"]
    counts = {p["name"]: [len(p["binding_flags"]), p["constant_count"]] for p in pipelines}

    def seed(kernels: list[Any], functions: list[Any], designs: list[Any]) -> Seed:
        part = dict(manifest, kernels=kernels, functions=functions, designs=designs)
        part.update(executable_hash="", weights_hash=None, size=2)
        part["counts"] = [counts[kernel["name"]] for kernel in kernels]
        text = json.dumps(part, separators=(",", ":")).encode()
        if b'"step":"weight"' in text:
            text += b"\0" + Path(f"{executable}.safetensors").read_bytes()
        return "manifest", text

    yield seed([], [], manifest["designs"])
    for kernel in manifest["kernels"]:
        yield seed([kernel], [], [])
    for function in manifest["functions"]:
        used = [k for k in manifest["kernels"] if json.dumps(k["name"]) in json.dumps(function)]
        yield seed(used, [function], [])


def modules() -> Iterator[Seed]:
    command = [str(Path(sys.executable).with_name("iree-compile")), "-"]
    command += ["--iree-hal-target-device=metal", "--iree-metal-compile-to-metallib=false"]
    for archive in ["true", "false"]:
        flag = f"--iree-vm-emit-polyglot-zip={archive}"
        yield "executable", subprocess.check_output([*command, flag], input=TWO_DISPATCHES.encode())


def values() -> Iterator[Seed]:
    types = ["?", "u1", "<i2", ">u4", ">i8", "<f2", ">f4", "<f8", "V2"]
    forms = itertools.product(types, [(), (0, 2), (2, 1, 3)])
    for (dtype, shape), version in zip(forms, itertools.cycle([1, 2, 3, 1])):
        array = np.arange(np.prod(shape, dtype=int), dtype="u2").astype(dtype).reshape(shape)
        for stored in [array, array.T]:
            file = io.BytesIO()
            np.lib.format.write_array(file, stored, version=(version, 0))
            yield "values", file.getvalue()
    inner = np.dtype([("größe", ">f4"), (("title", "m"), "<i2", (2, 2))], align=True)
    for record in [inner, np.dtype([("位置", inner, (2,)), ("s", "S3"), ("z", ">c8")])]:
        file = io.BytesIO()
        np.lib.format.write_array(file, np.ones((2, 2), record).T, version=(3, 0))
        yield "values", file.getvalue()
    for text in TEXTS:
        yield "values", text.encode()


def main() -> None:
    folder, mtlc = Path(sys.argv[1]), sys.argv[2]
    with tempfile.TemporaryDirectory() as scratch:
        models = [("onnx", model) for model in onnx_seeds.models()]
        for target, seed in [*compiled(mtlc, Path(scratch)), *modules(), *values(), *models]:
            if len(seed) <= MOST_BYTES:
                (folder / target).mkdir(parents=True, exist_ok=True)
                (folder / target / hashlib.sha256(seed).hexdigest()[:16]).write_bytes(seed)


if __name__ == "__main__":
    main()

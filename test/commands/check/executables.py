# What a report can say of a compiled executable, at each level of -g and from the cache.
# RUN: %python %s %t

import json
import subprocess
from pathlib import Path

from builds import build, enter_scratch_folder, kernel, module, rebuild

enter_scratch_folder()
OVERRUN = """%i = gpu.block_id x
  memref.store %value, %out[%i] : memref<1xi32>"""
kernels = [kernel(f"k{number}", number, more=OVERRUN) for number in range(3)]
PARTITIONS = ["--partition", "kernel"]


def report(name: str = "k1", tool: str = "mtlc run", groups: int = 2) -> list[str]:
    command = f"{tool} out.mtl1 --check --function {name} --threadgroups {groups} --input 1xi32=0"
    done = subprocess.run(command.split(), capture_output=True, text=True)
    assert done.returncode == (1 if groups > 1 else 0), done.stderr
    return done.stderr.splitlines()


WRITES = "error: out of bounds: thread [0, 0, 0] of threadgroup [1, 0, 0] writes"
NAMED = f"{WRITES} element 1 of `%out` (argument 0), which has 1 element"

default = build(kernels, *PARTITIONS)
assert "source_map" not in default.manifest["kernels"][1]
assert report(groups=1) == []
title, error, text, advice = report()
assert title == "error: kernel `k1` failed the check:"
assert error.endswith(f": {WRITES} element 1 of argument 0, which has 1 element")
line = int(error.removeprefix("MSL of library 1:").split(":")[0])
msl = subprocess.check_output(["mtlc", "inspect", "out.mtl1", "--msl", "k1"], text=True)
assert msl.splitlines()[line - 1].strip() == text.strip() and "gl_WorkGroupID" in msl
assert "`-g 2`" in advice

Path("out.mtl1.json").unlink()
assert report()[1].endswith(f"{WRITES} bytes 4 to 7 of binding 0, which has 4 bytes")

mapped = build(kernels, *PARTITIONS, "-g", "2")
assert report(tool="mtlc-run")[1:] == [f"in.mlir:17:3: {NAMED}"]
assert "#line" not in json.dumps(mapped.executable)

# Lines that move, and a new name, recompile nothing and are reported as they are now.
moved = "\n\n" + module([kernel("k0", 7), *kernels[1:]]).replace("%out", "%result")
assert rebuild(moved, *PARTITIONS, "-g", "2").compiled == 1
assert report()[1:] == [f"in.mlir:18:3: {NAMED}".replace("%out", "%result")]

# Two ops that had one place and now have two are told apart.
together = module(kernels).replace("memref<1xi32>\n", 'memref<1xi32> loc("a.py":5:1)\n')
build(together, *PARTITIONS, "-g", "2")
assert report()[1:] == [f"a.py:5:1: {NAMED}"]
rebuild(together.replace(":5:1)\n  gpu.return", ":6:1)\n  gpu.return"), *PARTITIONS, "-g", "2")
assert report()[1:] == [f"a.py:6:1: {NAMED}"]

build(kernels, *PARTITIONS, "-g", "3")
assert report()[1:] == [
    f"in.mlir:17:3: {NAMED}",
    "    memref.store %value, %out[%i] : memref<1xi32>",
]

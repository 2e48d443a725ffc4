# Every way to define a kernel gives it its name, its place among the exports and its own code.
#
# REQUIRES: numpy
# RUN: %python %s %t

import json
import sys
from pathlib import Path

import numpy as np
import runs

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
source = Path(__file__).parent / "Inputs/names.metal"
files = runs.compiled(source, folder, "-DFROM_FLAG=1", "--partition=module")

STORED = {
    "zebra": np.int32(1),
    "abs": np.int32(2),
    "outer::inner::nested": np.int32(3),
    "fill.default": np.int32(8),
    "fill_qualified": np.int16(10),
    "fill_typedef": np.float32(12),
    "deduced": np.int32(2 + 4 + 2),
    "special": np.int32(7),
    "overloaded": np.int32(9),
    "größer": np.int32(11),
    "macro_12": np.int32(12),
    "renamed": np.int32(13),
}
executable = next(iter(files.values()))
kernels = json.loads(Path(f"{executable}.json").read_bytes())["kernels"]
assert [kernel["name"] for kernel in kernels] == list(STORED), kernels

first = dict([next(iter(files.items()))])
for name, value in STORED.items():
    flags = f"--function={name}", "--global-size=1"
    for _, [found] in runs.run(first, [np.zeros(2, value.dtype)], *flags, after=[0]):
        assert found.tolist() == [value, 0], (name, found)

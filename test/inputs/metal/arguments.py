# Each kind of parameter gets the value that a Metal program would give it.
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
source = Path(__file__).parent / "Inputs/arguments.metal"
SPECS = "--spec=11=-3", "--spec=factors=0,0.5", "--spec=given=0x10"
files = runs.compiled(
    source,
    folder,
    *(
        "--partition=module",
        "--threadgroup-size=through_member=32",
        *SPECS,
        "--spec=has_bias=true",
        "--local-mem=reverse.tile=16",
    ),
    *("--threadgroup-size=reverse=4", "--threadgroup-size=rag*=4,2", "--threadgroup-size=lanes=64"),
)
# The CPU device builds each kernel by itself, and its modes pass arguments alike.
files = dict([next(iter(files.items()))])
manifest = json.loads(Path(f"{next(iter(files.values()))}.json").read_bytes())
kernels = {kernel["name"]: kernel for kernel in manifest["kernels"]}


def check(kernel, size, inputs, expected, *flags, files=files):
    flags += f"--function={kernel}", f"--global-size={size}"
    for device, found in runs.run(files, inputs, *flags, after=expected):
        for result, wanted in zip(found, expected.values(), strict=True):
            np.testing.assert_array_equal(result, wanted, err_msg=f"{kernel} on {device.name}")


def described(kernel):
    return [f"{it['kind']} {it['type']} {it['name']}" for it in kernels[kernel]["arguments"]]


def ints(*values):
    return np.array(values, np.int32)


def floats(*values):
    return np.array(values, np.float32)


# Arguments go by buffer index, and values are aligned for the references to them.
assert described("indices") == [
    "pointer int* first",
    "value uchar small",
    "value long wide",
    "pointer int* pair",
    "pointer long* out",
    "value float3 vector",
]
inputs = [ints(7), "u8=200", f"i64={-(2**40)}", ints(1, 2), np.ones(6, np.int64), floats(0, 0, 9)]
check("indices", 1, inputs, {4: [7, 200, -(2**40), 2, 9, 0]})

# What does not fit in the constants is a binding.
assert described("structs")[1:3] == ["value Shape shape", "pointer Table table"]
shape = "{1, {0, 0.5}, 100, 1, {0, 0, 20}, {0, 3}}"
inputs = [floats(0, 0, 0), shape, np.arange(70, dtype=np.int32), "i32=69", np.zeros(5, np.int64)]
check("structs", 1, inputs, {0: [102.5, 23, 69], 4: [0, -1, 0, 0, 0]})

# The members of an argument buffer are arguments.
assert described("pointers")[1:3] == ["pointer int* p.out", "pointer int* p.in[0]"]
check("pointers", 2, [ints(100, 200), ints(0, 0, 5), ints(1, 2), ints(10, 20)], {1: [111, 222, 5]})
check("mixed", 3, ["u32=2", floats(1, 2, 3), floats(0, 0, 0), floats(0, 4)], {2: [4, 8, 0]})

check("reverse", 4, [ints(1, 2, 3, 4)], {0: [1104, 1103, 1102, 1101]})
assert kernels["reverse"]["requires"]["threadgroup_memory"] == 16 + 288 + 16 + 4 + 12

# Function constants choose between two arguments of one index.
check("constants", 1, [floats(0, 0, 0), floats(10), "i32=100"], {0: [108.5, 16, -1]})
other = dict([next(iter(runs.from_source(source).items()))])
flags = "--kernel=constants", *SPECS, "--spec=*=0"
inputs = [floats(0, 0, 0), "f32=20", "i32=100"]
check("constants", 1, inputs, {0: [118.5, 16, -1]}, *flags, files=other)

# A `const` buffer is written if a cast drops that.
check("casts", 1, [ints(5, 6), ints(1, 0), ints(0, 0, 0), ints(0)], {2: [0, 6, 5], 3: [9]})

# The threadgroups at the grid's edges are smaller, as with dispatchThreads.
y, x = np.indices((3, 6))
width, height = np.where(x < 4, 4, 2), np.where(y < 2, 2, 1)
expected = np.stack([width, height, y % 2 * width + x % 4, np.full_like(x, 42)], axis=-1)
check("ragged", "6,3", [np.zeros((3, 6, 4), np.uint32)], {0: expected})

i = np.arange(128)
columns = np.broadcast_arrays(i % 32, i % 64 // 32, 2, 32, i % 4, i % 64 // 4, 16, i // 64)
check("lanes", 128, [np.zeros((128, 8), np.uint32)], {0: np.stack(columns, axis=-1)})
whole = [name for name, kernel in kernels.items() if kernel["opencl"]["whole_groups"]]
assert whole == ["reverse", "through_member", "lanes"], whole

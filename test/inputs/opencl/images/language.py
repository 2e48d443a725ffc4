# Images and samplers in OpenCL C: through calls and typedefs, their sizes, writes, and both at once.
# REQUIRES: numpy
# RUN: rm -rf %t && %python %s %S/../Inputs/images.cl %t

import sys

import numpy as np
from opencl_images import BORDER, EDGE, NEAREST, Format
from opencl_runs import Program, zeros

program = Program(sys.argv[1], sys.argv[2], "-cl-std=CL3.0")
generator = np.random.default_rng(0)

first, second = np.uint8([[[1], [2], [3]]]), np.uint32([[[10, 0], [20, 0]]])
for given, beyond in [(EDGE, 3), (BORDER, 0)]:
    rows = [[1, 1, 10, 10, 1, 20], [2, 2, 20, 20, 4, beyond], [3, 3, 0, 20, 3, 20]]
    rows += [[3, 0, 0, 20, 2 * beyond, beyond]]
    inputs = ["i32=7", first, f"u32={given | NEAREST}", zeros(24, np.uint32), second, "i32=1"]
    program.check("samplers", 4, inputs, {3: rows})

shapes = [(9, 2), (70000, 1), (3, 4, 1), (5, 6, 4), (7, 8, 10, 1), (11, 12, 13, 1)]
images = [np.zeros(shape, "f2" if shape == (9, 2) else "f4") for shape in shapes]
sizes = [9, 70000, 4, 3, 6, 5, 6, 5, 10, 8, 7, 12, 11, 13, 12, 11, 0, 1, 1, 1, 1]
program.check("sizes", 1, [*images, zeros(21)], {6: sizes})

colors = (generator.integers(-(2**17), 2**17, (30, 4)) >> np.arange(30)[:, None] // 2).astype("i4")
targets = [
    (Format("R", "SIGNED_INT8"), (30,), colors),
    (Format("RG", "UNSIGNED_INT8"), (30,), colors.view("u4")),
    (Format("RGBA", "UNORM_INT8"), (5, 6), colors / 256),
    (Format("R", "HALF_FLOAT"), (5, 6), colors / 7),
    (Format("RG", "SIGNED_INT16"), (5, 3, 2), colors),
    (Format("RGBA", "UNSIGNED_INT32"), (5, 3, 2), colors.view("u4")),
]
images = [format.random(generator, size) for format, size, _ in targets]
expected = {place: format.encode(it) for place, (format, _, it) in enumerate(targets, 1)}
program.check("writes", (5, 3, 2), [colors, *images], expected)

halves = generator.uniform(-9, 9, (6, 4)).astype("f2")
program.check("halves", 6, [halves, np.zeros((1, 6, 4), "f4")], {1: 2 * halves[:, ::-1]})

line = np.arange(64, dtype="i2")[:, None]
program.check("in_place", 64, [line], {0: line[::-1] + 3})

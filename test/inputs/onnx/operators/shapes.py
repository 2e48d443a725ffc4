# Operators that move elements, against onnxruntime: with dynamic and empty sizes, and with their
# parameters both constant and given at run time.
#
# REQUIRES: numpy, onnx
# RUN: %python %s

import itertools

import numpy as np
from onnx import numpy_helper
from onnx_nodes import Given, Nodes, given, listed

MOST, LEAST = 2**63 - 1, -(2**63)
nodes = Nodes(21)
cube, empty = given(-3, 4, -5), Given(np.zeros((3, 4, 0), np.float32), [-3, 4, -100])


def constant(*numbers):
    return np.array(numbers, np.int64)


def at_run_time(*numbers):
    return listed(numbers, len(numbers))


for x, ints in itertools.product([cube, empty], [constant, at_run_time]):
    nodes.add("Reshape", x, ints(0, 2, 2, -1))
    nodes.add("Unsqueeze", x, ints(-1, 1))
    nodes.add("Expand", x, ints(2, 1, 4, 1))
    nodes.add("Tile", x, ints(2, 1, 3))
    nodes.add("Pad", x, ints(1, 0, 2, -1), np.float32(7), ints(-1, 0))
    nodes.add("Slice", x, ints(1, -3), ints(MOST, 9), ints(0, 2), ints(1, 2))
    nodes.add("Slice", x, ints(-1, 9), ints(LEAST, 0), ints(2, 0), ints(-2, -1))
    nodes.add("Split", x, ints(1, 0, 2), outputs=range(3))
for ints in constant, at_run_time:
    nodes.add("Slice", cube, ints(-2, LEAST), ints(MOST, -1), ints(0, 2), ints(1, MOST))
    nodes.add("Slice", cube, ints(MOST), ints(-9), ints(2))
    nodes.add("Squeeze", given(-1, -3, 1, -5), ints(0, -2))
    nodes.add("ConstantOfShape", ints(2, 3), value=numpy_helper.from_array(np.array([7], np.int8)))
    nodes.add("CenterCropPad", cube, ints(6, 2), axes=[0, 2])
    for mode in "reflect", "edge", "wrap":
        nodes.add("Pad", cube, ints(2, 0, 3, 1, 0, 4), mode=mode)
    nodes.add("Pad", cube, ints(0, 0, -1, 0, 0, 2), mode="reflect")
nodes.add("Split", given(-7, 2), num_outputs=3, outputs=range(3))
nodes.add("Concat", cube, empty, cube, axis=-1)
nodes.add("Transpose", cube, perm=[2, 0, 1])
nodes.add("Flatten", empty, axis=2)
nodes.add("Shape", empty, start=-2)
nodes.add("DepthToSpace", given(-2, -8, -3, 2), blocksize=2, mode="CRD")
nodes.add("SpaceToDepth", given(-2, 3, -4, -6), blocksize=2)
nodes.add("Trilu", cube, listed(-1), upper=0)
nodes.add("EyeLike", given(-3, -5), k=1)
nodes.add("Range", listed(9), listed(-4), listed(-3))
nodes.add("Range", listed(9), np.int64(4), np.int64(1))
nodes.add("Range", np.float32(0), listed(0.3, dtype=np.float32), np.float32(0.1))
nodes.add("OneHot", listed([0, -1, 9, 2], -2, 2), listed(3), np.float32([-1, 2]), axis=1)
nodes.add("ReverseSequence", cube, listed([1, 3, 0, 2], 4))
nodes.check()

nodes, none = Nodes(21), Given(np.zeros((0, 2), np.int64), [-100, 2])
pairs = listed([2, -1, 0, 0, -1, 3, 1, 1], -4, 2)
for indices in np.int64(-1), constant(2, -3), pairs, none:
    nodes.add("Gather", cube, indices, axis=2)
for indices in pairs, none:
    nodes.add("GatherND", cube, indices)
    nodes.add(
        "ScatterND",
        cube,
        indices,
        Given(given(len(indices.array), 5).array, [indices.sizes[0], -5]),
        reduction="add",
    )
nodes.add("ScatterND", cube, constant(2, -3).reshape(2, 1), given(2, 4, -5))
nodes.add("GatherND", cube, listed([3, 0, -1], -3, 1), batch_dims=1)
nodes.add("GatherElements", given(-5, 4), pairs, axis=1)
for reduction in "add", "mul", "max":
    nodes.add("ScatterElements", given(-5, 4), pairs, given(-4, 2), axis=1, reduction=reduction)
nodes.check()

# Older opsets state parameters as attributes.
nodes = Nodes(9)
nodes.add("Slice", cube, starts=[1], ends=[MOST], axes=[2])
nodes.add("Pad", cube, pads=[0, 1, 0, 1, 0, 0], value=2.0)
nodes.add("Unsqueeze", cube, axes=[0, 4])
nodes.add("Squeeze", given(1, -3, 1))
nodes.add("Split", cube, axis=1, split=[1, 3], outputs=range(2))
nodes.add("Clip", cube, min=-0.5)
nodes.add("TopK", cube, k=2, outputs=range(2))
nodes.add("ReduceSum", cube, axes=[0], keepdims=0)
nodes.check()

# Operators that compute, against onnxruntime, with dynamic and empty sizes.
#
# REQUIRES: numpy, onnx
# RUN: %python %s

import numpy as np
from onnx_nodes import RANDOM, Given, Nodes, given, listed

nodes = Nodes(21)
cube, empty = given(-3, 4, -5), Given(np.zeros((3, 4, 0), np.float32), [-3, 4, -100])

# Only the running program knows that these axes have size one.
nodes.add("Sub", given(-3, -1), given(-1, -5))
nodes.add("Max", empty, given(-1), np.float32(0))
nodes.add("Where", listed([1, 0, 1], -3, -1, -1, dtype=bool), cube, np.float32(2))
nodes.add("Pow", cube, np.float32(3))
nodes.add(
    "Pow", listed([3, 7, 9, -2], -4), listed([6, 11, 0.5, 3], -4, dtype=np.float32), tolerance=0
)
dividends, divisors = listed([7, -7, 7, -7, 5, 0], -6), listed([2, 2, -2, -2, -1, 3], -6)
for operator in "Div", "Mod":
    nodes.add(operator, dividends, divisors, tolerance=0)
    nodes.add(operator, dividends, np.int64(-2), tolerance=0)
for operator in "Softplus", "Mish", "Sigmoid", "Gelu":
    nodes.add(
        operator, listed([-200, -20, -1, 0, 0.5, 20, 200], -7, dtype=np.float32), tolerance=1e-6
    )

for x in cube, empty:
    for axes in np.array([0, -1]), listed([0, -1], 2):
        nodes.add("ReduceSum", x, axes, keepdims=0)
    nodes.add("CumSum", x, np.int64(-1), exclusive=1, reverse=1)
nodes.add("CumSum", cube, listed(1))
nodes.add("ReduceMean", given(-3, -2000, dtype=np.float16), np.array([1]), tolerance=2e-3)
nodes.add(
    "ReduceMean",
    listed([2**30, 2**30, 2**30, -7, 0, 0], 2, -3, dtype=np.int32),
    np.array([1]),
)
nodes.add("ReduceLogSumExp", Given(cube.array * 500, cube.sizes), np.array([1]))
ties = listed(RANDOM.integers(0, 9, 3 * 700), -3, -700, dtype=np.float32)
for last in 0, 1:
    nodes.add("ArgMin", ties, axis=1, select_last_index=last)
nodes.add("TopK", ties, np.array([5]), largest=0, outputs=range(2))
nodes.add("Det", given(-2, -6, -6))
nodes.add("Det", np.float32([[0, 1], [0, 2]]))
nodes.add("DFT", given(-2, -12, 2), listed(15), inverse=1)
nodes.add("DFT", given(-2, 1200, 1), onesided=1, by_reference=True)
nodes.add("STFT", given(-2, -90, 1), np.int64(7), given(16))
edges = [np.int64(512), np.int64(16000), np.float32(20), np.float32(7600)]
nodes.add("MelWeightMatrix", np.int64(40), *edges)
nodes.check()

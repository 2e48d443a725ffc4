# Results whose sizes depend on data, against onnxruntime.
#
# REQUIRES: numpy, onnx
# RUN: %python %s

import numpy as np
from onnx_nodes import RANDOM, Given, Nodes, given, listed

nodes = Nodes(21)
for x in listed(RANDOM.integers(0, 2, 2100), -3, -700), listed([0] * 6, -3, -2):
    nodes.add("NonZero", x)
nodes.add("NonZero", Given(np.zeros((3, 0), np.int64), [-3, -100]))
nodes.add("Compress", given(-3, -5), listed([0, 1, 1, 0], -4, dtype=bool), axis=1)
nodes.add("Compress", given(-3, -5), np.array([True, False, True]))
nodes.add("TopK", given(-3, -5), listed([0], 1), outputs=range(2))
nodes.add("Unique", listed(RANDOM.integers(-40, 40, 700), -700), sorted=0, outputs=range(4))
nodes.add(
    "Unique",
    listed(RANDOM.integers(0, 2, 120), -3, -40, dtype=np.float32),
    axis=1,
    outputs=range(4),
)

boxes = listed(RANDOM.uniform([0, 0, 1, 1], [9, 9, 4, 4], (2, 60, 4)), -2, -60, 4, dtype=np.float32)
limits = [listed(12), np.float32(0.2), np.float32(-0.5)]
nodes.add("NonMaxSuppression", boxes, given(-2, -3, -60), *limits, center_point_box=1)
# Each box overlaps the next, so that every round settles only one.
chain = listed([[0, x, 1, x + 2] for x in range(9)], 1, -9, 4, dtype=np.float32)
scores = listed(range(9, 0, -1), 1, 1, -9, dtype=np.float32)
nodes.add("NonMaxSuppression", chain, scores, np.int64(2**63 - 1), np.float32(0.2))
nodes.check()

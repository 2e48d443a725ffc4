# Products, norms, softmax and losses with dynamic sizes.
#
# REQUIRES: onnx
# RUN: %python %s

import numpy as np
from onnx_nodes import MICROSOFT, Nodes, given, listed, weights

nodes = Nodes(23)
add = nodes.add
add("MatMul", given(-2, 1, -3, 5), given(3, 5, 2))
add("MatMul", given(-5), given(2, -5, 3))
add("Gemm", given(5, -3), weights(2, 5), given(-3, 1), transA=1, transB=1, alpha=0.5, beta=2.0)
add("Einsum", given(2, -3, 3), given(3, 2), given(-3), equation="...ij,jK,i->...K")
add("Einsum", given(-3, -3, 2), equation="iij->j")
add(
    f"{MICROSOFT}.FusedMatMul", given(3, -2, 5), given(-2, 2, 5), transBatchA=1, transB=1, alpha=2.0
)
add(
    f"{MICROSOFT}.FusedGemm",
    given(-2, 3),
    weights(3, 2),
    activation="LeakyRelu",
    activation_alpha=0.3,
)
for name in ["BiasGelu", "FastGelu"]:
    add(f"{MICROSOFT}.{name}", given(-3, 4), weights(4))
add(f"{MICROSOFT}.QuickGelu", given(-5), alpha=1.3)

add("BatchNormalization", given(-2, 3, -5), *weights(3, 3), weights(3) ** 2)
add("InstanceNormalization", given(-2, 3, -5), *weights(2, 3))
add("GroupNormalization", given(-2, 6, -5), *weights(2, 6), num_groups=2)
add("LayerNormalization", given(-2, 3, 4), *weights(2, 3, 4), axis=1, outputs=[0, 1, 2])
add(
    "RMSNormalization", given(-3, 8, dtype=np.float16), weights(8, dtype=np.float16), tolerance=2e-3
)
add("LpNormalization", given(-3, 2), axis=0, p=1)
add("LRN", given(1, -5, 2, 2), size=3, alpha=0.5)
x, skip = given(-2, -3, 8), given(1, -3, 8)
add(f"{MICROSOFT}.SkipLayerNormalization", x, skip, *weights(3, 8), outputs=[0, 3])
add(f"{MICROSOFT}.SkipSimplifiedLayerNormalization", x, skip, weights(8), outputs=[0, 3])
words, mask = (
    listed(it, -2, -3, dtype=np.int32) for it in [[1, 0, 4, 2, 2, 3], [1, 1, 0, 1, 0, 0]]
)
tables = [weights(rows, 8) for rows in [5, 4, 2]]
add(
    f"{MICROSOFT}.EmbedLayerNormalization",
    words,
    mask,
    *tables,
    *weights(2, 8),
    mask,
    outputs=[0, 1],
)

add("LogSoftmax", given(-3, 2), axis=0)
add("Hardmax", listed([1, 3, 3, 0, 0, 0], -2, 3, dtype=np.float32))
targets = listed([0, 2, -1, 1, 1, 0], -2, -3)
add("SoftmaxCrossEntropyLoss", given(-2, 3, -3), targets, weights(3) ** 2, ignore_index=-1)
nodes.check()

old = Nodes(9)
old.add("Softmax", given(-2, 3, 2))
old.add("Upsample", given(1, 1, -2, -3), np.float32([1, 1, 2, 1.5]))
old.check()

# Recurrent networks with a dynamic length and batch.
#
# REQUIRES: onnx
# RUN: %python %s

import numpy as np
from onnx_nodes import MICROSOFT, Nodes, given, listed, weights

nodes = Nodes(29)
x, lengths = given(-5, -2, 3), listed([3, 5], -2, dtype=np.int32)


def parameters(directions, gates):
    return [
        weights(directions, 2 * gates, 3),
        weights(directions, 2 * gates, 2),
        weights(directions, 4 * gates),
    ]


sequences = [given(-2, -3, width) for width in [8, 4, 6]]
gates = [given(-2, 2, 2, 3), given(-2, -3, 2), given(-2, -3, 1)]
heads = {"q_num_heads": 4, "kv_num_heads": 2}
nodes.add("LinearAttention", *sequences, *gates, outputs=[0, 1, 2], by_reference=True, **heads)
stream = [given(-2, 3, -5), weights(3, 1, 3), weights(3), given(-2, 3, 4)]
nodes.add(
    "CausalConvWithState", *stream, dilation=2, activation="silu", outputs=[0, 1], by_reference=True
)
nodes.check()

nodes = Nodes(22)
both = {"hidden_size": 2, "direction": "bidirectional"}
initial = [given(2, -2, 2), given(2, -2, 2)]
nodes.add("LSTM", x, *parameters(2, 4), lengths, *initial, weights(2, 6), outputs=[0, 1, 2], **both)
nodes.add("GRU", x, *parameters(1, 3), hidden_size=2, direction="reverse", outputs=[0, 1])
nodes.add("GRU", x, *parameters(1, 3), hidden_size=2, linear_before_reset=1, clip=0.7, outputs=[1])
nodes.add("RNN", x, *parameters(2, 1), activations=["Relu", "Tanh"], **both)
levels = [weights(2, terms, 8, dtype=np.int8) // 2 for terms in [3, 2]]
scales = [np.float32([0.01, 0.02]), np.int8([0, 0])] * 2
nodes.add(
    f"{MICROSOFT}.DynamicQuantizeLSTM",
    x,
    *levels,
    weights(2, 16),
    *[None] * 4,
    *scales,
    tolerance=1e-4,
    **both,
)
nodes.check()

# Every kind of attention, with dynamic lengths, gives onnxruntime's results in one pass.
#
# REQUIRES: onnx
# RUN: %python %s

import json

import numpy as np
from onnx_nodes import MICROSOFT, Given, Nodes, given, listed, weights


def check(nodes):
    """Each node has a kernel of the schedules for attention."""
    kernels = json.dumps(nodes.check()["kernels"])
    assert '"few_row_attention"' in kernels, kernels


def attention(operator, *inputs, **attributes):
    nodes = Nodes(24)
    nodes.add(operator, *inputs, **attributes)
    check(nodes)


def words(numbers, *sizes):
    return listed(numbers, *sizes, dtype=np.int32)


x, shared = given(2, -3, 32), [given(2, -3, 16), given(2, -3, 16)]
past = [given(2, 1, -5, 16), given(2, 1, -5, 16)]
mask = Given(weights(3, 8) > -0.5, [-3, -8])
caches = {"outputs": [0, 1, 2]}
attention(
    "Attention",
    x,
    *shared,
    mask,
    *past,
    q_num_heads=2,
    kv_num_heads=1,
    is_causal=1,
    softcap=2.0,
    **caches,
)
attention(
    "Attention",
    given(2, 2, -3, 16),
    *past,
    None,
    None,
    None,
    listed([5, 2], 2),
    is_causal=1,
    by_reference=True,
)

padding = words([1] * 14 + [0, 0], 2, -8)
wide = [given(2, 2, -5, 16), given(2, 2, -5, 16)]
attention(
    f"{MICROSOFT}.MultiHeadAttention",
    x,
    given(2, -3, 32),
    given(2, -3, 32),
    weights(96),
    padding,
    given(1, 2, -3, -8),
    *wide,
    num_heads=2,
    unidirectional=1,
    **caches,
)
projection = [given(2, -3, 4), weights(4, 96) / 2, weights(96)]
attention(
    f"{MICROSOFT}.Attention",
    *projection,
    words([8, 6, 0, 1], 4),
    given(2, 2, 2, -5, 16),
    num_heads=2,
    outputs=[0, 1],
)

grouped = {"num_heads": 2, "kv_num_heads": 1}
angles = weights(9, 8)
rotary = [np.cos(angles), np.sin(angles)]
one = [given(1, 1, -5, 16), given(1, 1, -5, 16)]
attention(
    f"{MICROSOFT}.GroupQueryAttention",
    given(1, -3, 64),
    None,
    None,
    *one,
    words([7], 1),
    words(8),
    *rotary,
    do_rotary=1,
    local_window_size=4,
    **grouped,
    **caches,
)
# A buffer that is longer than either sequence, and a sink.
token = [given(2, 1, width) for width in [32, 16, 16]]
attention(
    f"{MICROSOFT}.GroupQueryAttention",
    *token,
    *past,
    words([3, 1], 2),
    words(4),
    *[None] * 4,
    weights(2),
    **grouped,
    **caches,
)

nodes = Nodes(24)
positions = listed([0, 1, 2, 8, 4, 4], 2, -3)
nodes.add(
    "RotaryEmbedding",
    x,
    *(it[:, :4] for it in rotary),
    positions,
    num_heads=2,
    rotary_embedding_dim=8,
    interleaved=1,
)
nodes.add(f"{MICROSOFT}.RotaryEmbedding", x, listed([2], 1), *rotary)
nodes.add("TensorScatter", past[0], given(2, 1, -3, 16), listed([4, 1], 2), mode="circular")
nodes.check()

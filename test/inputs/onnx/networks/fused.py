# The operators that onnxruntime's optimizers and quantizers put into models. Those that it computes
# only on GPUs are compared with NumPy, by the formulas in their schemas.
#
# REQUIRES: onnx
# RUN: %python %s

import math

import numpy as np
from onnx_nodes import MICROSOFT, Nodes, given, listed, weights

nodes = Nodes(23)


def add(operator, *inputs, **settings):
    nodes.add(f"{MICROSOFT}.{operator}", *inputs, **settings)


def softmax(x, axes):
    return np.exp(x) / np.exp(x).sum(axes, keepdims=True)


def group_norm(x, gamma, beta, groups):
    """Channels are last."""
    rows = x.reshape(len(x), -1, groups, x.shape[-1] // groups)
    mean, variance = rows.mean((1, 3), keepdims=True), rows.var((1, 3), keepdims=True)
    return ((rows - mean) / np.sqrt(variance + np.float32(0.01))).reshape(x.shape) * gamma + beta


image, (gamma, beta, bias) = given(-2, -3, 5, 6), weights(3, 6)
norm = {"groups": 2, "epsilon": 0.01}
y = group_norm(image.array, gamma, beta, 2)
add("GroupNorm", image, gamma, beta, activation=1, **norm, wanted=[y / (1 + np.exp(-y))])
planes = listed(image.array.transpose(0, 3, 1, 2), -2, 6, -3, 5, dtype=np.float32)
y = y.transpose(0, 3, 1, 2)
add("GroupNorm", planes, gamma, beta, activation=0, channels_last=0, **norm, wanted=[y])
for skip in [given(-2, -3, 5, 6), given(-2, 1, 1, 6), given(-2, 6)]:
    total = image.array + (skip.array[:, None, None] if skip.array.ndim == 2 else skip.array) + bias
    wanted = [group_norm(total, gamma, beta, 2), total]
    operands = image, gamma, beta, skip, bias
    add("SkipGroupNorm", *operands, activation=0, **norm, outputs=[0, 1], wanted=wanted)

kernel, offsets = weights(4, 2, 3, 3), weights(4)
padded = np.pad(image.array, [(0, 0), (1, 0), (0, 2), (0, 0)])
windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 3), (1, 2))[:, :, ::2]
halves = zip(np.split(windows, 2, 3), np.split(kernel, 2), strict=True)
y = np.concatenate([np.einsum("nyxchw,mhwc->nyxm", *it) for it in halves], 3) + offsets
add("NhwcConv", image, kernel, offsets, group=2, pads=[1, 0, 0, 2], strides=[1, 2], wanted=[y])

x, skip, matrix = given(-2, -3, 6), given(-2, -3, 6), weights(6, 4)
add("BiasAdd", x, bias, skip, wanted=[x.array + bias + skip.array])
left, right = np.split(x.array + bias, 2, 2)
erf = np.vectorize(math.erf, [np.float32])
add("BiasSplitGelu", x, bias, wanted=[left * right * (1 + erf(right / math.sqrt(2))) / 2])
y = x.array @ matrix + offsets
y = y * (1 + np.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y**3))) / 2
add("GemmFastGelu", x, matrix, offsets, wanted=[y])
for mask, axis, is_inner in [(given(-2, 1, 1, 6), 3, 1), (given(5, 6), 2, 0)]:
    y = softmax(image.array + mask.array, tuple(range(axis, 4)))
    add("BiasSoftmax", image, mask, axis=axis, is_inner_broadcast=is_inner, wanted=[y])

for kind, zero in [(np.uint8, 120), (np.int8, -8)]:
    a, b = given(-2, -3, 5, 4, dtype=kind), given(5, 1, dtype=kind)
    fine, coarse = (np.float32(0.02), kind(zero)), (np.float32(0.05), kind(zero + 9))
    chances = np.float32(1 / 256), kind(np.iinfo(kind).min)
    add("QLinearMul", a, *fine, b, *fine, *coarse, tolerance=1)
    add("QLinearLeakyRelu", a, *fine, *coarse, alpha=0.3, tolerance=1)
    for opset in [12, 13]:
        add("QLinearSoftmax", a, *fine, *chances, axis=2, opset=opset, tolerance=1)
    truths = listed([1, 0, 0, 1], 4, dtype=bool)
    add("QLinearWhere", truths, a, *fine, b, *coarse, *coarse, tolerance=1)
    for flag in [0, 1]:
        window = {"kernel_shape": [2, 3], "pads": [1, 0, 0, 1], "count_include_pad": flag}
        add("QLinearAveragePool", a, *coarse, *fine, **window, channels_last=flag, tolerance=1)
    # In seven bits, since onnxruntime's sums of pairs saturate on some processors.
    taps = weights(2, 4, 2, 2, dtype=np.int8) // 2, np.float32([0.004, 0.002]), np.int8([0, 0])
    add("QLinearConv", a, *fine, *taps, *coarse, np.int32([90, -7]), channels_last=1, tolerance=1)

x, projection = given(-2, -3, 6, dtype=np.uint8), weights(6, 24, dtype=np.int8) // 2
common = x, projection, weights(24), np.float32(0.01)
lengths, visible = listed([3, 2], -2, dtype=np.int32), [1, 1, 0, 1, 0, 1]
add("QAttention", *common, np.float32(0.02), lengths, np.uint8(99), np.int8(2), num_heads=2)
scales, zeros = np.abs(weights(24)) / 50, weights(24, dtype=np.int8) // 16
mask = listed(visible, -2, -3, dtype=np.int32)
add("QAttention", *common, scales, mask, np.uint8(99), zeros, num_heads=4, scale=0.7)
cached = None, np.uint8(99), None, given(2, -2, 2, -5, 4)
add("QAttention", *common, scales, *cached, num_heads=2, unidirectional=1, outputs=[0, 1])

words = listed([1, 0, 4, 2, 2, 3], -2, -3, dtype=np.int32)
mask = listed([1, 1, 0, 1, 0, 0], -2, -3, dtype=np.int32)
tables = [weights(*shape, dtype=np.uint8) for shape in [(5, 8), (4, 8), (2, 8), (8,), (8,)]]
steps, zeros = np.abs(weights(5)) / 50, weights(5, dtype=np.uint8)
add("QEmbedLayerNormalization", words, mask, *tables, mask, *steps, *zeros, outputs=[0, 1])
nodes.check()

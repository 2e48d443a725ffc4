# Quantized operators with dynamic sizes. Weights stay packed, in the file and on the device.
#
# REQUIRES: onnx
# RUN: %python %s

import ml_dtypes
import numpy as np
from onnx_nodes import MICROSOFT, Nodes, given, listed, weights


def scales(*sizes):
    return np.abs(weights(*sizes)) / 50 + np.float32(0.01)


def levels(*sizes):
    """In seven bits, since onnxruntime's sums of pairs saturate on some processors."""
    return weights(*sizes, dtype=np.int8) // 2


nodes = Nodes(23)
add = nodes.add
x, a = given(-3, 6), given(-3, 6, dtype=np.uint8)
unsigned, signed = (scales(), np.uint8(120)), (scales(), np.int8(-3))
add("QuantizeLinear", x, scales(6), levels(6))
add(
    "DequantizeLinear",
    given(3, -7, dtype=np.int8),
    listed(scales(3, 2), 3, -2, dtype=np.float32),
    block_size=4,
)
add("DynamicQuantizeLinear", x, outputs=[0, 1, 2])
add("MatMulInteger", a, levels(6, 3), np.uint8(7), levels(3) // 8)
image = given(1, 2, -5, 3, dtype=np.uint8)
add(
    "ConvInteger",
    image,
    weights(2, 2, 2, 2, dtype=np.uint8),
    np.uint8(9),
    np.uint8(4),
    pads=[1] * 4,
)
output = (np.float32(0.1), np.uint8(100))
add("QLinearMatMul", a, *unsigned, levels(6, 3), *signed, *output, tolerance=1)
add(
    "QLinearConv",
    image,
    *unsigned,
    levels(2, 1, 2, 2),
    scales(2),
    np.int8([0, 0]),
    *output,
    np.int32([50, -900]),
    group=2,
    tolerance=1,
)
add(
    f"{MICROSOFT}.QGemm",
    a,
    *unsigned,
    levels(3, 6),
    *signed,
    np.int32([1, 2, 300]),
    transB=1,
    alpha=0.5,
)
add(
    f"{MICROSOFT}.MatMulIntegerToFloat",
    a,
    levels(6, 3),
    scales(1),
    scales(3),
    np.uint8([3]),
    None,
    weights(3),
)
add(f"{MICROSOFT}.DynamicQuantizeMatMul", x, levels(6, 3), scales(3), None, weights(3))
add(
    f"{MICROSOFT}.QLinearAdd",
    a,
    *unsigned,
    weights(6, dtype=np.uint8),
    *output,
    *output,
    tolerance=1,
)
add(f"{MICROSOFT}.QLinearSigmoid", a, *unsigned, np.float32(1 / 256), np.uint8(0), tolerance=1)
add(
    f"{MICROSOFT}.QLinearGlobalAveragePool",
    image,
    *unsigned,
    *unsigned,
    channels_last=1,
    tolerance=1,
)
add(f"{MICROSOFT}.QLinearConcat", *output, a, *unsigned, a, *output, axis=0, tolerance=1)
rows = listed([2, -1, 0], -3)
add(
    f"{MICROSOFT}.GatherBlockQuantized",
    weights(4, 24, dtype=np.uint8),
    rows,
    scales(4, 3),
    weights(4, 2, dtype=np.uint8),
    block_size=16,
)
add(
    f"{MICROSOFT}.GatherBlockQuantized",
    (levels(4, 32) // 8).astype(ml_dtypes.int4),
    rows,
    scales(4, 2),
    block_size=16,
)
for kind in [0, 1]:
    add(
        f"{MICROSOFT}.MatMulBnb4",
        x,
        weights(12, dtype=np.uint8),
        scales(2),
        K=6,
        N=4,
        block_size=16,
        quant_type=kind,
    )
nodes.check()

# Each product is one dispatch, so nothing is unpacked into memory, and the file holds only the levels.
nodes, width, depth = Nodes(23), 64, 280
x = given(1, depth)
cases = [(4, weights(width, 5, dtype=np.uint8)), (2, None), (8, None)]
for bits, zeros in cases:
    packed = weights(width, 9, 4 * bits, dtype=np.uint8)
    sizes = {"K": depth, "N": width, "bits": bits, "block_size": 32}
    nodes.add(
        f"{MICROSOFT}.MatMulNBits",
        x,
        packed,
        scales(width, 9),
        zeros,
        None,
        weights(width),
        **sizes,
    )
manifest = nodes.check()
[function] = manifest["functions"]
assert [step["step"] for step in function["steps"]].count("dispatch") == len(cases), function
assert manifest["weight_bytes"] < 1.35 * sum(width * 288 * bits / 8 for bits, _ in cases)

nodes = Nodes(29)
formats = {
    "q1_0": (128, 18),
    "q2_0": (64, 18),
    "q4_1": (32, 20),
    "q5_0": (32, 22),
    "q8_0": (32, 34),
    "q8_1": (32, 36),
}
lengths = {
    "q2_k": 84,
    "q3_k": 110,
    "q4_k": 144,
    "q5_k": 176,
    "q6_k": 210,
    "q8_k": 292,
    "iq4_xs": 136,
    "tq2_0": 66,
}
for name, (count, length) in (formats | {name: (256, it) for name, it in lengths.items()}).items():
    blocks = weights(2 * length, dtype=np.uint8)
    # No scale is infinite or NaN.
    blocks[1::2][blocks[1::2] & 0x7C == 0x7C] &= 0xBF
    nodes.add(
        "DequantizePacked",
        listed(blocks, 2 * length, dtype=np.uint8),
        format=f"gguf:{name}",
        shape=[2, count],
        by_reference=True,
        tolerance=0,
    )
nodes.check()

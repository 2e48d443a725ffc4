# Sliding windows and resampling with dynamic sizes.
#
# REQUIRES: onnx
# RUN: %python %s

import numpy as np
from onnx_nodes import MICROSOFT, Nodes, given, listed, weights

nodes = Nodes(21)
add = nodes.add
image, line = given(1, 4, -7, -6), given(-2, 4, -7)
add("Conv", image, weights(6, 2, 3, 2), weights(6), group=2, strides=[2, 1], auto_pad="SAME_LOWER")
add("Conv", line, weights(4, 1, 3), group=4, dilations=[2], pads=[3, 1])
add(
    f"{MICROSOFT}.FusedConv",
    image,
    weights(2, 4, 1, 1),
    activation="Clip",
    activation_params=[0.0, 1.0],
)
add(
    "ConvTranspose",
    line,
    weights(4, 1, 5),
    weights(2),
    group=2,
    strides=[2],
    pads=[2, 1],
    output_padding=[1],
)
add("ConvTranspose", image, weights(4, 1, 2, 3), strides=[3, 2], dilations=[2, 1])
add("ConvTranspose", line, weights(4, 1, 4), strides=[3], auto_pad="SAME_UPPER")
add("Col2Im", given(-2, 8, -6), listed([4, 5], 2), np.array([2, 2]), strides=[1, 2])
offsets, mask = given(1, 16, -6, -5), given(1, 8, -6, -5)
add("DeformConv", image, weights(2, 2, 2, 2), offsets, weights(2), mask, group=2, offset_group=2)

window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 0, 1], "ceil_mode": 1}
add("MaxPool", image, outputs=[0, 1], storage_order=1, **window)
add("AveragePool", image, **window)
add("AveragePool", image, count_include_pad=1, **window)
add("LpPool", line, kernel_shape=[2], dilations=[3], p=3)
add("GlobalAveragePool", image)
add("MaxUnpool", given(1, 1, -3), listed([1, 2, 5], 1, 1, -3), kernel_shape=[2], strides=[2])
regions = listed([0.5, 1, 4, 5.5, -2, 0, 9, 3], -2, 4, dtype=np.float32)
add("RoiAlign", image, regions, listed([0, 0], -2), output_height=2, output_width=3)
add("MaxRoiPool", image, listed([0, 1, 1, 4, 9], 1, 5, dtype=np.float32), pooled_shape=[2, 3])

for mode, padding in [("linear", "zeros"), ("cubic", "reflection"), ("nearest", "border")]:
    add("GridSample", image, given(1, -3, -5, 2), mode=mode, padding_mode=padding)
add("AffineGrid", given(-2, 2, 3), listed([2, 1, 3, 4], 4))
add("Resize", image, None, np.float32([1, 1, 3, 0.6]))
add("Resize", image, None, np.float32([1, 1, 2.5, 2]), mode="linear")
add("Resize", image, None, None, listed([3, 4], 2), axes=[2, 3], mode="cubic", antialias=1)
corners = {"coordinate_transformation_mode": "align_corners"}
add("Resize", image, None, listed([1.3], 1, dtype=np.float32), axes=[3], mode="linear", **corners)
nodes.check()

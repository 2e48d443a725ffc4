"""Small ONNX models, from which the fuzzer and the test of damaged files start."""

from collections.abc import Iterator

import numpy as np
import onnx

HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1, "com.microsoft": 1]> model'
GRAPHS = [
    """(float[n, 6] x) => (float[?, 2, 3] y) <int64[1] first = {0}, int64[2] rest = {-1, 3}> {
        sizes = Shape(x)
        rows = Gather(sizes, first)
        shape = Concat<axis = 0>(rows, rest)
        heads = Reshape(x, shape)
        y = local.Leak<alpha = 0.5>(heads)
    }
    <domain: "local", opset_import: ["": 21]>
    Leak <alpha> (x) => (y) { y = LeakyRelu<alpha: float = @alpha>(x) }""",
    """(float[n] x, int64 most, bool c) => (float[?] y, float[?, n] rows) {
        y, rows = Loop(most, c, x) <body = b (int64 i, bool c, float[?] a) => (bool d, float[?] b, float[n] row) {
            d = Identity(c)
            row = Neg(x)
            b = If(c) <then_branch = t () => (float[?] r) { r = Concat<axis = 0>(a, x) },
                       else_branch = e () => (float[?] r) { r = Abs(a) }>
        }>
    }""",
    """(float[2] h, float[3, 2] x) => (float[2] last, float[2, 3] y) {
        last, rows = Scan(h, x) <num_scan_inputs = 1, scan_input_directions = [1],
            body = b (float[2] s, float[2] p) => (float[2] t, float[2] u) { t = Add(s, p) u = Neg(t) }>
        parts = SplitToSequence<keepdims = 0>(rows)
        y = ConcatFromSequence<axis = 1, new_axis = 1>(parts)
    }""",
    """(float[1, 2, 4, 4] x) => (float[1, 2] y) <float[2, 2, 1, 1] w = {1, 2, 3, 4}> {
        a = Conv<pads = [1, 0, 0, 1], strides = [1, 2]>(x, w)
        b = GlobalAveragePool(a)
        c = Flatten(b)
        d = Gemm<transB = 1>(c, square)
        y = Softmax<axis = -1>(d)
    }""",
]


def models() -> Iterator[bytes]:
    for graph in GRAPHS:
        model = onnx.parser.parse_model(f"{HEADER} {graph}")
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.eye(2, dtype="f"), "square"))
        yield model.SerializeToString()

# TOSA's operators give NumPy's values. The cases of a group are results of one function.
# REQUIRES: numpy
# RUN: %python %s

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tensor_runs import Sum, exact, floats, integers, run, summed, tensor, value_of


class Graph:
    """A function under construction. A value is its name and its type."""

    def __init__(self, dynamic_batch=False):
        self.lines, self.inputs, self.parameters, self.results, self.expected = [], [], [], [], []
        self.dynamic_batch = dynamic_batch

    def type_of(self, array):
        array = value_of(array)
        text = tensor(array.astype(np.float32) if array.dtype == np.float64 else array)
        return "tensor<?x" + text.partition("x")[2] if self.dynamic_batch else text

    def input(self, array):
        self.inputs.append(array)
        self.parameters.append((f"%in{len(self.inputs)}", self.type_of(array)))
        return self.parameters[-1]

    def emit(self, name, operands, attributes, *types):
        values = [(f"%v{len(self.lines)}_{index}", ty) for index, ty in enumerate(types)]
        self.lines.append(
            f'{join(values, 0)} = "tosa.{name}"({join(operands, 0)}) {{{attributes}}}'
            f" : ({join(operands, 1)}) -> ({join(values, 1)})"
        )
        return values

    def constant(self, values, dtype=None):
        array = np.asarray(values, dtype)
        data = f'values = dense<"0x{array.tobytes().hex()}"> : {tensor(array)}'
        return self.emit("const", [], data, tensor(array))[0]

    def shape(self, *sizes):
        data = f"values = dense<{list(sizes)}> : tensor<{len(sizes)}xindex>"
        return self.emit("const_shape", [], data, f"!tosa.shape<{len(sizes)}>")[0]

    def expect(self, name, operands, *expected, attributes=""):
        self.results += self.emit(name, operands, attributes, *map(self.type_of, expected))
        self.expected += expected
        return self.results[-1]

    def check(self):
        parameters = ", ".join(f"{name}: {ty}" for name, ty in self.parameters)
        types = join(self.results, 1)
        lines = [f"func.func @f({parameters}) -> ({types}) {{", *self.lines]
        source = "\n".join([*lines, f"return {join(self.results, 0)} : {types}", "}"])
        run(source, self.inputs, self.expected)


def join(values, part):
    return ", ".join(value[part] for value in values)


def array_attributes(**arrays):
    return ", ".join(f"{k} = array<i64: {', '.join(map(str, v))}>" for k, v in arrays.items())


def elementwise():
    g = Graph()
    a, b, i, j = floats(3, 5), floats(1, 5) + 2, integers(3, 5), integers(3, 1, limit=4) + 5
    x, y, m, n = map(g.input, [a, b, i, j])
    a, b, no_shift = exact(a), exact(b), g.constant([0], np.int8)
    for name, wanted in dict(add=a + b, sub=a - b, maximum=np.maximum(a, b), greater=a > b).items():
        g.expect(name, [x, y], wanted)
    g.expect("mul", [x, y, no_shift], a * b)
    g.expect("pow", [y, x], b**a)
    unary = dict(abs=abs(a), ceil=np.ceil(a), floor=np.floor(a), exp=np.exp(a), sin=np.sin(a))
    unary |= dict(tanh=np.tanh(a), sigmoid=1 / (1 + np.exp(-a)), erf=np.vectorize(math.erf)(a))
    for name, wanted in unary.items():
        g.expect(name, [x], wanted)
    for name, wanted in dict(log=np.log(b), rsqrt=b**-0.5, reciprocal=1 / b).items():
        g.expect(name, [y], wanted)
    bounds = "min_val = -0.5 : f32, max_val = 0.25 : f32"
    g.expect("clamp", [x], a.clip(-0.5, 0.25), attributes=bounds)
    g.expect("select", [g.expect("greater_equal", [m, n], i >= j), x, y], np.where(i >= j, a, b))

    binary = dict(intdiv=np.trunc(i / j).astype(np.int32), bitwise_xor=i ^ j)
    binary |= dict(logical_left_shift=i << j)
    for name, wanted in binary.items():
        g.expect(name, [m, n], wanted)
    g.expect("arithmetic_right_shift", [m, n], (i + (1 << j - 1)) >> j, attributes="round = true")
    g.expect("mul", [m, n, g.constant([2], np.int8)], (i * j + 2) >> 2)
    g.expect("clz", [n], (31 - np.log2(j).astype(np.int32)))
    large = np.float32([0.5, 1.5, -2.5, 126.6, 300, -1e9])
    g.expect("cast", [g.input(large)], np.rint(large).clip(-128, 127).astype(np.int8))
    g.check()


def layout_and_reductions():
    g = Graph()
    a, rows, update = floats(2, 5, 3), np.int32([[4, 0], [1, 3]]), floats(2, 2, 3)
    x, indices = g.input(a), g.input(rows)
    g.expect("reshape", [x, g.shape(5, 6)], a.reshape(5, 6))
    g.expect("transpose", [x], a.transpose(2, 0, 1), attributes="perms = array<i32: 2, 0, 1>")
    g.expect("reverse", [x], a[:, ::-1], attributes="axis = 1 : i32")
    g.expect("slice", [x, g.shape(1, 1, 0), g.shape(1, 3, 2)], a[1:, 1:4, :2])
    g.expect("tile", [x, g.shape(1, 2, 3)], np.tile(a, (1, 2, 3)))
    g.expect("concat", [x, x], np.concatenate([a, a], 2), attributes="axis = 2 : i32")
    padded = np.pad(a, [(0, 0), (1, 2), (3, 0)], constant_values=7)
    g.expect("pad", [x, g.shape(0, 0, 1, 2, 3, 0), g.constant([7], np.float32)], padded)
    g.expect("gather", [x, indices], np.take_along_axis(a, rows[..., None], 1))
    scattered = a.copy()
    np.put_along_axis(scattered, rows[..., None], update, 1)
    g.expect("scatter", [x, indices, g.input(update)], scattered)
    for name, function in dict(sum=np.sum, product=np.prod, max=np.max, min=np.min).items():
        wanted = function(exact(a), 1, keepdims=True)
        wanted = Sum(wanted, abs(a).sum(1, keepdims=True)) if name == "sum" else wanted
        g.expect(f"reduce_{name}", [x], wanted, attributes="axis = 1 : i32")
    g.expect("argmax", [x], a.argmax(1).astype(np.int32), attributes="axis = 1 : i32")
    spectrum = np.fft.rfft2(exact(signal := floats(1, 4, 8)))
    # Each sine and cosine is off by a share of its angle.
    parts = [Sum(part, 8 * abs(signal).sum()) for part in [spectrum.real, spectrum.imag]]
    g.expect("rfft2d", [g.input(signal)], *parts)
    g.check()


def windows(image, size, stride, pad, value=0):
    """Indexed by batch, row, column, channel, and the place in the window."""
    padded = np.pad(image, [(0, 0), (pad, pad), (pad, pad), (0, 0)], constant_values=value)
    return sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]


def transposed_convolution(image, w, bias):
    result = np.zeros((2, 15, 15, 8)) + bias
    for i, j in np.ndindex(3, 3):
        result[:, i : i + 13 : 2, j : j + 13 : 2] += image @ w[:, i, j].T
    return result


def networks(dynamic_batch):
    g = Graph(dynamic_batch)
    image, w, depthwise, bias = (
        floats(2, 7, 7, 4),
        floats(8, 3, 3, 4),
        floats(3, 3, 4, 2),
        floats(8),
    )
    x, zero, seen = g.input(image), g.constant([0], np.float32), windows(exact(image), 3, 2, 1)
    window = array_attributes(stride=[2, 2], pad=[1] * 4)
    convolution = f"{window}, {array_attributes(dilation=[1, 1])}, acc_type = f32"
    rest = [g.constant(bias), zero, zero]
    wanted = summed(lambda x, w, b: np.einsum("nhwcij,oijc->nhwo", x, w) + b, seen, w, bias)
    g.expect("conv2d", [x, g.constant(w), *rest], wanted, attributes=convolution)
    wanted = summed(
        lambda x, w, b: np.einsum("nhwcij,ijcm->nhwcm", x, w).reshape(2, 4, 4, 8) + b,
        seen,
        depthwise,
        bias,
    )
    g.expect("depthwise_conv2d", [x, g.constant(depthwise), *rest], wanted, attributes=convolution)

    pooling = f"{window}, {array_attributes(kernel=[3, 3])}"
    g.expect("max_pool2d", [x], windows(image, 3, 2, 1, -np.inf).max((4, 5)), attributes=pooling)
    mean = summed(lambda x: np.nanmean(windows(x, 3, 2, 1, np.nan), (4, 5)), image)
    g.expect("avg_pool2d", [x, zero, zero], mean, attributes=f"{pooling}, acc_type = f32")
    a, b = floats(2, 5, 9), floats(2, 9, 6)
    g.expect("matmul", [g.input(a), g.input(b), zero, zero], summed(np.matmul, a, b))
    if not dynamic_batch:
        wanted = summed(transposed_convolution, image, w, bias)
        attributes = f"{array_attributes(stride=[2, 2], out_pad=[0] * 4)}, acc_type = f32"
        g.expect("transpose_conv2d", [x, g.constant(w), *rest], wanted, attributes=attributes)
        wanted = np.zeros((2, 13, 7, 4))
        wanted[:, ::2], wanted[:, 1::2] = image, (exact(image[:, 1:]) + image[:, :-1]) / 2
        geometry = [g.shape(2, 1, 1, 1), g.shape(0, 0), g.shape(0, 0)]
        g.expect("resize", [x, *geometry], wanted, attributes="mode = #tosa.resize_mode<BILINEAR>")
    g.check()


def quantized():
    g = Graph()
    image, w = integers(1, 5, 5, 4, dtype=np.int8), integers(4, 3, 3, 4, dtype=np.int8)
    bias, x = integers(4), g.input(image)
    sums = np.einsum("nhwcij,oijc->nhwo", windows(image.astype(np.int32) + 3, 3, 1, 1), w) + bias
    operands = [x, g.constant(w), g.constant(bias), *(g.constant([z], np.int8) for z in [-3, 0])]
    attributes = array_attributes(stride=[1, 1], pad=[1] * 4, dilation=[1, 1]) + ", acc_type = i32"
    wide = g.expect("conv2d", operands, sums, attributes=attributes)

    scales, shifts = (
        np.int32([1 << 30, 1518500250, 2000000000, 1234567890]),
        np.int8([37, 38, 39, 40]),
    )
    scaled = (sums.astype(np.int64) * scales + (1 << shifts.astype(np.int64) - 1)) >> shifts
    operands = [wide, g.constant(scales), g.constant(shifts)]
    operands += [g.constant([0], np.int32), g.constant([5], np.int8)]
    attributes = "scale32 = true, per_channel = true, input_unsigned = false, "
    attributes += "output_unsigned = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>"
    g.expect(
        "rescale", operands, (scaled + 5).clip(-128, 127).astype(np.int8), attributes=attributes
    )
    table = integers(256, dtype=np.int8)
    g.expect("table", [x, g.constant(table)], table[image.astype(np.int32) + 128])
    g.check()


elementwise()
layout_and_reductions()
networks(dynamic_batch=False)
networks(dynamic_batch=True)
quantized()

# Every TOSA operator gives what its specification says for edge values. The first type of each op
# is tried in every form, and the others take turns; `sweep.py --all` tries every pair.
# REQUIRES: numpy
# RUN: %python %s

import operator
import sys
from functools import partial
from itertools import cycle, product
from pathlib import Path

import numpy as np
from numpy import float16, float32, int8, int16, int32, int64, uint8, uint16, uint32

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
import specification as spec
from cases import FORMS, Cases, Parameter, Shape, arrays, element, parameter
from specification import exactly, narrow, wide

RNG = np.random.default_rng(0)
FLOATS, INTEGERS = [float32, float16], [int32, int8, uint8, int16, uint32]
NAN_MODES = {"": False, "nan_mode = #tosa.nan_mode<IGNORE>": True}
TURNS = cycle(FORMS)


def forms(is_first):
    return FORMS if is_first or "--all" in sys.argv else [next(TURNS)]


def each(variants):
    """Each variant, with the forms in which to try it."""
    return [(variant, forms(number == 0)) for number, variant in enumerate(variants)]


def edges(dtype):
    if dtype is bool:
        return np.array([True, False])
    if dtype in FLOATS:
        most = np.finfo(dtype).max
        numbers = [
            np.nan,
            np.inf,
            -np.inf,
            0.0,
            -0.0,
            1,
            -1,
            0.5,
            -1.5,
            2.5,
            127.5,
            -300,
            most,
            -most,
        ]
        return np.array(numbers, dtype)
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    numbers = [least, most, 0, 1, -1, least + 1, most - 1, most // 2, most // 2 + 1, 7, -100]
    return narrow(np.array(numbers, object), dtype)


def pairs(dtype):
    return edges(dtype)[:, None], edges(dtype)[None, :]


def mixed(dtype, *shape):
    return RNG.choice(edges(dtype), shape)


def summable(dtype, *shape):
    """Any integers, or floats whose sums and products are exact in any order, and one infinity."""
    if dtype not in FLOATS:
        return mixed(dtype, *shape)
    numbers = RNG.choice([-2, -1, 0.5, 1, 2], shape).astype(dtype)
    numbers.flat[RNG.integers(numbers.size)] = np.inf
    return numbers


def zero_point(dtype, number):
    return parameter(number if dtype is int8 else 0, dtype)


def unary(cases):
    functions = dict(exp=np.exp, log=np.log, tanh=np.tanh, reciprocal=np.reciprocal)
    functions |= dict(rsqrt=lambda x: 1 / np.sqrt(x), sigmoid=lambda x: 1 / (1 + np.exp(-x)))
    for dtype, how in each(FLOATS):
        x = edges(dtype)
        for name, function in functions.items():
            cases.add(name, [x], exactly(function), forms=how, ulps=4)
        cases.add("erf", [x], spec.erf, forms=how, ulps=4)
        for name in ["sin", "cos"]:
            cases.add(name, [x[:-2]], exactly(getattr(np, name)), forms=how, ulps=4, margin=1e-6)
        for name in ["ceil", "floor"]:
            cases.add(name, [x], getattr(np, name), forms=how)
    for dtype, how in each(FLOATS) + each(INTEGERS):
        x = edges(dtype)
        cases.add("abs", [x], exactly(abs), forms=how)
        points = [zero_point(dtype, -128), zero_point(dtype, 5)]
        cases.add("negate", [x, *points], spec.negate, forms=how)
        low, high = (0.0, 6.0) if dtype in FLOATS else (128, 188) if dtype is uint8 else (3, 100)
        for mode, ignore in [*NAN_MODES.items()][: 1 + (dtype in FLOATS)]:
            bounds = f"min_val = {low} : {element(dtype)}, max_val = {high} : {element(dtype)}"
            reference = partial(spec.clamp, low=low, high=high, ignore=ignore)
            cases.add("clamp", [x], reference, ", ".join(filter(None, [bounds, mode])), how)
    for dtype, how in each(INTEGERS):
        cases.add("bitwise_not", [edges(dtype)], np.invert, forms=how)
    cases.add("clz", [edges(int32)], spec.clz)
    cases.add("logical_not", [edges(bool)], np.logical_not)


def binary(cases):
    no_shift = parameter(0, int8)
    for dtype, how in each(FLOATS) + each(INTEGERS):
        x = pairs(dtype)
        for name, function in dict(add=operator.add, sub=operator.sub).items():
            cases.add(name, x, exactly(function), forms=how)
        for name in ["equal", "greater", "greater_equal"]:
            cases.add(name, x, getattr(np, name), forms=how)
        for name, (mode, ignore) in product(["maximum", "minimum"], NAN_MODES.items()):
            if dtype in FLOATS or not ignore:
                cases.add(name, x, partial(getattr(spec, name), ignore=ignore), mode, how)
        result = dtype if dtype in [*FLOATS, uint32] else int32
        reference = lambda a, b, _, to=result: narrow(wide(a) * wide(b), to)  # noqa: E731
        cases.add("mul", [*x, no_shift], reference, forms=how)
        cases.add("select", [mixed(bool, x[0].size, x[0].size), *x], np.where, forms=how)
    for dtype, how in each(FLOATS):
        powers = np.array([[0, 1, 2, -1, 0.5, 3]], dtype)
        cases.add("pow", [pairs(dtype)[0], powers], exactly(np.power), forms=how, ulps=16)
    # A constant that seems to change nothing, or to decide the result, on either side.
    for number, side in product([0.0, -0.0, 1.0], [1, -1]):
        x = [edges(float32), Parameter(np.full_like(edges(float32), number))][::side]
        cases.add("add", x, np.add, forms=["static"])
        cases.add("sub", x, np.subtract, forms=["static"])
        cases.add("mul", [*x, no_shift], lambda a, b, _: a * b, forms=["static"])
    for name in ["equal", "greater_equal"]:
        cases.add(name, [edges(float32)] * 2, getattr(np, name), forms=["static"])


def integers(cases):
    for dtype, how in each(INTEGERS):
        for name in ["bitwise_and", "bitwise_or", "bitwise_xor"]:
            cases.add(name, pairs(dtype), getattr(np, name), forms=how)
        x = [pairs(dtype)[0], np.array([[0, 1, 3, 8 * dtype().itemsize - 1]], dtype)]
        cases.add("logical_left_shift", x, exactly(operator.lshift), forms=how)
        cases.add("logical_right_shift", x, spec.logical_right_shift, forms=how)
        for rounds, shift in dict(false=operator.rshift, true=spec.rounded_shift).items():
            cases.add("arithmetic_right_shift", x, exactly(shift), f"round = {rounds}", how)
    for name in ["logical_and", "logical_or", "logical_xor"]:
        cases.add(name, pairs(bool), getattr(np, name))
    cases.add("intdiv", [pairs(int32)[0], int32([[1, 2, -2, 7, -(2**31)]])], spec.intdiv)
    for shift, how in each([32, 63, 33]):
        shifted = exactly(lambda a, b, shift: spec.rounded_shift(a * b, shift))
        cases.add("mul", [*pairs(int32), parameter(shift, int8)], shifted, forms=how)
    for dtype, how in each([int8, uint8]):
        cases.add("table", [edges(dtype), summable(dtype, 256)], spec.table, forms=how)
    cases.add("table", [edges(int16), RNG.integers(-9000, 9000, 513, int16)], spec.table)


def conversions(cases):
    types = [bool, float32, int32, uint8, int8, float16, uint16, int64]
    for (source, target), how in each([(a, b) for a, b in product(types, types) if a is not b]):
        cases.add("cast", [edges(source)], partial(spec.cast, dtype=target), forms=how)
    cases.add("cast", [float32([0.5, 0.5])], partial(spec.cast, dtype=bool), forms=["dense"])
    kinds = [(int32, int8, int32), (int8, int8, int32), (uint8, int8, int32), (int8, uint8, int16)]
    kinds += [(int16, int32, int16), (uint16, int16, int32), (int16, uint16, int32)]
    for ((source, target, scale), twice, channels), how in each([*product(kinds, [1, 0], [3, 1])]):
        if twice and scale is int16:
            continue
        top = np.iinfo(scale).max
        shifts = [32, 38, 62] if scale is int32 else [15, 2, 20]
        operands = [np.repeat(edges(source)[:, None], 3, 1)]
        operands += [parameter([top, top // 2 + 1, 12345][:channels], scale)]
        operands += [parameter(shifts[:channels], int8)]
        for dtype in [source, target]:
            operands.append(parameter({int8: -7, uint8: 200, uint16: 32768}.get(dtype, 0), dtype))
        flags = dict(scale32=scale is int32, per_channel=channels > 1)
        flags |= dict(input_unsigned=source(0).dtype.kind == "u")
        flags |= dict(output_unsigned=target(0).dtype.kind == "u")
        attributes = "".join(f"{name} = {str(flag).lower()}, " for name, flag in flags.items())
        attributes += (
            f"rounding_mode = #tosa.rounding_mode<{'DOUBLE' if twice else 'SINGLE'}_ROUND>"
        )
        reference = partial(spec.rescale, dtype=target, twice=bool(twice))
        cases.add("rescale", operands, reference, attributes, how)


def reductions(cases):
    for dtype, how in each(FLOATS) + each([int32, uint8, int8]):
        # Each pair of edge values, twice over, along the middle axis.
        x = np.stack([*np.broadcast_arrays(*pairs(dtype))] * 2, 1)
        for mode, ignore in [*NAN_MODES.items()][: 1 + (dtype in FLOATS)]:
            attributes = ", ".join(filter(None, ["axis = 1 : i32", mode]))
            for name, function in dict(max=spec.maximum, min=spec.minimum).items():
                reference = partial(spec.reduce, axis=1, combine=partial(function, ignore=ignore))
                cases.add(f"reduce_{name}", [x], reference, attributes, how, ulps=0.01)
            # Threads share a row only if it is long.
            rows = np.tile(x, (1, 1 + 4 * (dtype != float16), 1))
            reference = partial(spec.argmax, axis=1, ignore=ignore)
            cases.add("argmax", [rows], reference, attributes, how)
        for name, function in dict(sum=operator.add, product=operator.mul).items():
            reference = exactly(partial(spec.reduce, axis=1, combine=function))
            cases.add(f"reduce_{name}", [summable(dtype, 3, 7)], reference, "axis = 1 : i32", how)
    for name, function in dict(all=np.all, any=np.any).items():
        reference = partial(function, axis=0, keepdims=True)
        cases.add(f"reduce_{name}", [mixed(bool, 2, 9)], reference, "axis = 0 : i32")
    parts = [RNG.uniform(-1, 1, (2, 4, 8)).astype(float32) for _ in range(2)]
    split = lambda z: (z.real.astype(float32), z.imag.astype(float32))  # noqa: E731
    cases.add("rfft2d", parts[:1], lambda x: split(np.fft.rfft2(wide(x))), margin=2e-5)
    transforms = dict(false=np.fft.fft2, true=partial(np.fft.ifft2, norm="forward"))
    for (inverse, function), how in each(transforms.items()):
        reference = lambda a, b, f=function: split(f(wide(a) + 1j * wide(b)))  # noqa: E731
        cases.add("fft2d", parts, reference, f"inverse = {inverse}", how, margin=2e-5)


def layouts(cases):
    for dtype, how in each([float32, uint8, bool]):
        x, add = mixed(dtype, 2, 5, 3), partial(cases.add, forms=how)
        add("identity", [x], lambda x: x)
        add("reshape", [x, Shape([3, -1])], lambda x: x.reshape(3, -1))
        add("transpose", [x], lambda x: x.transpose(2, 0, 1), "perms = array<i32: 2, 0, 1>")
        add("reverse", [x], lambda x: x[:, ::-1], "axis = 1 : i32")
        add("slice", [x, Shape([1, 1, 0]), Shape([1, 3, 2])], lambda x: x[1:, 1:4, :2])
        add("tile", [x, Shape([1, 2, 3])], lambda x: np.tile(x, (1, 2, 3)))
        add(
            "concat",
            [x, mixed(dtype, 2, 1, 3)],
            lambda *xs: np.concatenate(xs, 1),
            "axis = 1 : i32",
        )
        operands = [x, Shape([0, 0, 1, 2, 3, 0]), Parameter(edges(dtype)[1:2])]
        add("pad", operands, lambda x, c: np.pad(x, [(0, 0), (1, 2), (3, 0)], constant_values=c[0]))
        rows = int32([[4, 0], [1, 3]])
        add("gather", [x, rows], lambda x, rows: np.take_along_axis(x, rows[..., None], 1))
        add("scatter", [x, Parameter(rows), mixed(dtype, 2, 2, 3)], spec.scatter)
    geometries = [([4, 2, 4, 2], [-1, -1], [1, 1]), ([3, 2, 1, 2], [0, 1], [0, -1])]
    geometries += [([6, 2, 5, 1], [-2, -5], [2, 4])]
    for bilinear in [True, False]:
        mode = f"mode = #tosa.resize_mode<{'BILINEAR' if bilinear else 'NEAREST_NEIGHBOR'}>"
        for (geometry, dtype), how in each([*product(geometries, [int8, float32, uint8])]):
            named = dict(zip(["scale", "offset", "border"], geometry, strict=True))
            reference = partial(spec.resize, **named, bilinear=bilinear)
            x = summable(dtype, 2, 3, 5, 2)
            cases.add("resize", [x, *map(Shape, geometry)], reference, mode, how, margin=1e-6)


def windows(cases):
    types = [float32, int8, float16, uint8]
    pools = [dict(kernel=[3, 2], stride=[2, 1], pad=[1, 1, 0, 1])]
    pools += [dict(kernel=[1, 2], stride=[1, 2], pad=[0] * 4)]
    for (window, dtype), how in each([*product(pools, types)]):
        for mode, ignore in [*NAN_MODES.items()][: 1 + (dtype in FLOATS)]:
            x = mixed(dtype, 2, 5, 4, 3)
            x[0, :2, :2] = edges(dtype)[[0, 2, 0]]
            attributes = ", ".join(filter(None, [arrays(**window), mode]))
            reference = partial(spec.max_pool, ignore=ignore, **window)
            cases.add("max_pool2d", [x], reference, attributes, how, ulps=0.01)
        operands = [summable(dtype, 2, 5, 4, 3), zero_point(dtype, -100), zero_point(dtype, 9)]
        attributes = f"{arrays(**window)}, acc_type = {'f32' if dtype in FLOATS else 'i32'}"
        cases.add("avg_pool2d", operands, partial(spec.avg_pool, **window), attributes, how, ulps=2)

    plain = dict(stride=[1, 1], pad=[0, 0, 1, 0], dilation=[1, 1])
    spread = dict(stride=[2, 1], pad=[1, 1, 0, 2], dilation=[1, 2])
    solid = dict(stride=[1, 2, 1], pad=[1, 0, 0, 1, 0, 0], dilation=[2, 1, 1])
    depthwise, image = partial(spec.convolve, depthwise=True), (2, 5, 4, 4)
    convolutions = [
        ("conv2d", spec.convolve, image, (5, 3, 2, 4), 5, spread),
        ("conv2d", spec.convolve, image, (5, 1, 1, 4), 1, plain),
        ("conv3d", spec.convolve, (1, 3, 3, 2, 2), (3, 2, 2, 1, 2), 3, solid),
        ("depthwise_conv2d", depthwise, image, (3, 2, 4, 2), 8, spread),
        ("depthwise_conv2d", depthwise, image, (1, 1, 4, 1), 4, plain),
    ]
    for stride, out_pad in [([2, 3], [-1, 2, 1, -1]), ([1, 1], [0] * 4)]:
        window = dict(stride=stride, out_pad=out_pad)
        convolutions.append(
            ("transpose_conv2d", spec.transpose_conv, image, (3, 3, 2, 4), 3, window)
        )
    seen = set()
    for (name, function, sizes, kernel, biases, window), dtype in product(convolutions, types):
        result = dtype if dtype in FLOATS else int32
        weights = np.nan_to_num(summable(dtype, *kernel), posinf=1)
        operands = [summable(dtype, *sizes), weights, np.arange(1, biases + 1).astype(result)]
        operands += [zero_point(dtype, -128), zero_point(dtype, 3)]
        attributes = f"{arrays(**window)}, acc_type = {element(result)}"
        cases.add(name, operands, partial(function, **window), attributes, forms(name not in seen))
        seen.add(name)
    for dtype, how in each(types):
        result = float32 if dtype in FLOATS else int32
        operands = [summable(dtype, 2, 5, 9), summable(dtype, 2, 9, 6)]
        operands += [zero_point(dtype, -128), zero_point(dtype, 127)]
        reference = lambda a, b, c, d, to=result: narrow(  # noqa: E731
            (wide(a) - wide(c)) @ (wide(b) - wide(d)), to
        )
        cases.add("matmul", operands, reference, forms=how)


GROUPS = [unary, binary, integers, conversions, reductions, layouts, windows]
for group in [group for group in GROUPS if group.__name__ in sys.argv] or GROUPS:
    cases = Cases()
    group(cases)
    cases.check()

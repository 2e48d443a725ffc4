# Every value reaches a function unchanged or is refused, from any type, layout and library.
# RUN: %python %s
import array
import math
from fractions import Fraction
from unittest import TestCase

import ml_dtypes
import numpy as np

import mtlc

raises = TestCase().assertRaisesRegex
TYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "ui8": np.uint8,
    "i16": np.int16,
    "i32": np.int32,
    "ui32": np.uint32,
    "i64": np.int64,
    "ui64": np.uint64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
}
SHAPES = {name: f"tensor<?x{name}>" for name in [*TYPES, "i4", "ui4", "index"]}
SHAPES |= {"cube": "tensor<?x?x?xf32>", "point": "tensor<f32>"}
same = mtlc.compile(
    *(f"func.func @{name}(%x: {ty}) -> {ty} {{ return %x : {ty} }}" for name, ty in SHAPES.items()),
    "func.func @scalar_f32(%x: f32, %unused: tensor<0xf32>) -> f32 { return %x : f32 }",
    "func.func @scalar_i8(%x: i8, %unused: tensor<0xf32>) -> i8 { return %x : i8 }",
)


def single(value):
    return same.scalar_f32(value, np.zeros(0, np.float32))


def byte(value):
    return same.scalar_i8(value, np.zeros(0, np.float32))


# Python's own numbers compare exactly, so they say which conversions keep the value.
EDGES = [
    2**bits + step for bits in [0, 7, 8, 11, 15, 24, 31, 32, 53, 63, 64] for step in [-1, 0, 1]
]
NUMBERS = [*EDGES, *(-edge for edge in EDGES), 0.5, 0.1, 1e-40, 448.0, 1e30, math.inf, math.nan]


def holds(dtype, number):
    """Whether `dtype` has a value that equals `number`."""
    if dtype is np.bool_:
        return number in (0, 1)
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return math.isfinite(number) and number % 1 == 0 and limits.min <= number <= limits.max
    if not math.isfinite(number):
        return math.isnan(number) or dtype is not ml_dtypes.float8_e4m3fn
    limits = ml_dtypes.finfo(dtype)
    steps = Fraction(abs(number)) / Fraction(float(limits.smallest_subnormal))
    digits = len(bin(steps.numerator)[2:].strip("0"))
    is_inside = abs(number) <= float(limits.max)
    return steps.denominator == 1 and digits <= limits.nmant + 1 and is_inside


for source in [*TYPES.values(), np.float64]:
    for number in (number for number in NUMBERS if holds(source, number)):
        given = np.array([number if np.dtype(source).kind in "iu" else float(number)], source)
        for name, target in TYPES.items():
            if holds(target, number):
                result = same[name](given)
                assert result.dtype == target
                [found] = result.tolist()
                assert found == number or math.isnan(found) and math.isnan(number)
            else:
                with raises(mtlc.ArgumentError, f"input `x` of `{name}`: .* would change"):
                    same[name](given)

# Narrow integers keep their signs, and an index has 32 bits.
assert same.i4(np.int8([-8, -1, 7])).tolist() == [-8, -1, 7]
assert same.i4(np.array([-8, 7], ml_dtypes.int4)).tolist() == [-8, 7]
assert same.ui4([0, 15]).tolist() == [0, 15]
assert same.index([-(2**31), 5]).tolist() == [-(2**31), 5]
for name, number in [("i4", np.int8(8)), ("ui4", np.uint8(16)), ("index", 2**31)]:
    with raises(mtlc.ArgumentError, "would change"):
        same[name](np.array([number]))

# Python's floats have no width. They are rounded as literals are, but not to infinity or zero.
assert single(0.1) == np.float32(0.1) and same.f16([0.1])[0] == np.float16(0.1)
assert single(3) == 3 and single(True) == 1 and byte(-128) == -128
assert byte(2.0) == 2 and byte(np.int64(7)) == 7 and single(math.inf) == math.inf
assert np.signbit(single(-0.0)) and same.point(np.float32(2)).shape == ()
assert same.i64([2**53 + 1, 1.0]).tolist() == [2**53 + 1, 1]
assert same.i64([2**62 + 1, np.uint64(1)]).tolist() == [2**62 + 1, 1]
assert same.i64([np.int64(2**53 + 1), 1.0]).tolist() == [2**53 + 1, 1]
assert same.ui64([2**63 + 1, 2]).tolist() == [2**63 + 1, 2]
for function, value in [
    (single, 1e39),
    (single, 1e-50),
    (single, 2**24 + 1),
    (single, np.float64(0.1)),
    (same.f32, [np.float64(0.1)]),
    (byte, 128),
    (byte, -129),
    (byte, np.uint8(128)),
    (same.i8, same.ui8([200], on_device=True)),
    (same.i4, same.i8([1], on_device=True)),
    (same.f8E5M2, same.f8E4M3FN([1], on_device=True)),
    (byte, 1.5),
    (same.f32, [0.1, 2**24 + 1]),
    (same.i64, [2**63, 2]),
    (same.i64, [math.inf]),
    (same.i64, [2**70]),
    (same.f32, np.complex64([1j])),
    (same.f32, np.ma.array([1, 2], mask=[0, 1], dtype=np.float32)),
    (same.f32, ["1"]),
    (same.f32, [[1], [1, 2]]),
    (same.f32, None),
    (same.f32, b"\0\0\0\0"),
    (same.f32, np.zeros((2, 2), np.float32)),
]:
    with raises(mtlc.ArgumentError, "input `x` of"):
        function(value)

cube = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
misaligned = np.frombuffer(b"\0" + cube.tobytes(), np.float32, offset=1).reshape(cube.shape)
for view in [
    cube.T,
    cube[::-1, ::2, 1:],
    cube[:, :0],
    cube.astype(">f4"),
    np.broadcast_to(cube[0, 0], (2, 3, 5)),
    misaligned,
    memoryview(cube),
]:
    assert same.cube(view).tolist() == np.asarray(view).tolist()
assert same.i16(array.array("h", [1, -2])).tolist() == [1, -2]
assert same.i32(range(3)).tolist() == [0, 1, 2] and same.i32([]).shape == (0,)

# A result is the caller's own.
first, second = same.cube(cube), same.cube(cube)
first += 1
assert (second == cube).all() and (first == cube + 1).all() and first.flags.aligned


class Foreign:
    """An array of another library, which has nothing but DLPack."""

    def __init__(self, held):
        self.__dlpack__, self.__dlpack_device__ = held.__dlpack__, held.__dlpack_device__


class Old(Foreign):
    """One from before DLPack had versions."""

    def __init__(self, held):
        super().__init__(held)
        self.__dlpack__ = lambda stream=None: held.__dlpack__()


for kind in [Foreign, Old]:
    assert (same.cube(kind(cube.T)) == cube.T).all()
    for name in ["bf16", "f8E5M2", "f32", "i1"]:
        for on_device in [False, True]:
            made = same[name]([1, 0], on_device=on_device)
            assert same.f32(kind(made)).tolist() == [1, 0]

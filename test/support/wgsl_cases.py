"""WGSL's operators, constructors and built-in functions on edge values, with NumPy's results.

A matrix is an array of its columns. Abstract numbers are `float64` and `int64`.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
NAMES = {"float16": "f16", "float32": "f32", "int32": "i32", "uint32": "u32", "bool": "bool"}
FLOATS: list[Any] = [np.float32, np.float16, np.float64]
INTEGERS: list[Any] = [np.int32, np.uint32, np.int64]
LEAST, MOST = -(2**31), 2**31 - 1


@dataclass
class Case:
    template: str
    operands: list[Array]
    result: Array
    is_abstract: bool
    is_inexact: bool


def scalar_name(value: Any) -> str:
    return NAMES.get(value.dtype.name, "abstract")


def type_name(value: Array) -> str:
    shape = ["", "vec", "mat"][value.ndim] + "x".join(map(str, value.shape))
    return f"{shape}<{scalar_name(value)}>" if shape else scalar_name(value)


def case(template: str, result: Any, *operands: Any, to: Any = None, exact: bool = False) -> Case:
    """The result has the type `to`, or else that of the first operand."""
    arrays = [np.array(operand) for operand in operands]
    dtype = np.dtype(to or arrays[0].dtype)
    dtype = np.dtype({"float64": "float32", "int64": "int32"}.get(dtype.name, dtype))
    is_abstract = any(array.itemsize == 8 for array in arrays)
    is_inexact = dtype.kind == "f" and not exact
    return Case(template, arrays, np.array(result).astype(dtype), is_abstract, is_inexact)


def wide(value: Array) -> Array:
    return value.astype(np.float64 if value.dtype.kind == "f" else np.int64)


def by_lanes(template: str, compute: Callable[..., Any], *vectors: Array, **how: Any) -> list[Case]:
    """On vectors of four, and on a shorter vector or a scalar."""
    parts: list[Any] = [3, slice(1, 4), slice(1, 3)]
    part = parts[sum(map(ord, template + vectors[0].dtype.name)) % 3]
    operands = [vectors, [vector[part] for vector in vectors]]
    return [case(template, compute(*map(wide, each)), *each, **how) for each in operands]


def each(function: Callable[..., int]) -> Any:
    return np.vectorize(lambda *lanes: function(*map(int, lanes)), [np.int64])


def operators(a: Array, b: Array) -> Iterator[Case]:
    def divide(x: Array, y: Array) -> Any:
        return x / y if a.dtype.kind == "f" else (x - np.fmod(x, y)) // y

    arithmetic: dict[str, Any] = {"+": np.add, "-": np.subtract, "*": np.multiply, "%": np.fmod}
    for sign, compute in {**arithmetic, "/": divide}.items():
        yield from by_lanes(f"({{}} {sign} {{}})", compute, a, b)
        yield case(f"({{}} {sign} {{}})", compute(wide(a), wide(b[2])), a, b[2])
        yield case(f"({{}} {sign} {{}})", compute(wide(a[2]), wide(b)), a[2], b)
    tests = [np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal]
    for sign, test in zip(["<", "<=", ">", ">=", "==", "!="], tests, strict=True):
        yield from by_lanes(f"({{}} {sign} {{}})", test, a, np.array([a[0], *b[1:]]), to=bool)
    yield from by_lanes("min({}, {})", np.minimum, a, b)
    yield from by_lanes("max({}, {})", np.maximum, a, b)
    yield from by_lanes("clamp({}, {}, {})", np.clip, b, np.minimum(a, b[2]), np.maximum(a, b[2]))
    yield from by_lanes("abs({})", np.abs, a)
    yield case("dot({}, {})", wide(a) @ wide(b), a, b)
    if a.dtype.kind != "u":
        yield from by_lanes("(-{})", np.negative, a, exact=True)
        yield from by_lanes("sign({})", np.sign, a)


def selections(a: Array, b: Array) -> Iterator[Case]:
    choice = np.array([False, False, True, False])
    yield case("select({}, {}, {})", np.where(choice, b, a), a, b, choice)
    yield case("select({}, {}, {})", b[:3], a[:3], b[:3], True)
    yield case("select({}, {}, {})", a[3], a[3], b[3], False)
    yield case("{}.wzyx", a[::-1], a)
    yield case("{}.bgb.yz", a[1:3], a)
    for lane in range(4):
        yield case("{}[{}]", a[lane], a, np.uint32(lane))
    yield case("vec4({}, {}).zyw", [b[2], 0, b[3]], a[:2], b[2:])
    yield case("vec4({}, {}, {}).w", b[3], b[2], a[:2], b[3])
    yield case("vec4(vec3({}, {}), {}).yz", [0, b[2]], a[:2], b[2], b[3])
    yield case("vec3({})", [b[3]] * 3, b[3])
    yield case("array({}, {})[1].zw", a[2:], b, a)


def float_functions(dtype: Any) -> Iterator[Case]:
    a, b, c = np.array([[0, 0, -2.5, 3.5], [1.5, 0.25, 2, 4], [0, 0, -0.75, 0.5]], dtype)
    yield from operators(a, b)
    yield from selections(a, b)
    for names, x in [
        (
            "sin cos tan atan sinh cosh tanh asinh exp exp2 floor ceil trunc round degrees radians",
            a,
        ),
        ("log log2 sqrt", b),
        ("asin acos atanh", c),
        ("acosh", b + 1),
    ]:
        for name in names.split():
            function = getattr(np, "arc" + name[1:] if name[0] == "a" else name)
            yield from by_lanes(f"{name}({{}})", function, x)

    def smoothstep(low: Array, high: Array, x: Array) -> Any:
        t = np.clip((x - low) / (high - low), 0, 1)
        return t * t * (3 - 2 * t)

    yield from by_lanes("inverseSqrt({})", lambda x: x**-0.5, b)
    yield from by_lanes("fract({})", lambda x: x % 1, c)
    yield from by_lanes("saturate({})", lambda x: x.clip(0, 1), a)
    yield from by_lanes("pow({}, {})", np.power, b, a)
    yield from by_lanes("atan2({}, {})", np.arctan2, a, -b)
    yield from by_lanes("step({}, {})", np.less_equal, a, c)
    yield from by_lanes("fma({}, {}, {})", lambda x, y, z: x * y + z, a, b, c)
    yield from by_lanes("mix({}, {}, {})", lambda x, y, t: x + (y - x) * t, a, b, c)
    yield case("mix({}, {}, {})", (a + b) / 2, a, b, c[3])
    yield from by_lanes("smoothstep({}, {}, {})", smoothstep, c, b, np.array([-1, 1, 1, 2], dtype))
    yield from by_lanes("smoothstep({}, {}, {})", smoothstep, b, c, b / 2)
    exponents = np.array([0, 0, -3, 5], np.int64 if dtype == np.float64 else np.int32)
    yield from by_lanes("ldexp({}, {})", np.ldexp, b, exponents, exact=True)
    yield from by_lanes("modf({}).fract", lambda x: np.modf(x)[0], a)
    yield from by_lanes("modf({}).whole", np.trunc, a)
    yield from by_lanes("frexp({}).fract", lambda x: np.frexp(x)[0], a, exact=True)
    yield from by_lanes("frexp({}).exp", lambda x: np.frexp(x)[1], a / 16, to=np.int32)
    x, y, z = wide(a), wide(b), wide(c)
    yield case("length({})", np.linalg.norm(x), a)
    yield case("length({})", 2.5, a[2])
    yield case("distance({}, {})", np.linalg.norm(x - y), a, b)
    yield case("normalize({})", x / np.linalg.norm(x), a)
    yield case("cross({}, {})", np.cross(x[:3], y[:3]), a[:3], b[:3])
    yield case("faceForward({}, {}, {})", -y, b, a, c)
    yield case("faceForward({}, {}, {})", y, b, -a, c)
    yield case("reflect({}, {})", y - 2 * (y @ z) * z, b, c)
    root = np.sqrt(1 - (1 - (y @ z) ** 2) / 4)
    yield case("refract({}, {}, {})", y / 2 - (y @ z / 2 + root) * z, b, c, c[3])
    yield case("refract({}, {}, {})", 0 * y, b, c, b[3])


def matrices(dtype: Any) -> Iterator[Case]:
    whole = np.array([[0, 0, 1, 2], [3, -1, 0.5, 0], [1, 2, 2, 2], [-2, 1, 0, 0]], dtype)
    for columns, rows in itertools.product([2, 3, 4], repeat=2):
        m, n = whole[:columns, :rows], whole[-columns:, -rows:]
        yield case("transpose({})", m.T, m)
        yield case("({} * {})", whole[2, :columns] @ m, m, whole[2, :columns])
        yield case("({} * {})", m @ whole[1, :rows], whole[1, :rows], m)
        yield case("({} * {})", whole[1:3, :columns] @ m, m, whole[1:3, :columns])
        if columns == rows:
            yield case("determinant({})", np.linalg.det(wide(n)), n)
        if columns == 3:
            yield case("({} + {} - {})", m + n, m, n, 0 * abs(n))
            yield case("({1} * {0} * {1})", m / 4, m, whole[1, 2])
            yield case("{}[1].yx", m[1, 1::-1], m)
            yield case(f"mat3x{rows}h({{}})", m, m, to=np.float16)


def integer_functions(dtype: Any) -> Iterator[Case]:
    a, b = np.array([[0, 0, -7, 1234], [5, -1, 3, -100]]).astype(dtype)
    yield from operators(a, b)
    yield from selections(a, b)
    bitwise = [np.bitwise_and, np.bitwise_or, np.bitwise_xor]
    for sign, compute in zip("&|^", bitwise, strict=True):
        yield from by_lanes(f"({{}} {sign} {{}})", compute, a, b)
    yield from by_lanes("(~{})", np.invert, a)
    shifts = np.array([31, 0, 0, 20], np.uint32)
    yield from by_lanes("({} << {})", np.left_shift, a, shifts)
    yield from by_lanes("({} >> {})", np.right_shift, b, shifts)
    if dtype == np.int64:
        yield case("({} * {} / {})", 2**30, 2**40, 2**20, 2**30)
        yield case("mix({}, {}, {})", 8, 2, 4, 3, to=np.float32)
        return
    edges = np.array([0, LEAST, -1, MOST]).astype(dtype)
    for sign, function in zip("+-*", [np.add, np.subtract, np.multiply], strict=True):
        yield case(f"({{}} {sign} {{}})", function(edges, b), edges, b)
    yield case("abs({})", np.abs(edges), edges)
    counts: dict[str, Callable[[int], int]] = {
        "countOneBits": lambda x: (x % 2**32).bit_count(),
        "countLeadingZeros": lambda x: 32 - (x % 2**32).bit_length(),
        "countTrailingZeros": lambda x: ((x & -x).bit_length() - 1) % 33,
        "firstTrailingBit": lambda x: (x & -x).bit_length() - 1,
        "firstLeadingBit": lambda x: max(x, ~x).bit_length() - 1,
        "reverseBits": lambda x: int(f"{x % 2**32:032b}"[::-1], 2),
    }
    for name, count in counts.items():
        yield from by_lanes(f"{name}({{}})", each(count), edges)
    for offset, width in [(0, 32), (28, 4), (3, 9), (32, 0)]:
        field, mask = [np.uint32(offset), np.uint32(width)], (1 << width) - 1 << offset
        taken = edges << dtype(32 - offset - width) >> dtype(32 - width) if width else 0 * edges
        yield case("extractBits({}, {}, {})", taken, edges, *field)
        joined = wide(edges) & ~mask | wide(b) << offset & mask
        yield case("insertBits({}, {}, {}, {})", joined, edges, b, *field)


def conversions() -> Iterator[Case]:
    for source, target in itertools.product([*FLOATS, *INTEGERS, bool], NAMES):
        lanes = np.array([0, 0, 1.75, 300.5]).astype(source)
        yield case(f"vec4<{NAMES[target]}>({{}})", lanes, lanes, to=target, exact=True)
        yield case(f"{NAMES[target]}({{}})", lanes[2], lanes[2], to=target, exact=True)
    far = np.array([-1e20, -2.75, 3e9, 1e20], np.float32)
    yield case("vec4i({})", [LEAST, -2, MOST - 127, MOST - 127], far, to=np.int32)
    yield case("vec4u({})", [0, 0, 3e9, 2**32 - 256], far, to=np.uint32)
    edges = np.array([0, LEAST, -1, MOST], np.int32)
    yield case("vec4u({})", edges, edges, to=np.uint32)
    yield case("vec4i({})", edges, edges.view(np.uint32), to=np.int32)
    yield case("vec4f({})", edges, edges, to=np.float32, exact=True)
    floats = np.array([-0.0, 1.5], np.float32)
    for old, new in itertools.product(["float32", "int32", "uint32", "float16"], repeat=2):
        for lanes in [floats, floats[1:]]:
            before, after = lanes.view(old).squeeze(), lanes.view(new).squeeze()
            yield case(f"bitcast<{type_name(after)}>({{}})", after, before, to=new, exact=True)
    yield case("bitcast<u32>({})", 0xFFFFFFFF, 0xFFFFFFFF, to=np.uint32)
    yield case("bitcast<f32>({})", 1.5, 0x3FC00000, to=np.float32)
    yield case("bitcast<i32>({})", 0x3FC00000, 1.5, to=np.int32)
    limits = np.finfo(np.float32)
    extremes = np.array([limits.max, limits.tiny, -0.0, 0.1], np.float32)
    yield case("vec4({}, {})", extremes, extremes[:2], extremes[2:], exact=True)
    yield case("frexp({}).exp", [128, -125, 0, -3], extremes, to=np.int32)
    yield case("ldexp({}, {})", 0.5, 2.0**1000, -1001)
    near = np.array([0, 1.0006, -65519, 0.1], np.float32)
    yield from by_lanes("quantizeToF16({})", np.float16, near, exact=True)


def packing() -> Iterator[Case]:
    def word(lanes: Array, dtype: Any) -> Any:
        return lanes.astype(dtype).view(np.uint32)[0]

    floats, source = np.array([0.3, -0.5, 1.5, -2], np.float32), np.array([0x80007F81], np.uint32)
    kinds: list[tuple[str, Any]] = [
        *(("4x8snorm", np.int8), ("4x8unorm", np.uint8)),
        *(("2x16snorm", np.int16), ("2x16unorm", np.uint16)),
    ]
    for name, dtype in kinds:
        most, lanes = np.iinfo(dtype).max, floats[: int(name[0])]
        packed = word(np.floor(wide(lanes).clip(-("snorm" in name), 1) * most + 0.5), dtype)
        yield case(f"pack{name}({{}})", packed, lanes, to=np.uint32)
        yield case(f"pack{name}({{}})", packed, wide(lanes), to=np.uint32)
        unpacked = (source.view(dtype) / most).clip(-1)
        yield case(f"unpack{name}({{}})", unpacked, source[0], to=np.float32)
    yield case("pack2x16float({})", word(floats[:2], np.float16), floats[:2], to=np.uint32)
    yield case("unpack2x16float({})", [1, -2], np.uint32(0xC0003C00), to=np.float32)
    for letter, narrow, dtype in [("I", "int8", "int32"), ("U", "uint8", "uint32")]:
        lanes, limits = np.array([-200, 5, 300, -1]).astype(dtype), np.iinfo(narrow)
        clamped = word(wide(lanes).clip(limits.min, limits.max), narrow)
        yield case(f"pack4x{letter}8({{}})", word(lanes, narrow), lanes, to=np.uint32)
        yield case(f"pack4x{letter}8Clamp({{}})", clamped, lanes, to=np.uint32)
        parts = wide(source.view(narrow))
        yield case(f"unpack4x{letter}8({{}})", parts, source[0], to=dtype)
        yield case(f"dot4{letter}8Packed({{0}}, {{0}})", parts @ parts, source[0], to=dtype)


def logic_and_aggregates() -> Iterator[Case]:
    a, b = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], bool)
    yield from selections(a, b)
    for sign, compute in [("&", np.logical_and), ("|", np.logical_or), ("!=", np.not_equal)]:
        yield case(f"({{}} {sign} {{}})", compute(a, b), a, b)
    yield case("(!{})", ~a, a)
    for x, y in zip(a, b, strict=True):
        yield case("({} && {})", x and y, x, y)
        yield case("({} || {})", x or y, x, y)
    for lanes in [a, a[:2], a[2:], a[2]]:
        yield case("all({})", lanes.all(), lanes)
        yield case("any({})", lanes.any(), lanes)
    x, n = np.float32(2.5), np.int32(7)
    yield case("vec4(Pair().a, {0}, {0}).yzw", [0, x, x], x)
    yield case("vec4(Pair().b[1], {}).zw", [0, n], n)
    yield case("vec4(Triple(), {}).zw", [0, x], x)
    yield case("Triple(mat2x2f()[1], {}).yz", [0, x], x)
    yield case("Triple(Pair(vec2(1, {}), array(vec3(2), vec3(3))).a, 4).yz", [x, 4], x)
    yield case(
        "vec3(vec2(), array<array<i32, 1 << 1>, (3)>(array(1, 2), array(3, {}), array(5, 6))[1][1])",
        [0, 0, n],
        n,
    )


def cases() -> Iterator[Case]:
    for dtype in FLOATS:
        yield from float_functions(dtype)
        yield from matrices(dtype)
    for dtype in INTEGERS:
        yield from integer_functions(dtype)
    yield from conversions()
    yield from packing()
    yield from logic_and_aggregates()

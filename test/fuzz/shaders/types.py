"""The types of both languages, their values in Python, and their layouts in buffers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ..program import Draws, edges

# A number, a bool, or a list of the parts. A float is a whole number within `FLOAT_BOUND`.
Data = Any
Layout = Literal["std140", "std430", "scalar"]
FLOAT_BOUND = 9
ALIGNMENT = 32
GLSL_SCALARS = {"u32": "uint", "i32": "int", "f32": "float", "bool": "bool", "f16": "float16_t"}
GLSL_SCALARS |= {f"u{bits}": f"uint{bits}_t" for bits in [8, 16, 64]}
GLSL_SCALARS |= {f"i{bits}": f"int{bits}_t" for bits in [8, 16, 64]}


@dataclass(frozen=True)
class Type:
    """A scalar's `name` is WGSL's. A matrix's parts are its columns."""

    kind: Literal["scalar", "vector", "matrix", "array", "struct"]
    name: str = ""
    parts: tuple["Type", ...] = ()
    # The members that start at a multiple of `ALIGNMENT`.
    aligned: tuple[int, ...] = ()

    @property
    def scalar(self) -> "Type":
        return self.parts[0].scalar if self.parts else self

    @property
    def has_lanes(self) -> bool:
        return self.kind in ["scalar", "vector"]

    @property
    def family(self) -> str:
        """The first letter of the scalar's name."""
        return self.scalar.name[0]

    @property
    def bits(self) -> int:
        return 32 if self.family == "b" else int(self.scalar.name[1:])

    def of(self, scalar: "Type") -> "Type":
        """This scalar or vector with lanes of another type."""
        return vector(scalar, len(self.parts)) if self.parts else scalar

    def spelled(self, is_glsl: bool) -> str:
        if self.kind in ["scalar", "struct"]:
            return GLSL_SCALARS.get(self.name, self.name) if is_glsl else self.name
        part, count = self.parts[0], len(self.parts)
        if self.kind in ["vector", "matrix"]:
            shape = f"mat{count}x{len(part.parts)}" if part.parts else f"vec{count}"
            prefix = self.family.strip("f") if self.bits == 32 else self.scalar.name
            return prefix + shape if is_glsl else f"{shape}<{self.scalar.name}>"
        inner, bracket, sizes = part.spelled(is_glsl).partition("[")
        return f"{inner}[{count}]{bracket}{sizes}" if is_glsl else f"array<{inner}, {count}>"

    def declared(self, name: str, is_glsl: bool) -> str:
        inner, bracket, sizes = self.spelled(is_glsl).partition("[")
        return f"{inner} {name}{bracket}{sizes}" if is_glsl else f"{name}: {inner}"

    def within(self) -> Iterator["Type"]:
        """This type, and those of its parts at any depth."""
        yield self
        for part in dict.fromkeys(self.parts):
            yield from part.within()

    def filled(self, scalar: Callable[["Type"], Data]) -> Data:
        return [part.filled(scalar) for part in self.parts] if self.parts else scalar(self)

    def zero(self) -> Data:
        return self.filled(lambda _: 0)

    def random(self, d: Draws) -> Data:
        def scalar(ty: Type) -> Data:
            if ty.family == "f":
                return d.randint(-FLOAT_BOUND, FLOAT_BOUND)
            numbers = [d.getrandbits(ty.bits), d.randrange(9), d.choice(edges(ty.bits))]
            return wrapped(ty, d.choice(numbers))

        return self.filled(scalar)

    def alignment(self, layout: Layout) -> int:
        if self.aligned:
            return ALIGNMENT
        if self.kind == "scalar":
            return self.bits // 8
        widest = max(part.alignment(layout) for part in set(self.parts))
        if self.kind == "vector":
            return widest if layout == "scalar" else widest * round_up(len(self.parts), 2)
        return max(widest, 16) if layout == "std140" else widest

    def offsets(self, layout: Layout) -> list[int]:
        """Where each part starts, and then the size."""
        starts, end = [], 0
        for number, part in enumerate(self.parts):
            alignment = (part if self.kind in ["vector", "struct"] else self).alignment(layout)
            starts.append(round_up(end, ALIGNMENT if number in self.aligned else alignment))
            end = starts[-1] + part.offsets(layout)[-1]
        # In the scalar layout, a member may start where C would pad the one before.
        is_padded = not self.has_lanes and layout != "scalar"
        return [
            *starts,
            round_up(end, self.alignment(layout)) if is_padded else end or self.bits // 8,
        ]

    def transposed(self) -> "Type":
        return matrix(self.scalar, len(self.parts[0].parts), len(self.parts))

    def by_rows(self, data: Data) -> tuple["Type", Data]:
        """With every matrix transposed, which is how `row_major` stores it."""
        if self.kind == "matrix":
            return self.transposed(), transposed(data)
        if self.has_lanes:
            return self, data
        pairs = [part.by_rows(x) for part, x in zip(self.parts, data, strict=True)]
        return replace(self, parts=tuple(ty for ty, _ in pairs)), [x for _, x in pairs]

    def write(self, data: Data, layout: Layout, memory: bytearray, start: int = 0) -> None:
        """Leaves the padding as it is."""
        if not self.parts:
            size = self.bits // 8
            memory[start : start + size] = np.array(data, f"<{self.family}{size}").tobytes()
        for number, offset in enumerate(self.offsets(layout)[:-1]):
            self.parts[number].write(data[number], layout, memory, start + offset)


U32, I32, F32, BOOL, F16, *SIZED_INTEGERS = (Type("scalar", name) for name in GLSL_SCALARS)


def vector(scalar: Type, count: int) -> Type:
    return Type("vector", parts=(scalar,) * count)


def matrix(scalar: Type, columns: int, rows: int) -> Type:
    return Type("matrix", parts=(vector(scalar, rows),) * columns)


def array(element: Type, count: int) -> Type:
    return Type("array", parts=(element,) * count)


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def wrapped(scalar: Type, number: int) -> int:
    half = 1 << scalar.bits - 1
    ways = {"i": (number + half) % (2 * half) - half, "u": number % (2 * half), "b": number & 1}
    return ways.get(scalar.family, number)


def by_lane(function: Callable[..., Data], *operands: Data) -> Data:
    """A scalar among vectors serves every lane."""
    lists = [operand for operand in operands if isinstance(operand, list)]
    if not lists:
        return function(*operands)
    return [
        by_lane(function, *(x[lane] if isinstance(x, list) else x for x in operands))
        for lane in range(len(lists[0]))
    ]


def transposed(columns: Data) -> Data:
    return [list(row) for row in zip(*columns, strict=True)]


def flattened(data: Data) -> list[Data]:
    return [x for part in data for x in flattened(part)] if isinstance(data, list) else [data]

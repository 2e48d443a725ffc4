"""The types of both languages, their values in Python, and their layouts in buffers."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..program import Draws, edges

# A number, a bool, or a list of the parts. A float is a whole number within `FLOAT_BOUND`.
Data = Any
Layout = Literal["std140", "std430", "scalar"]
FLOAT_BOUND = 9
ALIGNMENT = 32
GLSL_SCALARS = {"u32": "uint", "i32": "int", "f32": "float", "bool": "bool"}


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

    def of(self, scalar: "Type") -> "Type":
        """This scalar or vector with lanes of another type."""
        return vector(scalar, len(self.parts)) if self.parts else scalar

    def spelled(self, is_glsl: bool) -> str:
        if self.kind in ["scalar", "struct"]:
            return GLSL_SCALARS.get(self.name, self.name) if is_glsl else self.name
        part, count = self.parts[0], len(self.parts)
        if self.kind == "matrix":
            return f"mat{count}x{len(part.parts)}{'' if is_glsl else '<f32>'}"
        if self.kind == "vector":
            return f"{part.name[0].strip('f')}vec{count}" if is_glsl else f"vec{count}<{part.name}>"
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
            if ty == F32:
                return d.randint(-FLOAT_BOUND, FLOAT_BOUND)
            return wrapped(ty, d.choice([d.getrandbits(32), d.randrange(9), d.choice(edges(32))]))

        return self.filled(scalar)

    def alignment(self, layout: Layout) -> int:
        if self.aligned:
            return ALIGNMENT
        if self.kind == "scalar" or layout == "scalar":
            return 4
        if self.kind == "vector":
            return 8 if len(self.parts) == 2 else 16
        return 16 if layout == "std140" else max(part.alignment(layout) for part in self.parts)

    def offsets(self, layout: Layout) -> list[int]:
        """Where each part starts, and then the size."""
        starts, end = [], 0
        for number, part in enumerate(self.parts):
            alignment = (part if self.kind in ["vector", "struct"] else self).alignment(layout)
            starts.append(round_up(end, ALIGNMENT if number in self.aligned else alignment))
            end = starts[-1] + part.offsets(layout)[-1]
        return (
            [*starts, end or 4]
            if self.has_lanes
            else [*starts, round_up(end, self.alignment(layout))]
        )

    def by_rows(self, data: Data) -> tuple["Type", Data]:
        """With every matrix transposed, which is how `row_major` stores it."""
        if self.kind == "matrix":
            return matrix(len(self.parts[0].parts), len(self.parts)), transposed(data)
        if self.has_lanes:
            return self, data
        pairs = [part.by_rows(x) for part, x in zip(self.parts, data, strict=True)]
        return replace(self, parts=tuple(ty for ty, _ in pairs)), [x for _, x in pairs]

    def write(self, data: Data, layout: Layout, memory: bytearray, start: int = 0) -> None:
        """Leaves the padding as it is."""
        if not self.parts:
            struct.pack_into({U32: "<I", I32: "<i", F32: "<f"}[self], memory, start, data)
        for number, offset in enumerate(self.offsets(layout)[:-1]):
            self.parts[number].write(data[number], layout, memory, start + offset)


U32, I32, F32, BOOL = (Type("scalar", name) for name in GLSL_SCALARS)


def vector(scalar: Type, count: int) -> Type:
    return Type("vector", parts=(scalar,) * count)


def matrix(columns: int, rows: int) -> Type:
    return Type("matrix", parts=(vector(F32, rows),) * columns)


def array(element: Type, count: int) -> Type:
    return Type("array", parts=(element,) * count)


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def wrapped(scalar: Type, number: int) -> int:
    if scalar == I32:
        return (number + 2**31) % 2**32 - 2**31
    return {U32: number % 2**32, BOOL: number & 1}.get(scalar, number)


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

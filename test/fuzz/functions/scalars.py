"""Arithmetic that is exact, on scalars and on vectors.

Floats hold whole numbers that are small enough for every sum and product to be exact. Any order of a
reduction then gives the same bits, and results can be compared for equality.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import ml_dtypes
import numpy as np

from ..lines import Lines
from ..program import Array, Draws

DTYPES: dict[str, Any] = {"f32": "f4", "f16": "f2", "bf16": ml_dtypes.bfloat16, "i1": "?"}
DTYPES |= {"i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8"}
# Up to here a float holds every whole number.
EXACT = {"f32": 2**24, "f16": 2**11, "bf16": 2**8}

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Value:
    """A tensor, a vector or a scalar. No float in it is further from zero than `bound`."""

    name: str
    element: str
    bound: int = 0
    shape: Shape = ()

    @property
    def is_float(self) -> bool:
        return self.element in EXACT

    @property
    def type(self) -> str:
        """As a vector or a scalar."""
        sizes = "".join(f"{size}x" for size in self.shape)
        return f"vector<{sizes}{self.element}>" if self.shape else self.element

    def shape_with(self, axis: int, size: int) -> Shape:
        return (*self.shape[:axis], size, *self.shape[axis + 1 :])


def random_array(d: Draws, shape: Shape, element: str) -> Array:
    """Its floats are within 3."""
    data = d.numpy().integers(-3, 4, shape)
    if element not in EXACT:
        data = d.edgy_integers(shape, max(int(element[1:]), 8))
    return np.asarray(data & 1 if element == "i1" else data).astype(DTYPES[element])


class Scalars(Lines):
    def named(self, like: Value, text: str) -> Value:
        """A scalar or vector like `like`, defined by `text` with its type after it."""
        return replace(like, name=self.emit(f"{text} {like.type}"))

    def scalar(self, number: int, element: str, shape: Shape = ()) -> Value:
        text = f"{number}.0" if element in EXACT else str(number & 1 if element == "i1" else number)
        text = f"dense<{text}>" if shape else text
        return self.named(Value("", element, abs(number), shape), f"arith.constant {text} :")

    def position(self, number: int) -> str:
        return self.emit(f"arith.constant {number} : index")

    def from_index(self, index: str) -> Value:
        return self.named(Value("", "i32"), f"arith.index_cast {index} : index to")

    def index_below(self, x: Value, limit: int) -> str:
        """An `index` that depends on the scalar `x`."""
        rest = self.arithmetic("remui", self.convert(x, "i32"), self.scalar(limit, "i32"), 0)
        return self.emit(f"arith.index_cast {rest.name} : i32 to index")

    def arithmetic(self, op: str, a: Value, b: Value, bound: int) -> Value:
        return self.named(replace(a, bound=bound), f"arith.{op} {a.name}, {b.name} :")

    def cast(self, op: str, x: Value, element: str, bound: int = 0) -> Value:
        return self.named(Value("", element, bound, x.shape), f"arith.{op} {x.name} : {x.type} to")

    def limited(self, x: Value, most: int) -> Value:
        """A float brought within `most` by wrapping, which keeps more differences than clamping."""
        if not x.is_float or x.bound <= most:
            return x
        return self.wrapped(self.cast("fptosi", x, "i32"), x.element, most)

    def wrapped(self, whole: Value, element: str, most: int) -> Value:
        rest = self.arithmetic("remsi", whole, self.scalar(most + 1, "i32", whole.shape), 0)
        return self.cast("sitofp", rest, element, most)

    def convert(self, x: Value, element: str) -> Value:
        if x.element == element:
            return x
        if x.is_float and element in EXACT:
            x = x if element == "f32" else self.convert(x, "f32")
            x, op = self.limited(x, EXACT[element]), "extf" if element == "f32" else "truncf"
        elif element in EXACT:
            return self.wrapped(self.convert(x, "i32"), element, 10)
        elif x.is_float:
            return self.convert(self.cast("fptosi", x, "i32"), element)
        else:
            op = "trunci" if int(element[1:]) < int(x.element[1:]) else "extsi"
        return self.cast(op, x, element, x.bound)

    def compare(self, d: Draws, a: Value, b: Value) -> Value:
        op, tests = ("cmpf", ["olt", "une"]) if a.is_float else ("cmpi", ["slt", "ugt"])
        holds = self.emit(f"arith.{op} {d.choice(tests)}, {a.name}, {b.name} : {a.type}")
        return Value(holds, "i1", 0, a.shape)

    def combine(self, d: Draws, a: Value, b: Value) -> Value:
        """A random function of two values of one shape, of the first one's type."""
        b = self.convert(b, a.element)
        if d.chance(0.1):
            holds = self.compare(d, a, b)
            types = f"{holds.type}," if a.shape else ""
            text = f"arith.select {holds.name}, {b.name}, {a.name} : {types}".rstrip()
            return self.named(replace(a, bound=max(a.bound, b.bound)), text)
        if not a.is_float:
            op = d.choice(["addi", "subi", "muli", "xori", "maxsi", "minui"])
            return self.arithmetic(op, a, b, 0)
        op = d.choice(["addf", "addf", "subf", "mulf", "maximumf", "minnumf"])
        exact = EXACT[a.element]
        a, b = (self.limited(x, math.isqrt(exact) if op == "mulf" else exact // 2) for x in [a, b])
        return self.arithmetic(op, a, b, a.bound * b.bound if op == "mulf" else a.bound + b.bound)

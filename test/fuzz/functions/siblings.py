"""Products of the same few rows, with a norm before them and gates, rotations and appends after.

Some of the maps mix columns in pairs, and can share the products' dispatch. Others only nearly do.
"""

from dataclasses import dataclass

import numpy as np
from exporter import Function, Size, Tensor

from ..program import Array, Draws, Program
from .attention import TYPES

DEPTHS = [16, 36, 70, 128, 576, 1000, 2048]
HEAD_SIZES = [4, 6, 12, 16, 20, 64, 64, 128]
ROTATIONS = ["halves"] * 4 + ["neighbours"] * 2 + ["shifted"]
# Of an element's `magnitude`.
ERRORS = {"f16": 4e-3, "f32": 2e-5}


@dataclass(frozen=True)
class Known:
    """A tensor of the program, its elements, and the sums of the magnitudes of their terms."""

    tensor: Tensor
    value: Array
    magnitude: Array


class Writer:
    def __init__(self, d: Draws, name: str, element: str) -> None:
        self.d, self.f, self.element = d, Function(name), element
        self.inputs: list[Array] = []

    def input(self, *sizes: int, is_dynamic: bool = False, scale: float = 1) -> Known:
        array = (self.d.numpy().standard_normal(sizes) * scale).astype(TYPES[self.element])
        shape: list[Size] = ["?" if is_dynamic else sizes[0], *sizes[1:]]
        self.inputs.append(array)
        value = array.astype(np.float64)
        return Known(self.f.argument(self.element, shape), value, abs(value))

    def times(self, a: Known, b: Known) -> Known:
        tensor = self.f.apply("arith.mulf", a.tensor, b.tensor)
        return Known(tensor, a.value * b.value, a.magnitude * b.magnitude)

    def plus(self, a: Known, b: Known) -> Known:
        tensor = self.f.apply("arith.addf", a.tensor, b.tensor)
        return Known(tensor, a.value + b.value, a.magnitude + b.magnitude)

    def join(self, axis: int, a: Known, b: Known) -> Known:
        value, magnitude = [a.value, b.value], [a.magnitude, b.magnitude]
        tensor = self.f.concat(axis, a.tensor, b.tensor)
        return Known(tensor, np.concatenate(value, axis), np.concatenate(magnitude, axis))

    def split(self, x: Known, size: int) -> Known:
        """Cuts the last axis into parts of `size`."""
        *outer, last = x.value.shape
        shape = (*outer, last // size, size)
        tensor = self.f.expand(x.tensor, len(outer), *shape[-2:])
        return Known(tensor, x.value.reshape(shape), x.magnitude.reshape(shape))

    def norm(self, x: Known) -> Known:
        f, depth, wide = self.f, x.value.shape[1], self.f.cast(x.tensor, "f32")
        total = f.reduce("arith.addf", f.apply("arith.mulf", wide, wide), 0)
        scale = f.apply("math.rsqrt", f.apply("arith.divf", total, depth))
        value = x.value / np.sqrt((x.value**2).mean(1, keepdims=True))
        normed = f.cast(f.apply("arith.mulf", wide, scale), self.element)
        return self.times(Known(normed, value, abs(value)), self.input(depth))

    def product(self, x: Known, columns: int, is_transposed: bool) -> Known:
        f, depth, order = self.f, x.value.shape[1], -1 if is_transposed else 1
        w = self.input(*(depth, columns)[::order], scale=depth**-0.5)
        if is_transposed:
            w = Known(f.transpose(w.tensor, [1, 0]), w.value.T, w.magnitude.T)
        y = Known(f.matmul(x.tensor, w.tensor), x.value @ w.value, x.magnitude @ w.magnitude)
        return self.plus(y, self.input(columns)) if self.d.chance(0.2) else y

    def turn(self, x: Known, by: int) -> Known:
        """The last axis from `by` on, negated, and then what came before that."""
        axis, size = x.value.ndim - 1, x.value.shape[-1]
        high = self.f.apply("arith.negf", self.f.slice(x.tensor, axis, by, size - by))
        low = Known(self.f.slice(x.tensor, axis, 0, by), x.value[..., :by], x.magnitude[..., :by])
        return self.join(axis, Known(high, -x.value[..., by:], x.magnitude[..., by:]), low)

    def rotate(self, form: str, x: Known, angles: list[Known]) -> Known:
        size = x.value.shape[-1]
        if form == "neighbours":
            turned = self.turn(self.split(x, 2), 1)
            arrays = (it.reshape(x.value.shape) for it in [turned.value, turned.magnitude])
            turned = Known(self.f.collapse(turned.tensor, 2, 2), *arrays)
        else:
            turned = self.turn(x, size // 2 - (form == "shifted"))
        return self.plus(self.times(x, angles[0]), self.times(turned, angles[1]))


def generate(d: Draws, name: str) -> Program:
    w = Writer(d, name, d.choice(["f32", "f32", "f16"]))
    size, is_transposed = d.choice(HEAD_SIZES), d.chance(0.5)
    x = w.input(d.choice([1, 1, 1, 2, 3, 4, 5]), d.choice(DEPTHS), is_dynamic=d.chance(0.15))
    x = w.norm(x) if d.part() and d.chance(0.7) else x
    counts = [-(-16 // size) + more for more in [0, d.choice([0, 1, 2, 7])]]
    heads = [d.choice(counts) for _ in range(d.choice([1, 2, 3, 3, 4]))]
    products = [w.product(x, count * size, is_transposed != d.chance(0.1)) for count in heads]
    angles, results = [w.input(size), w.input(size)], list[Known]()
    for y in (w.split(product, size) for product in products):
        for part in [d.part(), d.part()]:
            if part and part.chance(0.45):
                y = w.rotate(part.choice(ROTATIONS), y, angles)
        if results and results[-1].tensor.shape == y.tensor.shape and d.chance(0.3):
            y = w.times(y, results.pop())
        results.append(y)
    for index, y in enumerate(results):
        if (part := d.part()) and part.chance(0.4):
            old = w.input(part.choice([1, 6]), *y.value.shape[1:], is_dynamic=True)
            results[index] = w.join(0, old, y)
    return Program(
        name,
        ".mlir",
        w.f.returning(*(y.tensor for y in results)),
        w.inputs,
        result_types=[(np.dtype(TYPES[w.element]), 3)] * len(results),
        answers=[y.value for y in results],
        errors=[ERRORS[w.element] * (y.magnitude + 1e-3) for y in results],
    )

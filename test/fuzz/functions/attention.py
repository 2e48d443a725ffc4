"""Attention in the many forms that exporters give it, with masks and numbers that are not finite.

NumPy computes each step on its own, so that a kernel must treat NaN and hidden rows as those do.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from exporter import Function, Size, Tensor

from ..program import Array, Draws, Program

TYPES: dict[str, Any] = {"f16": np.float16, "f32": np.float32}
QUERIES = [1, 1, 1, 2, 3, 5, 17, 40, 64, 131]
KEYS = [2, 7, 32, 61, 100, 200, 257, 320, 700]
WIDTHS = [2, 5, 8, 16, 24, 32, 64, 64, 80, 128, 150]
MOST_PRODUCTS = 12_000_000
# Of the sum of the magnitudes of an element's terms.
ERRORS = {"f16": 2e-2, "f32": 2e-5}


@dataclass(frozen=True)
class Both:
    """A tensor of the program, and its elements."""

    tensor: Tensor
    array: Array


class Writer:
    """Tensors have axes for the batch, the heads, the tokens and the elements of a head."""

    def __init__(self, d: Draws, name: str) -> None:
        self.d, self.f = d, Function(name)
        self.inputs: list[Array] = []
        self.element = d.choice(["f32", "f32", "f16"])
        self.dynamic = {axis for axis in "bqkw" if d.chance(0.1 if axis == "w" else 0.4)}

    def input(self, array: Array, axes: str) -> Both:
        """`axes` has a letter for each axis. Those among `self.dynamic` get no size."""
        element = {"b": "i1", "f": f"f{array.itemsize * 8}"}[array.dtype.kind]
        pairs = zip(axes, array.shape, strict=True)
        shape: list[Size] = ["?" if axis in self.dynamic else size for axis, size in pairs]
        self.inputs.append(array)
        return Both(self.f.argument(element, shape), array.astype(np.float64))

    def heads(self, shape: tuple[int, ...], axes: str) -> Both:
        """An input in any order of axes, perhaps with one number that is not finite."""
        d, order = self.d, self.d.choice([[0, 1, 2, 3], [0, 1, 2, 3], [0, 2, 1, 3], [0, 1, 3, 2]])
        array = d.numpy().standard_normal(shape).astype(TYPES[self.element])
        if (part := d.part()) and part.chance(0.12):
            array.flat[part.randrange(array.size)] = part.choice([math.nan, math.inf, -math.inf])
        stored = self.input(array.transpose(order).copy(), "".join(axes[it] for it in order))
        tensor = stored.tensor if order == sorted(order) else self.f.transpose(stored.tensor, order)
        return Both(tensor, array.astype(np.float64))

    def repeat(self, x: Both, times: int) -> Both:
        if times == 1:
            return x
        batch, heads, *rest = x.tensor.shape
        wide = self.f.broadcast(self.f.expand(x.tensor, 1, heads, 1), (batch, heads, times, *rest))
        return Both(self.f.collapse(wide, 1, 2), x.array.repeat(times, 1))

    def scale(self, x: Both, factor: float) -> Both:
        name, operand = self.d.choice([("arith.mulf", factor), ("arith.divf", 1 / factor)])
        return Both(self.f.apply(name, x.tensor, operand), x.array * factor)

    def visible(self, d: Draws, scores: Both) -> Both:
        """Which keys each query sees: by their positions, or by an input."""
        f, (batch, _, queries, keys) = self.f, scores.array.shape
        if d.chance(0.35):
            shape, axes = d.choice([((batch, 1, 1, keys), "b11k"), ((queries, keys), "qk")])
            ends = d.numpy().integers(0, keys + 1, (*shape[:-1], 1))
            return self.input(d.choice([np.less, np.greater])(np.arange(keys), ends), axes)
        rows, columns = scores.tensor.shape[2:]
        is_at_end, window = d.chance(0.6), d.choice([0, 0, 0, 20])
        start = f.arithmetic("subi", columns, rows) if is_at_end else 0
        positions = f.expand(f.arange(start, rows), 0, rows, 1)
        distance = f.apply("arith.subi", positions, f.arange(0, columns))
        numbers = np.arange(queries)[:, None] + (keys - queries) * is_at_end - np.arange(keys)
        tensor, array = f.apply("arith.cmpi sge,", distance, 0, to="i1"), numbers >= 0
        if window:
            is_near = f.apply("arith.cmpi slt,", distance, window, to="i1")
            tensor, array = f.apply("arith.andi", tensor, is_near), array & (numbers < window)
        return Both(tensor, array)

    def mask(self, d: Draws, scores: Both) -> Both:
        f, visible, element = self.f, self.visible(d, scores), scores.tensor.element
        lowest = float(np.finfo(TYPES[element]).min)
        if d.chance(0.5):
            hidden = d.choice([-math.inf, -math.inf, lowest, -2000])
            tensor = f.where(visible.tensor, scores.tensor, hidden)
            return Both(tensor, np.where(visible.array, scores.array, hidden))
        # The lowest f16 would leave some bits of a score, which then decide a hidden row.
        hidden = d.choice([-math.inf, lowest]) if element == "f32" else -math.inf
        bias = f.where(visible.tensor, f.fill(0, element, []), hidden)
        total = scores.array + np.where(visible.array, 0, hidden)
        is_past_range = total < lowest * (1 + 2**-25)
        return Both(
            f.apply("arith.addf", scores.tensor, bias), np.where(is_past_range, -np.inf, total)
        )

    def softmax(self, x: Both) -> Both:
        f, tensor, form = self.f, x.tensor, self.d.choice(["op", "torch", "jax", "reciprocal"])
        if form == "op":
            empty = f.empty(tensor.element, tensor.shape)
            text = f"linalg.softmax dimension(3) ins({tensor}) outs({empty}) ->"
            tensor = f.tensor(text, tensor.element, tensor.shape)
        elif form == "torch":
            tensor = f.softmax(tensor)
        else:
            largest = f.reduce("arith.maximumf", tensor, -math.inf)
            largest = f.broadcast(f.apply("arith.maximumf", largest, -math.inf), tensor.shape)
            powers = f.apply("math.exp", f.apply("arith.subf", tensor, largest))
            total = f.reduce("arith.addf", powers, 0)
            if form == "jax":
                tensor = f.apply("arith.divf", powers, f.broadcast(total, tensor.shape))
            else:
                one = f.fill(1, tensor.element, [])
                tensor = f.apply("arith.mulf", powers, f.apply("arith.divf", one, total))
        numbers = np.exp(x.array - x.array.max(-1, keepdims=True))
        return Both(tensor, numbers / numbers.sum(-1, keepdims=True))

    def guard(self, d: Draws, logits: Both, weights: Both) -> Both:
        f, form = self.f, d.choice(["masked", "undefined", "chosen", "dropout"])
        if form == "masked":
            is_seen = f.apply("arith.cmpf une,", logits.tensor, -math.inf, to="i1")
            keeps = Both(
                f.reduce("arith.ori", is_seen, 0), (logits.array != -np.inf).any(-1)[..., None]
            )
        elif form == "undefined":
            is_number = f.apply("arith.cmpf ord,", weights.tensor, weights.tensor, to="i1")
            keeps = Both(is_number, ~np.isnan(weights.array))
        elif form == "chosen":
            keeps = self.input(d.numpy().random((weights.array.shape[2], 1)) < 0.7, "q1")
        else:
            factors = d.numpy().choice([0, 2], weights.array.shape[2:])
            kept = self.input(factors.astype(TYPES[weights.tensor.element]), "qk")
            return Both(f.apply("arith.mulf", weights.tensor, kept.tensor), weights.array * factors)
        return Both(
            f.where(keeps.tensor, weights.tensor, 0), np.where(keeps.array, weights.array, 0)
        )

    def weights(self, q: Both, k: Both) -> Both:
        d, f, scale = self.d, self.f, q.array.shape[3] ** -0.5
        place = d.choice(["queries", "both", "scores", "scores"])
        if place != "scores":
            q = self.scale(q, scale if place == "queries" else scale**0.5)
            k = self.scale(k, scale**0.5) if place == "both" else k
        product = f.matmul(q.tensor, f.transpose(k.tensor, [0, 1, 3, 2]))
        x = Both(product, q.array @ k.array.swapaxes(2, 3))
        x = self.scale(x, scale) if place == "scores" else x
        x = Both(f.cast(x.tensor, "f32"), x.array) if d.chance(0.7) else x
        if (part := d.part()) and part.chance(0.15):
            x = self.scale(Both(f.apply("math.tanh", x.tensor), np.tanh(x.array)), 2)
        if (part := d.part()) and part.chance(0.75):
            x = self.mask(part, x)
        weights = self.softmax(x)
        if (part := d.part()) and part.chance(0.5):
            weights = self.guard(part, x, weights)
        return Both(f.cast(weights.tensor, self.element), weights.array)


def generate(d: Draws, name: str) -> Program:
    while True:
        batch, heads, group = d.choice([1, 1, 2]), d.choice([1, 2, 3]), d.choice([1, 1, 2, 3, 4])
        queries, keys, depth = d.choice(QUERIES), d.choice(KEYS), d.choice(WIDTHS)
        width = d.choice([depth, depth, d.choice(WIDTHS)])
        if batch * heads * group * queries * keys * (depth + width) <= MOST_PRODUCTS:
            break
    w = Writer(d, name)
    q = w.heads((batch, heads * group, queries, depth), "bhqw")
    k, v = (w.repeat(w.heads((batch, heads, keys, n), "bhkw"), group) for n in [depth, width])
    with np.errstate(all="ignore"):
        weights = w.weights(q, k)
        answer = np.einsum("bhqk,bhkw->bhqw", weights.array, v.array)
        magnitudes = np.nan_to_num(np.abs(weights.array) @ np.abs(v.array), posinf=0)
    if d.chance(0.3):
        # JAX puts the values first.
        swapped = (w.f.transpose(x.tensor, [0, 1, 3, 2]) for x in [v, weights])
        result = w.f.transpose(w.f.matmul(*swapped), [0, 1, 3, 2])
    else:
        result = w.f.matmul(weights.tensor, v.tensor)
    errors = ERRORS[w.element] * (magnitudes + 1e-3)
    types = [(np.dtype(TYPES[w.element]), 4)]
    source = w.f.returning(result)
    return Program(
        name, ".mlir", source, w.inputs, result_types=types, answers=[answer], errors=[errors]
    )

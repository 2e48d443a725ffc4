"""Memrefs and views of them, with the memory that each covers. Floats in memory are within 100."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..program import Array, Draws
from .host import Host
from .layouts import random_factors, random_groups, static_expansion
from .scalars import Shape, Value, random_array

BOUND = 100
# The most iterations of a loop in which views differ.
ROUNDS = 3

# None if it is dynamic.
Static = int | None


def times(a: Static, b: Static) -> Static:
    return 0 if 0 in (a, b) else None if a is None or b is None else a * b


def plus(a: Static, b: Static) -> Static:
    return None if a is None or b is None else a + b


def static(text: str) -> Static:
    return None if text.startswith("%") else int(text)


def spelled(number: Static) -> str:
    return "?" if number is None else str(number)


@dataclass(frozen=True)
class View(Value):
    """`cells` numbers each element's place in memory, for each of the `ROUNDS`."""

    cells: Array = field(default_factory=lambda: np.empty(0), compare=False)
    sizes: tuple[Static, ...] = ()
    # The strides and the offset, unless the layout is the identity.
    layout: tuple[tuple[Static, ...], Static] | None = None

    def strided(self) -> tuple[tuple[Static, ...], Static]:
        strides: list[Static] = [1]
        for size in reversed(self.sizes):
            strides.insert(0, times(strides[0], size))
        return self.layout or (tuple(strides[1:]), 0)

    def overlaps(self, other: "View") -> bool:
        return any(np.isin(a, b).any() for a, b in zip(self.cells, other.cells, strict=True))


class Views(Host):
    def __init__(self, d: Draws) -> None:
        super().__init__(d)
        self.cell_count = 0
        # The counter of a loop around this place, which goes from 0 to below `ROUNDS`.
        self.counter: str | None = None

    def type(self, whole: Value) -> str:
        assert isinstance(whole, View)
        layout = ""
        if whole.layout:
            strides, offset = whole.layout
            layout = f", strided<[{', '.join(map(spelled, strides))}], offset: {spelled(offset)}>"
        return f"memref<{'x'.join([*map(spelled, whole.sizes), whole.element])}{layout}>"

    def static_sizes(self, shape: Shape) -> tuple[Static, ...]:
        return tuple(None if self.is_dynamic(size) else size for size in shape)

    def memory(self, shape: Shape, element: str) -> View:
        cells = self.cell_count + np.arange(math.prod(shape)).reshape(shape)
        self.cell_count += cells.size
        rounds = np.stack([cells] * ROUNDS)
        return View(self.fresh(), element, BOUND, shape, rounds, self.static_sizes(shape))

    def input(self, d: Draws, shape: Shape, element: str) -> View:
        view = self.memory(shape, element)
        self.parameter(view.name, self.type(view), random_array(d, shape, element))
        return view

    def derive(self, like: View, text: str) -> View:
        return replace(like, name=self.emit(f"{text} {self.type(like)}"))

    def subview(self, d: Draws, x: View, shape: Shape, dropped: Sequence[int] = ()) -> View:
        """A random part of `x`. The sizes in `shape` are 1 at the axes that are `dropped`."""
        starts, steps, picks = [], [], []
        for size, whole in zip(shape, x.shape, strict=True):
            step = d.choice([n for n in [1, 1, 1, 2, 3] if (size - 1) * n < whole])
            room = whole - 1 - (size - 1) * step
            if self.counter and room >= ROUNDS - 1 and d.chance(0.7):
                first = d.randint(0, room - ROUNDS + 1)
                starts.append(
                    self.emit(f"arith.addi {self.counter}, {self.position(first)} : index")
                )
                firsts = [first + n for n in range(ROUNDS)]
            else:
                firsts = [d.choice([0, room, d.randint(0, room)])] * ROUNDS
                starts.append(self.amount(d, firsts[0]))
            steps.append(self.amount(d, step))
            picks.append([slice(n, n + (size - 1) * step + 1, step) for n in firsts])
        kept = [axis for axis in range(len(shape)) if axis not in dropped]
        sizes = [self.size(size) if axis in kept else "1" for axis, size in enumerate(shape)]
        # MLIR mistakes which axes are dropped, and may crash, if others have a static size of 1.
        if dropped:
            sizes = [
                self.argument(1) if n in kept and shape[n] == 1 else s for n, s in enumerate(sizes)
            ]
        strides, offset = x.strided()
        for start, stride in zip(starts, strides, strict=True):
            offset = plus(offset, times(static(start), stride))
        shape = tuple(shape[axis] for axis in kept)
        cells = [x.cells[n][tuple(p[n] for p in picks)].reshape(shape) for n in range(ROUNDS)]
        layout = (tuple(times(strides[axis], static(steps[axis])) for axis in kept), offset)
        like = replace(x, shape=shape, cells=np.stack(cells), layout=layout)
        like = replace(like, sizes=tuple(static(sizes[axis]) for axis in kept))
        place = " ".join(f"[{', '.join(numbers)}]" for numbers in [starts, sizes, steps])
        return self.derive(like, f"memref.subview {x.name}{place} : {self.type(x)} to")

    def part(self, d: Draws, x: View) -> View:
        dropped = [axis for axis in range(len(x.shape)) if d.chance(0.2)][: len(x.shape) - 1]
        sizes = [d.choice([size, d.randint(1, size)]) for size in x.shape]
        return self.subview(
            d, x, tuple(1 if n in dropped else s for n, s in enumerate(sizes)), dropped
        )

    def transposed(self, d: Draws, x: View) -> View:
        order = d.sample(range(len(x.shape)), len(x.shape))
        (strides, offset), cells = x.strided(), x.cells.transpose([0, *(n + 1 for n in order)])
        sizes, layout = tuple(x.sizes[n] for n in order), (tuple(strides[n] for n in order), offset)
        like = replace(x, shape=cells.shape[1:], cells=cells, sizes=sizes, layout=layout)
        before, after = (", ".join(f"d{n}" for n in axes) for axes in [sorted(order), order])
        return self.derive(
            like, f"memref.transpose {x.name} ({before}) -> ({after}) : {self.type(x)} to"
        )

    def cast_to(self, x: View, like: View) -> View:
        return self.derive(like, f"memref.cast {x.name} : {self.type(x)} to")

    def obscured(self, d: Draws, x: View) -> View:
        """The type forgets its strides and offset."""
        return self.cast_to(x, replace(x, layout=((None,) * len(x.shape), None)))

    def joined(self, x: View, groups: list[list[int]]) -> View:
        shape = tuple(math.prod(x.shape[axis] for axis in group) for group in groups)
        known = [None not in [x.sizes[axis] for axis in group] for group in groups]
        sizes = tuple(
            size if is_known else None for size, is_known in zip(shape, known, strict=True)
        )
        return replace(x, shape=shape, cells=x.cells.reshape(ROUNDS, *shape), sizes=sizes)

    def collapsed(self, d: Draws, x: View) -> View:
        """`x` has the identity layout, as it does in `expanded` and `reinterpreted`."""
        groups = random_groups(d, len(x.shape))
        text = f"memref.collapse_shape {x.name} {groups} : {self.type(x)} into"
        return self.derive(self.joined(x, groups), text)

    def expanded(self, d: Draws, x: View) -> View:
        shape, groups = random_factors(d, x.shape)
        like = replace(
            x, shape=shape, cells=x.cells.reshape(ROUNDS, *shape), sizes=self.static_sizes(shape)
        )
        source, sizes = self.cast_to(x, self.joined(like, groups)), ", ".join(map(self.size, shape))
        text = f"memref.expand_shape {source.name} {groups} output_shape [{sizes}]"
        split = self.derive(like, f"{text} : {self.type(source)} into")
        casts = [
            (v.name, self.type(v), self.type(replace(v, sizes=v.shape))) for v in [source, split]
        ]
        self.rewrite_last(static_expansion("memref", casts[0], casts[1], groups, shape))
        return split

    def reinterpreted(self, d: Draws, x: View) -> View:
        """Rows of the memory, with gaps between them."""
        count = math.prod(x.shape)
        first = d.randrange((count + 1) // 2)
        stride = d.randint(1, count - first)
        shape = (min((count - first) // stride, 9), d.randint(1, min(stride, 9)))
        places = first + stride * np.arange(shape[0])[:, None] + np.arange(shape[1])
        offset, step = self.amount(d, first), self.amount(d, stride)
        cells, layout = x.cells.reshape(ROUNDS, -1)[:, places], ((static(step), 1), static(offset))
        like = replace(x, shape=shape, cells=cells, sizes=self.static_sizes(shape), layout=layout)
        place = (
            f"offset: [{offset}], sizes: [{', '.join(map(self.size, shape))}], strides: [{step}, 1]"
        )
        return self.derive(like, f"memref.reinterpret_cast {x.name} to {place} : {self.type(x)} to")

    def random_view(self, d: Draws, x: View) -> View:
        for _ in range(d.choice([0, 1, 1, 2, 3])):
            ways = [self.part] * 5 + [self.transposed, self.obscured]
            if x.layout is None:
                ways += [self.collapsed, self.expanded] * 2 + [self.reinterpreted]
            x = d.choice(ways)(d, x)
        return x

    def load(self, x: View, indices: Sequence[str]) -> Value:
        read = self.emit(f"memref.load {x.name}[{', '.join(indices)}] : {self.type(x)}")
        return Value(read, x.element, BOUND)

    def storable(self, value: Value, x: View) -> Value:
        return self.limited(self.convert(value, x.element), BOUND)

    def store(self, value: Value, x: View, indices: Sequence[str]) -> None:
        name = self.storable(value, x).name
        self.lines.append(f"memref.store {name}, {x.name}[{', '.join(indices)}] : {self.type(x)}")

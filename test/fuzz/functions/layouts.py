"""Ops that give a tensor another rank or layout."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ..program import Draws
from .graph import Graph
from .scalars import Shape, Value

# A value's name, its type, and that type with static sizes.
Cast = tuple[str, str, str]


def own_type(shape: Shape, is_dynamic: Sequence[bool], element: str) -> str:
    """A type that an op dictates, whichever sizes the function has made dynamic."""
    sizes = ["?" if dynamic else str(n) for n, dynamic in zip(shape, is_dynamic, strict=True)]
    return f"tensor<{'x'.join([*sizes, element])}>"


def random_groups(d: Draws, rank: int) -> list[list[int]]:
    groups = [[0]]
    for axis in range(1, rank):
        if d.chance(0.6):
            groups[-1].append(axis)
        else:
            groups.append([axis])
    return groups


def random_factors(d: Draws, shape: Shape) -> tuple[Shape, list[list[int]]]:
    """A shape with some axes split, and the new axes of each old one."""
    sizes: list[int] = []
    groups = []
    for size in shape:
        first = len(sizes)
        while len(sizes) < 4 and d.chance(0.4):
            sizes.append(d.choice([n for n in range(1, 20) if size % n == 0]))
            size //= sizes[-1]
        sizes.append(size)
        groups.append(list(range(first, len(sizes))))
    return tuple(sizes), groups


def collapsed_type(g: Graph, x: Value, groups: list[list[int]]) -> tuple[Shape, str]:
    shape = tuple(math.prod(x.shape[axis] for axis in group) for group in groups)
    is_dynamic = [any(g.is_dynamic(x.shape[axis]) for axis in group) for group in groups]
    return shape, own_type(shape, is_dynamic, x.element)


def collapse(g: Graph, d: Draws, x: Value) -> Value:
    groups = random_groups(d, len(x.shape))
    shape, ty = collapsed_type(g, x, groups)
    joined = g.emit(f"tensor.collapse_shape {x.name} {groups} : {g.type(x)} into {ty}")
    return g.define(replace(x, shape=shape), f"tensor.cast {joined} : {ty} to")


def static_expansion(
    dialect: str, source: Cast, result: Cast, groups: list[list[int]], shape: Shape
) -> str:
    """`expand_shape` between static types. MLIR crashes on a group with two dynamic sizes."""
    (old, old_type, before), (new, new_type, after) = source, result
    return (
        f"{new}_a = {dialect}.cast {old} : {old_type} to {before}\n"
        f"{new}_b = {dialect}.expand_shape {new}_a {groups} output_shape {list(shape)}"
        f" : {before} into {after}\n"
        f"{new} = {dialect}.cast {new}_b : {after} to {new_type}"
    )


def expand(g: Graph, d: Draws, x: Value) -> Value:
    shape, groups = random_factors(d, x.shape)
    split = replace(x, shape=shape)
    _, ty = collapsed_type(g, split, groups)
    source = g.emit(f"tensor.cast {x.name} : {g.type(x)} to {ty}")
    sizes = ", ".join(map(g.size, shape))
    text = f"tensor.expand_shape {source} {groups} output_shape [{sizes}] : {ty} into"
    split = g.define(split, text)
    before, after = (own_type(v.shape, [False] * len(v.shape), x.element) for v in [x, split])
    g.rewrite_last(
        static_expansion(
            "tensor", (source, ty, before), (split.name, g.type(split), after), groups, shape
        )
    )
    return split


def layer(g: Graph, x: Value, axis: int, start: str) -> tuple[Value, str]:
    """What one index of `axis` selects, without that axis, and its offsets, sizes and strides."""
    starts, sizes = ["0"] * len(x.shape), list(map(g.size, x.shape))
    starts[axis], sizes[axis] = start, "1"
    place = f"[{', '.join(starts)}] [{', '.join(sizes)}] {[1] * len(x.shape)}"
    return replace(x, shape=x.shape[:axis] + x.shape[axis + 1 :]), place


def extract_layer(g: Graph, d: Draws, x: Value) -> Value:
    """Which layer may depend on an element, for which the host must wait."""
    axis = d.randrange(len(x.shape))
    start = g.amount(d, d.randrange(x.shape[axis]))
    if d.chance(0.3):
        start = g.index_below(g.any_element(d, d.choice(g.tensors)), x.shape[axis])
    like, place = layer(g, x, axis, start)
    return g.define(like, f"tensor.extract_slice {x.name}{place} : {g.type(x)} to")


def move_layer(g: Graph, d: Draws, x: Value) -> Value:
    """Overwrites one layer with another of the same tensor."""
    axis = d.randrange(len(x.shape))
    like, source = layer(g, x, axis, g.amount(d, d.randrange(x.shape[axis])))
    _, target = layer(g, x, axis, g.amount(d, d.randrange(x.shape[axis])))
    part = g.define(like, f"tensor.extract_slice {x.name}{source} : {g.type(x)} to")
    return g.define(
        x, f"tensor.insert_slice {part.name} into {x.name}{target} : {g.type(part)} into"
    )


class Tiling:
    """How `linalg.pack` lays out a tensor. The reference gets the same as index arithmetic."""

    def __init__(self, g: Graph, d: Draws, x: Value) -> None:
        self.g, self.rank = g, len(x.shape)
        axes = d.sample(range(self.rank), d.randint(1, min(self.rank, 2)))
        self.tiles = {axis: d.choice([1, 2, 3, 4, 8]) for axis in axes}
        self.order = d.sample(range(self.rank), self.rank)
        outer = [-(-x.shape[axis] // self.tiles.get(axis, 1)) for axis in self.order]
        self.packed = replace(x, shape=(*outer, *self.tiles.values()), bound=x.bound + 1)
        sizes = ", ".join(map(g.size, self.tiles.values()))
        self.text = (
            f"outer_dims_perm = {self.order} inner_dims_pos = {axes} inner_tiles = [{sizes}]"
        )

    def generate(self, like: Value, indices: list[str], body: list[str], element: str) -> str:
        head = f"^bb0({', '.join(f'{index}: index' for index in indices)}):"
        text = " ".join([head, *body, f"tensor.yield {element} : {like.element}"])
        sizes = self.g.dynamic_sizes(like.shape)
        return f"{like.name} = tensor.generate {sizes} {{ {text} }} : {self.g.type(like)}"

    def pack(self, x: Value) -> Value:
        g = self.g
        padding, empty = g.scalar(1, x.element), g.empty(self.packed.shape, x.element)
        packed = g.define(
            self.packed,
            f"linalg.pack {x.name} padding_value({padding.name} : {x.element}) {self.text}"
            f" into {empty.name} : {g.type(x)} ->",
        )
        indices = [f"%outer{axis}" for axis in self.order] + [f"%inner{a}" for a in self.tiles]
        body, place, read = [], [f"%outer{axis}" for axis in range(self.rank)], "%read"
        for axis, tile in self.tiles.items():
            place[axis], last = f"%place{axis}", x.shape[axis] - 1
            operands = f"(%outer{axis}, %inner{axis})"
            body += [
                f"%whole{axis} = affine.apply affine_map<(o, i) -> (o * {tile} + i)>{operands}",
                f"%place{axis} = affine.min affine_map<(n) -> (n, {last})>(%whole{axis})",
                f"%inside{axis} = arith.cmpi eq, %whole{axis}, %place{axis} : index",
            ]
        body.append(f"%read = tensor.extract {x.name}[{', '.join(place)}] : {g.type(x)}")
        for axis in self.tiles:
            body.append(
                f"%kept{axis} = arith.select %inside{axis}, {read}, {padding.name} : {x.element}"
            )
            read = f"%kept{axis}"
        g.rewrite_last(self.generate(packed, indices, body, read))
        return packed

    def unpack(self, packed: Value, shape: Shape) -> Value:
        g = self.g
        empty = g.empty(shape, packed.element)
        x = g.define(
            replace(packed, shape=shape),
            f"linalg.unpack {packed.name} {self.text} into {empty.name} : {g.type(packed)} ->",
        )
        body = [
            f"%{name}{axis} = affine.apply affine_map<(n) -> (n {op} {self.tiles.get(axis, 1)})>(%at{axis})"
            for axis in range(self.rank)
            for name, op in [("outer", "floordiv"), ("inner", "mod")]
        ]
        place = [f"%outer{axis}" for axis in self.order] + [f"%inner{a}" for a in self.tiles]
        body.append(f"%read = tensor.extract {packed.name}[{', '.join(place)}] : {g.type(packed)}")
        g.rewrite_last(self.generate(x, [f"%at{a}" for a in range(self.rank)], body, "%read"))
        return x


def pack(g: Graph, d: Draws, x: Value) -> Value:
    return Tiling(g, d, x).pack(x)


def unpack(g: Graph, d: Draws, x: Value) -> Value:
    tiling = Tiling(g, d, x)
    packed = tiling.pack(x) if d.chance(0.5) else g.input(d, tiling.packed.shape, x.element)
    return tiling.unpack(packed, x.shape)

"""The tensor dialect's ops, which move elements and compute nothing."""

import math
from dataclasses import replace

from ..program import Draws
from .graph import Graph, random_shape
from .host import Host, dims
from .scalars import Shape, Value


def pad(g: Graph, d: Draws, x: Value) -> Value:
    low, high = ([d.choice([0, 0, 1, 2]) for _ in x.shape] for _ in range(2))
    shape = tuple(map(sum, zip(low, x.shape, high, strict=True)))
    value, indices = g.scalar(d.choice([0, 0, 1]), x.element), [g.fresh() for _ in shape]
    region = f"^bb0({', '.join(f'{i}: index' for i in indices)}): tensor.yield {value.name} : {x.element}"
    # The op's own type is static exactly where its operand's is.
    sizes = [
        ("?" if g.is_dynamic(old) else str(new)) for old, new in zip(x.shape, shape, strict=True)
    ]
    own_type = f"tensor<{'x'.join([*sizes, x.element])}>"
    padded = g.emit(
        f"tensor.pad {x.name} low{low} high{high} {{ {region} }} : {g.type(x)} to {own_type}"
    )
    return g.define(
        replace(x, shape=shape, bound=x.bound + 1), f"tensor.cast {padded} : {own_type} to"
    )


def window(g: Host, d: Draws, x: Value) -> tuple[Shape, str]:
    """The shape of a random part of `x`, and its offsets, sizes and strides."""
    starts = [d.choice([0, 0, d.randrange(size), min(4, size - 1)]) for size in x.shape]
    steps = [d.choice([1, 1, 1, 2, 3]) for _ in x.shape]
    most = [len(range(*bounds)) for bounds in zip(starts, x.shape, steps, strict=True)]
    shape = tuple(d.choice([size, size, d.randint(1, size)]) for size in most)
    lists = [
        [g.amount(d, n) for n in starts],
        list(map(g.size, shape)),
        [g.amount(d, n) for n in steps],
    ]
    return shape, " ".join(f"[{', '.join(numbers)}]" for numbers in lists)


def extract_slice(g: Graph, d: Draws, x: Value) -> Value:
    shape, place = window(g, d, x)
    return g.define(
        replace(x, shape=shape), f"tensor.extract_slice {x.name}{place} : {g.type(x)} to"
    )


def insert_slice(g: Graph, d: Draws, x: Value) -> Value:
    shape, place = window(g, d, x)
    part = g.input(d, shape, x.element)
    text = f"tensor.insert_slice {part.name} into {x.name}{place} : {g.type(part)} into"
    return g.define(replace(x, bound=max(x.bound, part.bound)), text)


def concat(g: Graph, d: Draws, x: Value) -> Value:
    axis = d.randrange(len(x.shape))
    parts = [x if d.chance(0.3) else g.input(d, x.shape_with(axis, d.randint(1, 5)), x.element), x]
    d.shuffle(parts)
    joined = replace(
        x, shape=x.shape_with(axis, sum(p.shape[axis] for p in parts)), bound=max(x.bound, 3)
    )
    names, types = ", ".join(p.name for p in parts), ", ".join(map(g.type, parts))
    return g.define(joined, f"tensor.concat dim({axis}) {names} : ({types}) ->")


def reshape(g: Graph, d: Draws, x: Value) -> Value:
    count, sizes = math.prod(x.shape), []
    for _ in range(d.randint(0, 3)):
        sizes.append(d.choice([size for size in range(1, 130) if count % size == 0]))
        count //= sizes[-1]
    sizes.insert(d.randint(0, len(sizes)), count)
    return reshape_to(g, x, tuple(sizes))


def reshape_to(g: Graph, x: Value, sizes: Shape) -> Value:
    numbers = [g.argument(n) if g.is_dynamic(n) else g.position(n) for n in sizes]
    ty = f"tensor<{len(sizes)}xindex>"
    shape = g.emit(f"tensor.from_elements {', '.join(numbers)} : {ty}")
    return g.define(
        replace(x, shape=sizes), f"tensor.reshape {x.name}({shape}) : ({g.type(x)}, {ty}) ->"
    )


def gather(g: Graph, d: Draws, x: Value) -> Value:
    """Looks up along one axis, as an embedding does."""
    axis, loops = d.randrange(len(x.shape)), range(len(x.shape))
    keys = g.input(d, random_shape(d, 1, 2 * x.shape[axis]), d.choice(["i32", "i64"]))
    shape = (*x.shape[:axis], *keys.shape, *x.shape[axis + 1 :])

    def body(values: list[Value]) -> list[Value]:
        key = g.arithmetic("remui", values[0], g.scalar(x.shape[axis], keys.element), 0)
        indices = [g.emit(f"linalg.index {loop} : index") for loop in loops]
        indices[axis] = g.emit(f"arith.index_cast {key.name} : {keys.element} to index")
        return [g.element_at(x, indices)]

    return g.generic(
        len(shape), [(keys, dims([axis]))], [(g.empty(shape, x.element), dims(loops))], body
    )[0]

"""Long chains of ops that only move elements, and so fuse into one index for each element.

Each transpose and reshape multiplies the strides in that index, until their products pass 2^31,
2^32 and 2^63 on a tensor of modest size.
"""

import math
from dataclasses import replace

from ..program import Draws, Program
from . import layouts, movement
from .graph import SIZES, Graph, Operation
from .graphs import transpose
from .scalars import Shape, Value

# The sizes of the short axes, and the elements of the whole.
FACTORS = [2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 31]
COUNTS = [200, 5000, 70_000, 200_000, 200_000, 400_000]
MOST_ELEMENTS = 1_000_000


def regrouped(g: Graph, d: Draws, x: Value, shape: Shape) -> Value:
    if any(map(g.is_dynamic, [*x.shape, *shape, math.prod(shape)])) or d.chance(0.3):
        return movement.reshape_to(g, x, shape)
    whole, parts = ([list(range(len(sizes)))] for sizes in [x.shape, shape])
    flat = replace(x, shape=(math.prod(shape),))
    if len(x.shape) > 1:
        x = g.define(flat, f"tensor.collapse_shape {x.name} {whole} : {g.type(x)} into")
    if len(shape) == 1:
        return x
    text = f"tensor.expand_shape {x.name} {parts} output_shape {list(shape)} : {g.type(x)} into"
    return g.define(replace(x, shape=shape), text)


def shuffle(g: Graph, d: Draws, x: Value) -> Value:
    """A transpose whose elements get the old shape again, as in a channel shuffle."""
    order = list(range(len(x.shape)))
    turn = d.randrange(1, max(len(order), 2))
    return regrouped(g, d, transpose(g, d, x, order[turn:] + order[:turn]), x.shape)


def split_anew(g: Graph, d: Draws, x: Value) -> Value:
    count, sizes = math.prod(x.shape), []
    for _ in range(d.randint(1, 3)):
        sizes.append(d.choice([n for n in range(2, 40) if count % n == 0] or [1]))
        count //= sizes[-1]
    sizes.insert(d.randint(0, len(sizes)), count)
    return regrouped(g, d, x, tuple(sizes))


def trim(g: Graph, d: Draws, x: Value) -> Value:
    """A slice that keeps most elements, so that the chain stays large."""
    axis = x.shape.index(max(x.shape))
    start, step = min(d.randint(0, 5), x.shape[axis] - 1), d.choice([1, 1, 2])
    shape = x.shape_with(axis, len(range(start, x.shape[axis], step)))
    starts, steps = [0] * len(shape), [1] * len(shape)
    starts[axis], steps[axis] = start, step
    place = f"{starts} [{', '.join(map(g.size, shape))}] {steps}"
    text = f"tensor.extract_slice {x.name}{place} : {g.type(x)} to"
    return g.define(replace(x, shape=shape), text)


def pad(g: Graph, d: Draws, x: Value) -> Value:
    fits = math.prod(size + 4 for size in x.shape) <= MOST_ELEMENTS
    return movement.pad(g, d, x) if fits else trim(g, d, x)


RESHUFFLES: list[Operation] = [*[shuffle] * 6, transpose, split_anew]
OPERATIONS: list[Operation] = [*RESHUFFLES, trim, pad, movement.extract_slice, layouts.expand]


def generate(d: Draws, name: str) -> Program:
    g = Graph(d, ["i32"], SIZES)
    shape = [d.choice(FACTORS) for _ in range(d.choice([1, 1, 2]))]
    long = max(d.choice(COUNTS) // math.prod(shape), 2)
    shape.insert(d.randint(0, len(shape)), d.choice([long, long + 1, 1 << long.bit_length() - 1]))
    x, operations = g.input(d, tuple(shape), "i32"), d.choice([RESHUFFLES, OPERATIONS])
    for _ in range(d.randint(3, 14)):
        if part := d.part():
            x = part.choice(operations)(g, part, x)

    return g.program(name, [(x, g.type(x))])

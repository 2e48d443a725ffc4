"""Longer functions on small tensors, with the rarer ops and with control flow on the host."""

import math
from dataclasses import replace

from ..program import Draws, Program
from . import control, irregular, layouts, tensors
from .graph import ELEMENTS, Graph, Operation
from .scalars import EXACT, Value

SIZES = [1, 1, 2, 2, 3, 4, 4, 5, 6, 8, 9]
# These reach the schedules that work on tiles.
TILED_SIZES = [1, 4, 8, 8, 9, 12, 14]


def splat(g: Graph, d: Draws, x: Value) -> Value:
    """The host computes a scalar from elements, and a tensor is filled with it."""
    scalar = g.combine(d, g.any_element(d, x), g.any_element(d, d.choice(g.tensors)))
    sizes = g.dynamic_sizes(x.shape)
    text = f"tensor.splat {scalar.name}{f'[{sizes}]' if sizes else ''} :"
    return irregular.blend(g, d, x, g.define(replace(x, bound=scalar.bound), text))


def insert(g: Graph, d: Draws, x: Value) -> Value:
    for _ in range(d.randint(1, 3)):
        scalar = g.combine(d, g.any_element(d, x), g.any_element(d, d.choice(g.tensors)))
        place = [d.choice([g.argument, g.position])(d.randrange(size)) for size in x.shape]
        text = f"tensor.insert {scalar.name} into {x.name}[{', '.join(place)}] :"
        x = g.define(replace(x, bound=max(x.bound, scalar.bound)), text)
    return x


def collect(g: Graph, d: Draws, x: Value) -> Value:
    shape = d.choice([(1,), (3,), (2, 2), (2, 1, 3)])
    scalars = [
        g.any_element(d, x) if d.chance(0.5) else g.scalar(d.randint(-3, 3), x.element)
        for _ in range(math.prod(shape))
    ]
    ty = layouts.own_type(shape, [False] * len(shape), x.element)
    whole = g.emit(f"tensor.from_elements {', '.join(s.name for s in scalars)} : {ty}")
    return g.define(
        replace(x, shape=shape, bound=max(x.bound, 3)), f"tensor.cast {whole} : {ty} to"
    )


def computed_region(g: Graph, d: Draws, x: Value) -> Value:
    """Writes the block of an op that asks for each element by its index, and gives that element."""
    indices = [g.fresh() for _ in x.shape]
    g.lines.append(f"^bb0({', '.join(f'{index}: index' for index in indices)}):")
    place = [g.index_below(g.from_index(d.choice(indices)), size) for size in x.shape]
    element = g.combine(d, g.element_at(x, place), g.from_index(d.choice(indices)))
    g.lines.append(f"tensor.yield {element.name} : {x.element}")
    return element


def generate_elements(g: Graph, d: Draws, x: Value) -> Value:
    result = replace(x, name=g.fresh(), shape=tuple(d.choice(SIZES) for _ in x.shape))
    g.lines.append(f"{result.name} = tensor.generate {g.dynamic_sizes(result.shape)} {{")
    element = computed_region(g, d, x)
    g.lines.append(f"}} : {g.type(result)}")
    return replace(result, bound=element.bound)


def pad_by_arguments(g: Graph, d: Draws, x: Value) -> Value:
    """The amounts may be dynamic, and the padding depends on its position."""
    low, high = ([d.choice([0, 0, 1, 2]) for _ in x.shape] for _ in range(2))
    shape, name = tuple(map(sum, zip(low, x.shape, high, strict=True))), g.fresh()
    amounts = [[g.amount(d, n) for n in side] for side in [low, high]]
    is_dynamic = [
        g.is_dynamic(size) or "%" in before + after
        for size, before, after in zip(x.shape, *amounts, strict=True)
    ]
    ty = layouts.own_type(shape, is_dynamic, x.element)
    before, after = (", ".join(side) for side in amounts)
    g.lines.append(f"{name} = tensor.pad {x.name} low[{before}] high[{after}] {{")
    bound = max(computed_region(g, d, x).bound, x.bound)
    g.lines.append(f"}} : {g.type(x)} to {ty}")
    return g.define(replace(x, shape=shape, bound=bound), f"tensor.cast {name} : {ty} to")


def transpose(g: Graph, d: Draws, x: Value, order: list[int] | None = None) -> Value:
    order = order or d.sample(range(len(x.shape)), len(x.shape))
    empty = g.empty(tensors.sized(x.shape, order), x.element)
    text = f"linalg.transpose ins{g.operands([x])} outs{g.operands([empty])} permutation = {order}"
    return replace(x, name=g.emit(text), shape=empty.shape)


def broadcast(g: Graph, d: Draws, x: Value) -> Value:
    axis = d.randint(0, len(x.shape))
    empty = g.empty((*x.shape[:axis], d.choice(SIZES), *x.shape[axis:]), x.element)
    text = f"linalg.broadcast ins{g.operands([x])} outs{g.operands([empty])} dimensions = {[axis]}"
    return replace(x, name=g.emit(text), shape=empty.shape)


def whole_arithmetic(g: Graph, d: Draws, x: Value) -> Value:
    """`arith` on tensors, with an earlier one of the same type."""
    most = EXACT.get(x.element, 0) // 2
    other = d.choice([t for t in [x, *g.tensors] if (t.shape, t.element) == (x.shape, x.element)])
    x, other = g.within(x, most), g.within(other, most)
    op = d.choice(["addf", "subf", "maximumf"] if x.is_float else ["subi", "muli", "xori"])
    text = f"arith.{op} {x.name}, {other.name} :"
    # MLIR folds `x - x` to a constant, even if its size is dynamic.
    if other == x and op in ["subi", "xori"]:
        text = f"arith.addi {x.name}, {x.name} :"
    return g.define(replace(x, bound=x.bound + other.bound), text)


def blend(g: Graph, d: Draws, x: Value) -> Value:
    return irregular.blend(g, d, x, d.choice(g.tensors))


def capture(g: Graph, d: Draws, x: Value) -> Value:
    """An op whose body uses an element, often of a tensor that it also reads whole."""
    g.captured = [g.any_element(d, d.choice([x, d.choice(g.tensors)]))]
    result = d.choice([tensors.map_, tensors.map_, tensors.reduce])(g, d, x)
    g.captured = []
    return result


STRAIGHT: list[Operation] = [
    *tensors.OPERATIONS,
    *[splat, insert, collect, generate_elements, pad_by_arguments],
    *[capture] * 4,
    *[transpose, transpose, broadcast, whole_arithmetic, blend],
    *[layouts.collapse, layouts.expand, layouts.extract_layer, layouts.move_layer],
    *[layouts.pack, layouts.unpack],
    *[irregular.read_oddly, irregular.write_oddly] * 2,
    *[irregular.scatter_sums, irregular.recur, irregular.fold_twice],
    *[control.scan, control.grow, control.through_nothing],
]


def with_control(inner: list[Operation]) -> list[Operation]:
    around = control.Control(inner)
    return [*STRAIGHT, *[around.branch, around.count, around.converge] * 2]


OPERATIONS = with_control(with_control(STRAIGHT))


def generate(d: Draws, name: str) -> Program:
    g = Graph(d, [*ELEMENTS, "bf16", "bf16"], d.choice([SIZES, TILED_SIZES]))
    shape = tuple(d.choice(g.sizes) for _ in range(d.choice([1, 2, 2, 2, 3])))
    g.tensors.append(g.input(d, shape, d.choice(g.elements)))
    g.extend(d, OPERATIONS, d.randint(4, 10), control.MOST_ELEMENTS)
    return g.finish(d, name)

"""Functions of linalg and tensor ops, with awkward shapes, layouts and types."""

import math
from dataclasses import replace

from ..program import Draws, Program
from . import movement
from .graph import ELEMENTS, MOST_ELEMENTS, SIZES, Graph, Operation, random_shape
from .host import Mapped, dims
from .scalars import EXACT, Shape, Value

MOST_ITERATIONS = 3_000_000
FLOAT_FOLDS = ["addf", "addf", "maximumf", "minnumf"]
INTEGER_FOLDS = ["addi", "addi", "muli", "xori", "ori", "andi", "maxsi", "minui"]


def shuffled(d: Draws, loops: list[int]) -> list[int]:
    return d.sample(loops, len(loops)) if d.chance(0.35) else loops


def sized(sizes: Shape, loops: list[int]) -> Shape:
    return tuple(sizes[loop] for loop in loops)


def companion(g: Graph, d: Draws, sizes: Shape) -> Mapped:
    """An earlier tensor whose axes match some of the loops, or else a new one."""
    other, free, loops = d.choice(g.tensors), shuffled(d, list(range(len(sizes)))), []
    for size in other.shape:
        matching = [loop for loop in free if sizes[loop] == size and loop not in loops]
        loops += matching[:1]
    if len(loops) == len(other.shape) and d.chance(0.8):
        return other, dims(loops)
    loops = [loop for loop in free if d.chance(0.7)]
    shape, index = list(sized(sizes, loops)), dims(loops)
    if loops and d.chance(0.3):
        axis = d.randrange(len(loops))
        size, dim = shape[axis], index[axis]
        shape[axis], index[axis] = d.choice(
            [(size + 3, f"{dim} + 3"), ((size + 1) // 2, f"{dim} floordiv 2"), (1, "0")]
        )
    return g.input(d, tuple(shape), d.choice(g.elements)), index


def mix(g: Graph, d: Draws, elements: list[Value], loop_count: int) -> Value:
    value = elements[0]
    for other in [*elements[1:], *g.captured]:
        value = g.combine(d, value, other)
    if loop_count and d.chance(0.25):
        index = g.emit(f"linalg.index {d.randrange(loop_count)} : index")
        value = g.combine(d, value, g.from_index(index))
    return value


def map_(g: Graph, d: Draws, x: Value) -> Value:
    sizes, own = x.shape, list(range(len(x.shape)))
    if len(sizes) < 5 and d.chance(0.2) and math.prod(sizes) * 8 < MOST_ELEMENTS:
        sizes = (*sizes, d.randint(1, 8))
    order = shuffled(d, list(range(len(sizes))))
    inputs = [(x, dims(own)), *(companion(g, d, sizes) for _ in range(d.randint(0, 2)))]
    elements = [
        x.element if d.chance(0.7) else d.choice(g.elements) for _ in range(d.choice([1, 1, 2]))
    ]
    inits = [(g.empty(sized(sizes, order), element), dims(order)) for element in elements]

    def body(values: list[Value]) -> list[Value]:
        return [g.convert(mix(g, d, values[: len(inputs)], len(sizes)), e) for e in elements]

    *others, result = g.generic(len(sizes), inputs, inits, body)
    g.tensors += others
    return result


def summable(element: str, terms: int) -> str:
    """A type in which that many terms add exactly."""
    if element in EXACT:
        return "f32" if terms > {"f16": 200, "bf16": 20}.get(element, 0) else element
    return "i8" if element == "i1" else element


def start(g: Graph, d: Draws, shape: Shape, element: str) -> Value:
    return (
        g.input(d, shape, element)
        if d.chance(0.25)
        else g.filled(shape, element, d.choice([0, 0, 1, -2]))
    )


def reduce(g: Graph, d: Draws, x: Value) -> Value:
    loops = list(range(len(x.shape)))
    kept = shuffled(d, [loop for loop in loops if d.chance(0.5)])
    shape = sized(x.shape, kept)
    terms = math.prod(x.shape) // math.prod(shape)
    element = summable(x.element, terms)
    inputs = [(x, dims(loops)), *(companion(g, d, x.shape) for _ in range(d.choice([0, 0, 1])))]
    most = (EXACT.get(element, 0) - 3) // terms
    fold = d.choice(FLOAT_FOLDS if element in EXACT else INTEGER_FOLDS)
    inits = [(start(g, d, shape, element), dims(kept))]
    finds_position = d.chance(0.12) and len(kept) < len(loops)
    if finds_position:
        inits.append((g.filled(shape, "i32", -1), dims(kept)))

    def body(values: list[Value]) -> list[Value]:
        term = g.limited(g.convert(mix(g, d, values[: len(inputs)], len(loops)), element), most)
        total = values[len(inputs)]
        if not finds_position:
            bound = term.bound * (terms if fold == "addf" else 1) + 3
            left, right = d.sample([total, term], 2)
            return [g.arithmetic(fold, left, right, bound)]
        # Only one loop's order is defined, so ties go to the larger position.
        loop = max(set(loops) - set(kept))
        here = g.from_index(g.emit(f"linalg.index {loop} : index")).name
        tests = ("cmpf ogt", "cmpf oeq") if term.is_float else ("cmpi sgt", "cmpi eq")
        wins, ties = (
            g.emit(f"arith.{test}, {term.name}, {total.name} : {element}") for test in tests
        )
        later = g.emit(f"arith.maxsi {here}, {values[-1].name} : i32")
        kept_position = g.emit(f"arith.select {ties}, {later}, {values[-1].name} : i32")
        best = g.arithmetic("maximumf" if term.is_float else "maxsi", total, term, term.bound + 3)
        return [best, Value(g.emit(f"arith.select {wins}, {here}, {kept_position} : i32"), "i32")]

    *others, result = g.generic(len(loops), inputs, inits, body)
    g.tensors += others
    if d.chance(0.5):
        return result
    # As in a softmax, the terms meet their total again.
    g.tensors.append(result)
    init = (g.empty(x.shape, x.element), dims(loops))
    pair = [(x, dims(loops)), (result, dims(kept))]
    return g.generic(len(loops), pair, [init], lambda values: [g.combine(d, *values[:2])])[0]


def multiply(
    g: Graph, d: Draws, sizes: Shape, first: Mapped, other: list[int], result: list[int]
) -> Value:
    """A sum of products with a new tensor. `other` and `result` are the loops of their axes."""
    (x, x_index), shape = first, sized(sizes, result)
    terms = math.prod(sizes) // math.prod(shape)
    element = "i32" if x.element in ["i8", "i16"] and d.chance(0.6) else summable(x.element, terms)
    x = g.within(x, (EXACT.get(element, 0) - 3) // (3 * terms))
    inputs = [(x, x_index), (g.input(d, sized(sizes, other), x.element), dims(other))]

    def body(values: list[Value]) -> list[Value]:
        a, b = (g.convert(value, element) for value in values[:2])
        suffix, bound = "f" if a.is_float else "i", a.bound * b.bound * terms + 3
        return [
            g.arithmetic(f"add{suffix}", values[2], g.arithmetic(f"mul{suffix}", a, b, 0), bound)
        ]

    init = (start(g, d, shape, element), dims(result))
    return g.generic(len(sizes), d.sample(inputs, 2), [init], body)[0]


def new_size(g: Graph, d: Draws, iterations: int, elements: int) -> int:
    room = min(MOST_ITERATIONS // iterations, MOST_ELEMENTS // elements)
    return d.choice([size for size in g.sizes if size <= max(room, 1)])


def contract(g: Graph, d: Draws, x: Value) -> Value:
    own = list(range(len(x.shape)))
    summed = d.sample(own, min(len(own), d.choice([1, 1, 1, 2])))
    rest = [loop for loop in own if loop not in summed]
    batch = [loop for loop in rest if d.chance(0.2)]
    sizes = (*x.shape, new_size(g, d, math.prod(x.shape), math.prod(sized(x.shape, rest))))
    other = batch + d.choice([[*summed, len(own)], [len(own), *summed]])
    result = shuffled(d, [*rest, len(own)])
    return multiply(g, d, sizes, (x, dims(own)), other, result)


def convolve(g: Graph, d: Draws, x: Value) -> Value:
    """Windows slide along one or two axes; a third may be summed, or be a depthwise channel."""
    if d.chance(0.6):
        x = movement.pad(g, d, x)
    own, sizes = list(range(len(x.shape))), list(x.shape)
    axes, index, weights = d.sample(own, len(own)), dims(own), []
    for axis in axes[: d.randint(1, 2)]:
        dilation, stride = d.choice([1, 1, 2]), d.choice([1, 1, 2, 3])
        window = min(d.randint(1, 4), (sizes[axis] - 1) // dilation + 1)
        sizes[axis] = (sizes[axis] - 1 - (window - 1) * dilation) // stride + 1
        index[axis] = f"d{axis} * {stride} + d{len(sizes)} * {dilation}"
        weights.append(len(sizes))
        sizes.append(window)
    channel, result = axes[len(weights) : len(weights) + 1], list(own)
    weights = shuffled(d, channel + weights)
    if channel and d.chance(0.7):
        result[channel[0]] = len(sizes)
        weights.insert(d.choice([0, len(weights)]), len(sizes))
        kept = math.prod(sizes[loop] for loop in own if loop != channel[0])
        sizes.append(new_size(g, d, math.prod(sizes), kept))
    return multiply(g, d, tuple(sizes), (x, index), weights, result)


def repeat(g: Graph, d: Draws, x: Value) -> Value:
    """A loop on the host that carries a tensor, and whose count is an argument."""
    x = g.within(x, 100)
    visible, carried = list(g.tensors), replace(x, name=g.fresh(), bound=100)
    zero, one = map(g.position, [0, 1])
    result, bounds = g.fresh(), f"{zero} to {g.argument(d.randint(0, 3))} step {one}"
    g.lines.append(
        f"{result} = scf.for {g.fresh()} = {bounds} iter_args({carried.name} = {x.name}) -> {g.type(x)} {{"
    )
    g.tensors.append(carried)
    same = dims(range(len(x.shape)))
    inputs = [(carried, same), companion(g, d, x.shape)]
    [following] = g.generic(
        len(same),
        inputs,
        [(carried, same)],
        lambda values: [g.limited(mix(g, d, values, len(same)), 100)],
    )
    g.lines += [f"scf.yield {following.name} : {g.type(x)}", "}"]
    g.tensors = visible
    return replace(carried, name=result)


OPERATIONS: list[Operation] = [
    *[map_, reduce, contract] * 3,
    *[convolve, movement.reshape] * 2,
    repeat,
    movement.pad,
    movement.extract_slice,
    movement.insert_slice,
    movement.concat,
    movement.gather,
]


def generate(d: Draws, name: str) -> Program:
    g = Graph(d, ELEMENTS, SIZES)
    g.tensors.append(g.input(d, random_shape(d, d.choice([1, 2, 2, 3, 3, 4])), d.choice(ELEMENTS)))
    g.extend(d, OPERATIONS, d.randint(2, 6), MOST_ELEMENTS)
    return g.finish(d, name)

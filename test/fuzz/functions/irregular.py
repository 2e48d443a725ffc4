"""Generic ops whose maps or bodies fit none of the fast schedules."""

import math
from dataclasses import replace

from ..program import Draws
from .graph import Graph
from .host import dims
from .scalars import EXACT, Value
from .tensors import companion, mix, start, summable


def with_own_sizes(g: Graph, x: Value) -> Value:
    """MLIR's bufferization takes a result's dynamic sizes from its map, wrongly for a sparse one."""
    same = g.define(x, f"tensor.cast {x.name} : {g.type(x)} to")
    g.rewrite_last(f"{same.name} = bufferization.alloc_tensor() copy({x.name}) : {g.type(x)}")
    return same


def read_oddly(g: Graph, d: Draws, x: Value) -> Value:
    """Reads backwards, in a circle, along a diagonal or at one index."""
    loops = dims(range(len(x.shape)))
    index = list(loops)
    for axis in d.sample(range(len(loops)), d.randint(1, min(2, len(loops)))):
        size, loop, other = x.shape[axis], loops[axis], d.randrange(len(loops))
        forms = [f"{size - 1} - {loop}", f"{loop} floordiv 2", f"{loop} ceildiv 2", str(size - 1)]
        forms += [loops[other]] if x.shape[other] == size else []
        # The verifier takes the largest index for the one of the last iteration.
        forms += [f"({loop} + {loops[other]} + 1) mod {size}", f"({loop} * 3) mod {size}"]
        index[axis] = d.choice(forms)
    inputs = [(x, index), (x, loops) if d.chance(0.5) else companion(g, d, x.shape)]
    init = (x if d.chance(0.3) else g.empty(x.shape, x.element), loops)
    return g.generic(len(loops), inputs, [init], lambda e: [mix(g, d, e[:2], len(loops))])[0]


def write_oddly(g: Graph, d: Draws, x: Value) -> Value:
    """Updates a part of a tensor: every other element, a diagonal, a window or one layer."""
    axis, loops = d.randrange(len(x.shape)), dims(range(len(x.shape)))
    size, loop, index = x.shape[axis], loops[axis], list(loops)
    length, index[axis] = d.choice(
        [(2 * size, f"{loop} * 2 + 1"), (size + 2, f"{loop} + 1"), (size, f"{size - 1} - {loop}")]
    )
    shape = x.shape_with(axis, length)
    if d.chance(0.4):
        extra, where = d.choice([(size, loop), (3, "1")]) if size < 20 else (2, "0")
        shape, index = (*shape, extra), [*index, where]
    init = x if shape == x.shape else start(g, d, shape, x.element)
    [result] = g.generic(
        len(loops), [(x, loops)], [(init, index)], lambda e: [mix(g, d, e, len(loops))], loops
    )
    return with_own_sizes(g, replace(result, bound=max(result.bound, init.bound)))


def scatter_sums(g: Graph, d: Draws, x: Value) -> Value:
    """Windows that overlap in the result, as in a transposed convolution."""
    axis, rank = d.randrange(len(x.shape)), len(x.shape)
    window, stride, element = d.randint(1, 3), d.randint(1, 3), summable(x.element, 3)
    x, loops = g.within(x, 20, element), dims(range(rank))
    index = list(loops)
    index[axis] = f"d{axis} * {stride} + d{rank}"
    init = start(g, d, x.shape_with(axis, (x.shape[axis] - 1) * stride + window), element)

    def body(values: list[Value]) -> list[Value]:
        suffix = "f" if x.is_float else "i"
        product = g.arithmetic(f"mul{suffix}", values[0], values[1], 0)
        return [g.arithmetic(f"add{suffix}", values[2], product, 183)]

    weights = (g.input(d, (window,), element), dims([rank]))
    return with_own_sizes(g, g.generic(rank + 1, [(x, loops), weights], [(init, index)], body)[0])


def recur(g: Graph, d: Draws, x: Value) -> Value:
    """A reduction along one axis whose terms cannot be regrouped."""
    axis, loops = d.randrange(len(x.shape)), dims(range(len(x.shape)))
    shape, kept = x.shape[:axis] + x.shape[axis + 1 :], loops[:axis] + loops[axis + 1 :]
    inits = [(start(g, d, shape, x.element), kept) for _ in range(d.randint(1, 2))]

    def body(values: list[Value]) -> list[Value]:
        term, totals = values[0], [replace(total, bound=100) for total in values[1:]]
        mixed = [
            mix(g, d, d.sample([total, term, totals[0]], d.randint(2, 3)), 0) for total in totals
        ]
        return [replace(g.limited(total, 100), bound=100) for total in mixed]

    *others, result = g.generic(len(loops), [(x, loops)], inits, body)
    g.tensors += others
    return result


def fold_twice(g: Graph, d: Draws, x: Value) -> Value:
    """One op with two results that keep different axes, or of which one keeps them all."""
    loops, terms = list(range(len(x.shape))), math.prod(x.shape)
    element = summable(x.element, terms)
    most = (EXACT.get(element, 0) - 3) // terms
    kept = [[loop for loop in loops if d.chance(0.6)] for _ in range(2)]
    inits = [(start(g, d, tuple(x.shape[n] for n in axes), element), dims(axes)) for axes in kept]

    def body(values: list[Value]) -> list[Value]:
        term = g.limited(g.convert(values[0], element), most)
        folds = ["addf", "maximumf"] if term.is_float else ["addi", "xori", "maxsi"]
        return [g.arithmetic(d.choice(folds), t, term, term.bound * terms + 3) for t in values[1:]]

    other, result = g.generic(len(loops), [(x, dims(loops))], inits, body)
    g.tensors.append(other)
    return result


def blend(g: Graph, d: Draws, x: Value, y: Value) -> Value:
    """A tensor like `x` that also depends on `y`, whatever its shape. Its floats are within 100."""
    loops = dims(range(len(x.shape)))

    def body(values: list[Value]) -> list[Value]:
        own = [g.emit(f"linalg.index {loop} : index") for loop in range(len(loops))]
        indices = [
            g.emit(f"arith.remui {own[axis % len(own)]}, {g.position(size)} : index")
            for axis, size in enumerate(y.shape)
        ]
        return [g.limited(g.combine(d, values[0], g.element_at(y, indices)), 100)]

    init = x if d.chance(0.5) else g.empty(x.shape, x.element)
    return g.generic(len(loops), [(x, loops)], [(init, loops)], body)[0]

"""Kernels that compute on vectors, and move them through strided memory."""

import math
from collections.abc import Callable
from dataclasses import replace

from ..program import Draws, Program
from . import lanes, transfers
from .lanes import Lanes
from .scalars import Value

THREADS = 5
MOST_LANES = 64

Operation = Callable[[Lanes, Draws, Value], Value]


def repeat(k: Lanes, d: Draws, x: Value) -> Value:
    """A loop that carries a vector, and whose count depends on the thread."""
    x, count = k.limited(x, 100), k.varying_index(d, 3)
    carried, result = (replace(x, name=k.fresh(), bound=100) for _ in range(2))
    k.lines.append(
        f"{result.name} = scf.for {k.fresh()} = {k.position(0)} to {count} step {k.position(1)}"
        f" iter_args({carried.name} = {x.name}) -> {x.type} {{"
    )
    visible, k.vectors = k.vectors, [*k.vectors, carried]
    extend(k, d, lanes.OPERATIONS + transfers.OPERATIONS, 2)
    following = k.limited(k.combine(d, carried, k.resized(d, k.vectors[-1], x.shape)), 100)
    k.vectors = visible
    k.lines += [f"scf.yield {following.name} : {x.type}", "}"]
    return result


def extend(k: Lanes, d: Draws, operations: list[Operation], count: int) -> None:
    for _ in range(count):
        if part := d.part():
            usable = [v for v in k.vectors if math.prod(v.shape) <= MOST_LANES]
            x = usable[-1] if part.chance(0.6) else part.choice(usable)
            k.vectors.append(part.choice(operations)(k, part, x))


def generate(d: Draws, name: str) -> Program:
    """Every vector is stored in the end, as `i32`s."""
    k = Lanes(d, THREADS)
    k.vectors.append(k.new_vector(d, lanes.random_shape(d), d.choice(k.elements)))
    extend(k, d, [*lanes.OPERATIONS, *transfers.OPERATIONS, repeat], d.randint(4, 9))
    counts = [math.prod(v.shape) for v in k.vectors]
    results = k.input(d, (THREADS, sum(counts)), "i32")
    for number, vector in enumerate(k.vectors):
        flat = k.convert(k.reshaped(vector, (counts[number],)), "i32")
        place = f"{results.name}[{k.thread}, {k.position(sum(counts[:number]))}]"
        k.lines.append(f"vector.store {flat.name}, {place} : {k.type(results)}, {flat.type}")
    k.close_launch()
    return k.program(name)

"""Functions on floats that round, with a bound on the error of each element.

Rows and columns differ in scale by powers of ten, so a small element that is wrong does not hide
behind a large one. The generator works out values and bounds as it writes each op.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from error_bounds import Bounded

from ..program import Draws, Program
from .graph import SIZES, Graph
from .host import dims
from .scalars import Shape, Value

LENGTHS = [*SIZES, 515, 1024, 4100]
MOST_ELEMENTS = 80_000
# Products and sums of numbers up to here stay far from overflow.
LARGEST = 1e12
# A bound above this share of the value shows little. Most elements of each tensor have a tighter one.
VAGUE = 1e-2


@dataclass(frozen=True)
class Tensor:
    """Of rank 2."""

    ir: Value
    known: Bounded


class Rounding(Graph):
    def new_input(self, d: Draws, shape: Shape) -> Tensor:
        generator, spread = d.numpy(), d.choice([0, 1, 3])
        data = generator.uniform(d.choice([-1, 0.1]), 1, shape)
        for along in [(shape[0], 1), (1, shape[1])]:
            data *= 10 ** generator.uniform(-spread, spread / 2, along)
        ir, array = Value(self.fresh(), "f32", 0, shape), data.astype(np.float32)
        self.parameter(ir.name, self.type(ir), array)
        return Tensor(ir, Bounded.exactly(array))

    def map(self, op: str, known: Bounded, *operands: Tensor) -> Tensor:
        """Axes of size 1 are broadcast."""
        shape, loops = known.value.shape, dims([0, 1])
        inputs = [
            (t.ir, [loops[n] if t.ir.shape[n] == shape[n] else "0" for n in [0, 1]])
            for t in operands
        ]

        def body(values: list[Value]) -> list[Value]:
            return [self.named(values[0], f"{op} {', '.join(v.name for v in values[:-1])} :")]

        return Tensor(self.generic(2, inputs, [(self.empty(shape, "f32"), loops)], body)[0], known)

    def fold(self, op: str, x: Tensor, axes: tuple[int, ...]) -> Tensor:
        """The axes stay, with size 1."""
        known = x.known.sum(axes) if op == "addf" else x.known.max(axes)
        known = known.moved(lambda array: np.expand_dims(array, axes))
        start = self.filled(known.value.shape, "f32", 0 if op == "addf" else -(10**30))
        kept = ["0" if axis in axes else f"d{axis}" for axis in [0, 1]]
        [ir] = self.generic(
            2,
            [(x.ir, dims([0, 1]))],
            [(start, kept)],
            lambda e: [self.arithmetic(op, e[0], e[1], 0)],
        )
        return Tensor(ir, known)

    def divide(self, x: Tensor, y: Tensor) -> Tensor:
        if y.known.least.min() < 1 / LARGEST:
            return x
        return self.map("arith.divf", x.known / y.known, x, y)


def arithmetic(g: Rounding, d: Draws, x: Tensor) -> Tensor:
    shape = tuple(d.choice([size, size, 1]) for size in x.ir.shape)
    y, op = g.new_input(d, shape), d.choice(["addf", "subf", "mulf", "mulf", "maximumf", "divf"])
    if op == "divf":
        return g.divide(x, y)
    ways = {"addf": Bounded.__add__, "subf": Bounded.__sub__, "mulf": Bounded.__mul__}
    return g.map(f"arith.{op}", ways.get(op, Bounded.maximum)(x.known, y.known), x, y)


def magnitude(g: Rounding, x: Tensor) -> Tensor:
    return g.map("math.absf", replace(x.known, value=np.abs(x.known.value)), x)


def function(g: Rounding, d: Draws, x: Tensor) -> Tensor:
    name = d.choice(["sqrt", "tanh", "exp" if x.known.largest.max() < 20 else "tanh"])
    x = magnitude(g, x) if name == "sqrt" else x
    return g.map(f"math.{name}", getattr(x.known, name)(), x)


def through_half(g: Rounding, _: Draws, x: Tensor) -> Tensor:
    if x.known.largest.max() > 60_000:
        return x
    half = g.define(replace(x.ir, element="f16"), f"arith.truncf {x.ir.name} : {g.type(x.ir)} to")
    return Tensor(g.define(x.ir, f"arith.extf {half.name} : {g.type(half)} to"), x.known.as_half())


def transpose(g: Rounding, _: Draws, x: Tensor) -> Tensor:
    init = (g.empty(x.ir.shape[::-1], "f32"), dims([1, 0]))
    [ir] = g.generic(2, [(x.ir, dims([0, 1]))], [init], lambda e: e[:1])
    return Tensor(ir, x.known.moved(np.transpose))


def reduce(g: Rounding, d: Draws, x: Tensor) -> Tensor:
    return g.fold(d.choice(["addf", "addf", "maximumf"]), x, d.choice([(0,), (1,), (1,), (0, 1)]))


def multiply(g: Rounding, d: Draws, x: Tensor) -> Tensor:
    rows, depth = x.ir.shape
    columns = d.choice([n for n in SIZES if n * max(rows, depth) <= MOST_ELEMENTS])
    y, start = g.new_input(d, (depth, columns)), g.filled((rows, columns), "f32", 0)
    text = f"linalg.matmul ins{g.operands([x.ir, y.ir])} outs{g.operands([start])} ->"
    return Tensor(g.define(start, text), x.known @ y.known)


def softmax(g: Rounding, d: Draws, x: Tensor) -> Tensor:
    axes = (d.randrange(2),)
    top = g.fold("maximumf", x, axes)
    below = g.map("arith.subf", x.known - top.known, x, top)
    if below.known.error.max() > VAGUE:
        return below
    powers = g.map("math.exp", below.known.exp(), below)
    return g.divide(powers, g.fold("addf", powers, axes))


def normalize(g: Rounding, d: Draws, x: Tensor) -> Tensor:
    squares = g.fold("addf", g.map("arith.mulf", x.known * x.known, x, x), (d.randrange(2),))
    return g.divide(x, g.map("math.sqrt", squares.known.sqrt(), squares))


OPERATIONS: list[Callable[[Rounding, Draws, Tensor], Tensor]] = [
    *[arithmetic, function, multiply] * 2,
    *[through_half, transpose, reduce, softmax, normalize],
]


def is_telling(known: Bounded) -> bool:
    is_tight = known.error <= VAGUE * np.abs(known.value)
    return bool(known.largest.max() < LARGEST and is_tight.mean() > 0.75)


def generate(d: Draws, name: str) -> Program:
    g, rows = Rounding(d, ["f32"], SIZES), d.choice(LENGTHS)
    x = g.new_input(d, (rows, d.choice([n for n in LENGTHS if n * rows <= MOST_ELEMENTS])))
    results = []
    for _ in range(d.randint(2, 7)):
        if part := d.part():
            new = part.choice(OPERATIONS)(g, part, x)
            if is_telling(new.known):
                results += [x] if part.chance(0.15) else []
                x = new
    results.append(x)
    return replace(
        g.program(name, [(t.ir, g.type(t.ir)) for t in results]),
        answers=[t.known.value for t in results],
        errors=[t.known.error for t in results],
    )

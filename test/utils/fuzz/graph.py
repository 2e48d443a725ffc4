"""A function on tensors that is being written.

Floats hold whole numbers that are small enough for every sum and product to be exact. Any order of a
reduction then gives the same bits, and results can be compared for equality.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .program import Array, Draws
from .terms import Terms

DTYPES = {"f32": "f4", "f16": "f2", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "i1": "?"}
ELEMENTS = ["f32"] * 6 + ["i32", "i32", *DTYPES]
# Up to here a float holds every whole number.
EXACT = {"f32": 2**24, "f16": 2**11}
SIZES = [1, 1, 2, 3, 4, 4, 5, 7, 8, 8, 12, 16, 17, 31, 32, 33, 36, 64, 65, 100, 128, 130, 260]
MOST_ELEMENTS = 80_000

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Value:
    """A tensor, or without a shape a scalar. No float in it is further from zero than `bound`."""

    name: str
    element: str
    bound: int = 0
    shape: Shape = ()

    @property
    def is_float(self) -> bool:
        return self.element in EXACT


# A tensor, and its index in terms of the loops d0, d1...
Mapped = tuple[Value, Sequence[str]]


def dims(loops: Sequence[int]) -> list[str]:
    return [f"d{loop}" for loop in loops]


def random_shape(d: Draws, rank: int, most: int = MOST_ELEMENTS) -> Shape:
    sizes = [d.choice(SIZES) for _ in range(rank)]
    if rank and d.chance(0.15):
        sizes[d.randrange(rank)] = d.choice([515, 1024, 4100, 33_000, 65_540])
    while math.prod(sizes) > most:
        axis = d.randrange(rank)
        sizes[axis] = max(1, sizes[axis] // d.choice([2, 5]))
    return tuple(sizes)


class Graph(Terms):
    def __init__(self, d: Draws) -> None:
        super().__init__()
        share = d.choice([0, 0, 0.4, 1])
        salt = d.random()
        # Every axis of one size is dynamic or none is, so that types follow from shapes.
        self.is_dynamic: Callable[[int], bool] = lambda size: (size * salt * 97) % 1 < share
        self.parameters: dict[str, str] = {}
        self.inputs: list[Array] = []
        self.tensors: list[Value] = []

    def type(self, tensor: Value) -> str:
        sizes = "".join("?x" if self.is_dynamic(size) else f"{size}x" for size in tensor.shape)
        return f"tensor<{sizes}{tensor.element}>"

    def argument(self, number: int) -> str:
        """An `index` whose value the compiler does not know."""
        name = f"%n{number}"
        if name not in self.parameters:
            self.parameters[name] = "index"
            self.inputs.append(np.array(number, np.int64))
        return name

    def size(self, size: int) -> str:
        return self.argument(size) if self.is_dynamic(size) else str(size)

    def input(self, d: Draws, shape: Shape, element: str) -> Value:
        tensor = Value(self.fresh(), element, 3, shape)
        data = d.numpy().integers(-3, 4, shape)
        if not tensor.is_float:
            data = d.edgy_integers(shape, max(int(element[1:]), 8))
        array = np.asarray(data & 1 if element == "i1" else data).astype(DTYPES[element])
        is_static = not any(map(self.is_dynamic, shape))
        if is_static and element != "i1" and array.size < 2000 and d.chance(0.15):
            constant = f'dense<"0x{array.tobytes().hex()}"> : {self.type(tensor)}'
            self.lines.append(f"{tensor.name} = arith.constant {constant}")
        else:
            self.parameters[tensor.name] = self.type(tensor)
            self.inputs.append(array)
        return tensor

    def define(self, like: Value, text: str) -> Value:
        """A value like `like`, defined by `text` with its type after it."""
        return Value(self.emit(f"{text} {self.type(like)}"), like.element, like.bound, like.shape)

    def empty(self, shape: Shape, element: str) -> Value:
        sizes = ", ".join(self.size(size) for size in shape if self.is_dynamic(size))
        return self.define(Value("", element, 0, shape), f"tensor.empty({sizes}) :")

    def scalar(self, number: int, element: str) -> Value:
        text = f"{number}.0" if element in EXACT else str(number & 1 if element == "i1" else number)
        return Value(self.emit(f"arith.constant {text} : {element}"), element, abs(number))

    def filled(self, shape: Shape, element: str, number: int) -> Value:
        empty, scalar = self.empty(shape, element), self.scalar(number, element)
        text = (
            f"linalg.fill ins({scalar.name} : {element}) outs({empty.name} : {self.type(empty)}) ->"
        )
        return self.define(Value("", element, scalar.bound, shape), text)

    def operands(self, tensors: Sequence[Value]) -> str:
        return f"({', '.join(t.name for t in tensors)} : {', '.join(map(self.type, tensors))})"

    def generic(
        self,
        loop_count: int,
        inputs: Sequence[Mapped],
        inits: Sequence[Mapped],
        body: Callable[[list[Value]], list[Value]],
    ) -> list[Value]:
        """Each result gets the bound of what `body` yields for it."""
        loops, everything = dims(range(loop_count)), [*inputs, *inits]
        maps = [f"affine_map<({', '.join(loops)}) -> ({', '.join(m)})>" for _, m in everything]
        kinds = ['"parallel"' if loop in inits[0][1] else '"reduction"' for loop in loops]
        names = [self.fresh() for _ in inits]
        elements = [Value(self.fresh(), t.element, t.bound) for t, _ in everything]
        self.lines += [
            f"{', '.join(names)} = linalg.generic {{indexing_maps = [{', '.join(maps)}],",
            f"    iterator_types = [{', '.join(kinds)}]}}",
            f"    ins{self.operands([t for t, _ in inputs])} outs{self.operands([t for t, _ in inits])} {{",
            f"^bb0({', '.join(f'{e.name}: {e.element}' for e in elements)}):",
        ]
        yielded = body(elements)
        values, types = (", ".join(v.name for v in yielded), ", ".join(v.element for v in yielded))
        self.lines.append(f"linalg.yield {values} : {types}")
        self.lines.append(f"}} -> ({', '.join(self.type(t) for t, _ in inits)})")
        return [
            Value(name, init.element, value.bound, init.shape)
            for name, (init, _), value in zip(names, inits, yielded, strict=True)
        ]

    def arithmetic(self, op: str, a: Value, b: Value, bound: int) -> Value:
        return Value(self.emit(f"arith.{op} {a.name}, {b.name} : {a.element}"), a.element, bound)

    def limited(self, x: Value, most: int) -> Value:
        """A float brought within `most` by wrapping, which keeps more differences than clamping."""
        if not x.is_float or x.bound <= most:
            return x
        whole = Value(self.emit(f"arith.fptosi {x.name} : {x.element} to i32"), "i32")
        return self.wrapped(whole, x.element, most)

    def wrapped(self, whole: Value, element: str, most: int) -> Value:
        rest = self.arithmetic("remsi", whole, self.scalar(most + 1, "i32"), 0)
        return Value(self.emit(f"arith.sitofp {rest.name} : i32 to {element}"), element, most)

    def convert(self, x: Value, element: str) -> Value:
        if x.element == element:
            return x
        if x.is_float and element in EXACT:
            x, op = self.limited(x, EXACT[element]), "extf" if element == "f32" else "truncf"
        elif element in EXACT:
            return self.wrapped(self.convert(x, "i32"), element, 10)
        elif x.is_float:
            return self.convert(
                Value(self.emit(f"arith.fptosi {x.name} : {x.element} to i32"), "i32"), element
            )
        else:
            op = "trunci" if int(element[1:]) < int(x.element[1:]) else "extsi"
        return Value(self.emit(f"arith.{op} {x.name} : {x.element} to {element}"), element, x.bound)

    def combine(self, d: Draws, a: Value, b: Value) -> Value:
        """A random function of two scalars, of the first one's type."""
        b = self.convert(b, a.element)
        if d.chance(0.1):
            test = (
                f"cmpf {d.choice(['olt', 'une'])}"
                if a.is_float
                else f"cmpi {d.choice(['slt', 'ugt'])}"
            )
            holds = self.emit(f"arith.{test}, {a.name}, {b.name} : {a.element}")
            chosen = self.emit(f"arith.select {holds}, {b.name}, {a.name} : {a.element}")
            return Value(chosen, a.element, max(a.bound, b.bound))
        if not a.is_float:
            return self.arithmetic(
                d.choice(["addi", "subi", "muli", "xori", "maxsi", "minui"]), a, b, 0
            )
        op, exact = (
            d.choice(["addf", "addf", "subf", "mulf", "maximumf", "minnumf"]),
            EXACT[a.element],
        )
        a, b = (self.limited(x, math.isqrt(exact) if op == "mulf" else exact // 2) for x in [a, b])
        return self.arithmetic(op, a, b, a.bound * b.bound if op == "mulf" else a.bound + b.bound)

    def within(self, tensor: Value, most: int, element: str | None = None) -> Value:
        """`tensor`, converted to `element` and brought within `most` if it must be."""
        element = element or tensor.element
        if element == tensor.element and (not tensor.is_float or tensor.bound <= most):
            return tensor
        same = dims(range(len(tensor.shape)))
        init = (self.empty(tensor.shape, element), same)
        return self.generic(
            len(same),
            [(tensor, same)],
            [init],
            lambda e: [self.limited(self.convert(e[0], element), most)],
        )[0]

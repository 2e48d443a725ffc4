"""A function on tensors that is being written."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..program import Draws, Program
from .host import Body, Host, Mapped, dims
from .scalars import Shape, Value, random_array

ELEMENTS = ["f32"] * 6 + ["i32", "i32", "f32", "f16", "i8", "i16", "i32", "i64", "i1"]
SIZES = [1, 1, 2, 3, 4, 4, 5, 7, 8, 8, 12, 16, 17, 31, 32, 33, 36, 64, 65, 100, 128, 130, 260]
MOST_ELEMENTS = 80_000


def random_shape(d: Draws, rank: int, most: int = MOST_ELEMENTS) -> Shape:
    sizes = [d.choice(SIZES) for _ in range(rank)]
    if rank and d.chance(0.15):
        sizes[d.randrange(rank)] = d.choice([515, 1024, 4100, 33_000, 65_540])
    while math.prod(sizes) > most:
        axis = d.randrange(rank)
        sizes[axis] = max(1, sizes[axis] // d.choice([2, 5]))
    return tuple(sizes)


class Graph(Host):
    """New tensors take their element types from `elements`, and their sizes from `sizes`."""

    def __init__(self, d: Draws, elements: list[str], sizes: list[int]) -> None:
        super().__init__(d)
        self.elements, self.sizes = elements, sizes
        self.tensors: list[Value] = []
        # Scalars of the host that the next op's body uses.
        self.captured: list[Value] = []

    def type(self, tensor: Value) -> str:
        sizes = "".join("?x" if self.is_dynamic(size) else f"{size}x" for size in tensor.shape)
        return f"tensor<{sizes}{tensor.element}>"

    def input(self, d: Draws, shape: Shape, element: str) -> Value:
        tensor, array = Value(self.fresh(), element, 3, shape), random_array(d, shape, element)
        is_static = not any(map(self.is_dynamic, shape))
        if is_static and element != "i1" and array.size < 2000 and d.chance(0.15):
            constant = f'dense<"0x{array.tobytes().hex()}"> : {self.type(tensor)}'
            self.lines.append(f"{tensor.name} = arith.constant {constant}")
        else:
            self.parameter(tensor.name, self.type(tensor), array)
        return tensor

    def define(self, like: Value, text: str) -> Value:
        """A tensor like `like`, defined by `text` with its type after it."""
        return replace(like, name=self.emit(f"{text} {self.type(like)}"))

    def empty(self, shape: Shape, element: str) -> Value:
        sizes = self.dynamic_sizes(shape)
        return self.define(Value("", element, 0, shape), f"tensor.empty({sizes}) :")

    def filled(self, shape: Shape, element: str, number: int) -> Value:
        empty, scalar = self.empty(shape, element), self.scalar(number, element)
        text = (
            f"linalg.fill ins({scalar.name} : {element}) outs({empty.name} : {self.type(empty)}) ->"
        )
        return self.define(Value("", element, scalar.bound, shape), text)

    def generic(
        self,
        loop_count: int,
        inputs: Sequence[Mapped],
        inits: Sequence[Mapped],
        body: Body,
        parallel: Sequence[str] = (),
    ) -> list[Value]:
        """Each result gets the bound of what `body` yields for it."""
        names = [self.fresh() for _ in inits]
        self.lines.append(f"{', '.join(names)} =")
        yielded = self.write_generic(loop_count, inputs, inits, body, parallel)
        self.lines[-1] += f" -> ({', '.join(self.type(t) for t, _ in inits)})"
        return [
            Value(name, init.element, value.bound, init.shape)
            for name, (init, _), value in zip(names, inits, yielded, strict=True)
        ]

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

    def element_at(self, tensor: Value, indices: Sequence[str]) -> Value:
        read = self.emit(
            f"tensor.extract {tensor.name}[{', '.join(indices)}] : {self.type(tensor)}"
        )
        return Value(read, tensor.element, tensor.bound)

    def any_element(self, d: Draws, tensor: Value) -> Value:
        return self.element_at(tensor, [self.position(d.randrange(n)) for n in tensor.shape])

    def extend(self, d: Draws, operations: Sequence["Operation"], count: int, most: int) -> None:
        """Adds up to `count` tensors, each made from one that has at most `most` elements."""
        for _ in range(count):
            if part := d.part():
                usable = [t for t in self.tensors if t.shape and math.prod(t.shape) <= most]
                x = usable[-1] if part.chance(0.8) else part.choice(usable)
                self.tensors.append(part.choice(operations)(self, part, x))

    def finish(self, d: Draws, name: str) -> Program:
        """What nothing uses is a result, and so are some tensors that fusion could otherwise drop."""
        text = "\n".join(self.lines)
        results = [
            t for t in self.tensors if len(re.findall(rf"{t.name}\b", text)) <= 1 or d.chance(0.1)
        ]
        return self.program(name, [(t, self.type(t)) for t in results or self.tensors[-1:]])


# Makes a new tensor from one that has a shape.
Operation = Callable[[Graph, Draws, Value], Value]

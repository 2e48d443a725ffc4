"""Writes functions on tensors as exporters do: one linalg op for each step, with reshapes between.

A size is a number, or the name of an `index` value. An argument's size may also be `"?"`.
"""

import itertools
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass

Size = int | str
Shape = tuple[Size, ...]


@dataclass(frozen=True)
class Tensor:
    name: str
    element: str
    shape: Shape

    @property
    def type(self) -> str:
        sizes = "".join("?x" if isinstance(size, str) else f"{size}x" for size in self.shape)
        return f"tensor<{sizes}{self.element}>"

    def __str__(self) -> str:
        return f"{self.name} : {self.type}"


def typed(tensors: Sequence[Tensor]) -> str:
    return f"{', '.join(it.name for it in tensors)} : {', '.join(it.type for it in tensors)}"


def listed(sizes: Sequence[Size]) -> str:
    return f"[{', '.join(map(str, sizes))}]"


def loops(count: int) -> list[str]:
    return [f"d{axis}" for axis in range(count)]


class Function:
    def __init__(self, name: str) -> None:
        self.name = name
        self.arguments: list[Tensor] = []
        self.lines: list[str] = []

    def op(self, text: str) -> str:
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def tensor(self, text: str, element: str, shape: Sequence[Size]) -> Tensor:
        """The result of an op whose text ends with its type. Sizes that are `"?"` are asked for."""
        result = Tensor("", element, tuple(shape))
        return self.measured(Tensor(self.op(f"{text} {result.type}"), element, result.shape))

    def measured(self, x: Tensor) -> Tensor:
        def size(axis: int) -> str:
            return self.op(f"tensor.dim {x.name}, {self.constant(axis, 'index')} : {x.type}")

        shape = tuple(size(axis) if it == "?" else it for axis, it in enumerate(x.shape))
        return Tensor(x.name, x.element, shape)

    def argument(self, element: str, shape: Sequence[Size]) -> Tensor:
        self.arguments.append(Tensor(f"%arg{len(self.arguments)}", element, tuple(shape)))
        return self.measured(self.arguments[-1])

    def returning(self, *results: Tensor) -> str:
        arguments = ", ".join(f"{it.name}: {it.type}" for it in self.arguments)
        head = f"func.func @{self.name}({arguments}) -> ({', '.join(it.type for it in results)}) {{"
        return "\n".join(
            [head, *self.lines, f"return {typed(results)}" if results else "return", "}\n"]
        )

    def constant(self, value: float, element: str) -> str:
        if element[0] != "f":
            return self.op(f"arith.constant {value} : {element}")
        bits = struct.pack({"f16": ">e", "f32": ">f"}[element], value)
        return self.op(f"arith.constant 0x{bits.hex()} : {element}")

    def index(self, size: Size) -> str:
        return size if isinstance(size, str) else self.constant(size, "index")

    def arithmetic(self, name: str, a: Size, b: Size) -> Size:
        """`name` is addi, subi or muli."""
        if isinstance(a, int) and isinstance(b, int):
            return {"addi": a + b, "subi": a - b, "muli": a * b}[name]
        return self.op(f"arith.{name} {self.index(a)}, {self.index(b)} : index")

    def empty(self, element: str, shape: Sequence[Size]) -> Tensor:
        sizes = ", ".join(size for size in shape if isinstance(size, str))
        return self.tensor(f"tensor.empty({sizes}) :", element, shape)

    def fill(self, value: float, element: str, shape: Sequence[Size]) -> Tensor:
        scalar, empty = self.constant(value, element), self.empty(element, shape)
        return self.tensor(
            f"linalg.fill ins({scalar} : {element}) outs({empty}) ->", element, shape
        )

    def generic(
        self,
        count: int,
        inputs: list[tuple[Tensor, list[str]]],
        inits: list[tuple[Tensor, list[str]]],
        body: str,
    ) -> list[Tensor]:
        """An op with `count` loops, `d0` and so on. `body` sees the operands as `%a`, `%b`..."""
        names, operands = loops(count), inputs + inits
        maps = [f"affine_map<({', '.join(names)}) -> ({', '.join(at)})>" for _, at in operands]
        kinds = ['"parallel"' if name in inits[0][1] else '"reduction"' for name in names]
        elements = [f"%{n}: {x.element}" for n, (x, _) in zip("abcdef", operands, strict=False)]
        ins = f"ins({typed([x for x, _ in inputs])}) " if inputs else ""
        name = f"%{len(self.lines)}"
        self.lines.append(
            f"{name}:{len(inits)} = linalg.generic {{indexing_maps = {listed(maps)}, "
            f"iterator_types = {listed(kinds)}}} {ins}outs({typed([x for x, _ in inits])}) {{\n"
            f"^bb0({', '.join(elements)}):\n{body}\n}} -> ({', '.join(x.type for x, _ in inits)})"
        )
        return [Tensor(f"{name}#{n}", x.element, x.shape) for n, (x, _) in enumerate(inits)]

    def map(self, body: str, element: str, *inputs: Tensor, shape: Shape = ()) -> Tensor:
        """`body` defines `%r`. Inputs are broadcast, as in NumPy, to each other and to `shape`."""
        shapes = [reversed(sizes) for sizes in [shape, *(x.shape for x in inputs)]]
        axes = itertools.zip_longest(*shapes, fillvalue=1)
        shape = tuple(next((it for it in sizes if it != 1), 1) for sizes in axes)[::-1]
        names = loops(len(shape))

        def at(x: Tensor) -> list[str]:
            own = range(len(shape) - len(x.shape), len(shape))
            pairs = zip(own, x.shape, strict=True)
            return ["0" if size == 1 != shape[axis] else names[axis] for axis, size in pairs]

        init, body = (self.empty(element, shape), names), f"{body}\nlinalg.yield %r : {element}"
        return self.generic(len(shape), [(x, at(x)) for x in inputs], [init], body)[0]

    def apply(self, name: str, first: Tensor, *others: Tensor | float, to: str = "") -> Tensor:
        """An op such as `arith.addf` or `arith.cmpf oeq,`, whose result is of the type `to`."""
        tensors, operands = [first], ["%a"]
        for other in others:
            if isinstance(other, Tensor):
                operands.append(f"%{'abc'[len(tensors)]}")
                tensors.append(other)
            else:
                operands.append(self.constant(other, first.element))
        body = f"%r = {name} {', '.join(operands)} : {first.element}"
        return self.map(body, to or first.element, *tensors)

    def where(self, condition: Tensor, then: Tensor, otherwise: float) -> Tensor:
        other = self.fill(otherwise, then.element, [])
        body = f"%r = arith.select %a, %b, %c : {then.element}"
        return self.map(body, then.element, condition, then, other)

    def cast(self, x: Tensor, to: str) -> Tensor:
        """To a float."""
        if x.element == to:
            return x
        name = "sitofp" if x.element[0] == "i" else "extf" if to == "f32" else "truncf"
        return self.map(f"%r = arith.{name} %a : {x.element} to {to}", to, x)

    def arange(self, start: Size, count: Size) -> Tensor:
        body = f"""%i = linalg.index 0 : index
            %j = arith.addi %i, {self.index(start)} : index
            %r = arith.index_cast %j : index to i64"""
        return self.map(body, "i64", shape=(count,))

    def broadcast(self, x: Tensor, shape: Shape) -> Tensor:
        names = loops(len(shape))
        at = ["0" if size == 1 else name for name, size in zip(names, x.shape, strict=True)]
        init = (self.empty(x.element, shape), names)
        return self.generic(len(shape), [(x, at)], [init], f"linalg.yield %a : {x.element}")[0]

    def transpose(self, x: Tensor, order: list[int]) -> Tensor:
        empty = self.empty(x.element, [x.shape[axis] for axis in order])
        name = self.op(f"linalg.transpose ins({x}) outs({empty}) permutation = {order}")
        return Tensor(name, x.element, empty.shape)

    def collapse(self, x: Tensor, first: int, count: int) -> Tensor:
        """Makes `count` axes from `first` on one."""
        sizes = x.shape[first : first + count]
        fixed = [size for size in sizes if isinstance(size, int)]
        size = math.prod(fixed) if len(fixed) == count else "?"
        shape = (*x.shape[:first], size, *x.shape[first + count :])
        text = f"tensor.collapse_shape {x.name} {grouped(len(shape), first, count)} : {x.type} into"
        return self.tensor(text, x.element, shape) if count > 1 else x

    def expand(self, x: Tensor, axis: int, *sizes: Size) -> Tensor:
        """Splits `axis`."""
        shape = (*x.shape[:axis], *sizes, *x.shape[axis + 1 :])
        groups = grouped(len(x.shape), axis, len(sizes))
        text = f"tensor.expand_shape {x.name} {groups} output_shape {listed(shape)} : {x.type} into"
        return self.tensor(text, x.element, shape) if len(sizes) > 1 else x

    def slice(self, x: Tensor, axis: int, start: Size, count: Size) -> Tensor:
        shape = [count if other == axis else size for other, size in enumerate(x.shape)]
        starts = [start if other == axis else 0 for other in range(len(shape))]
        place = f"{listed(starts)} {listed(shape)} {[1] * len(shape)}"
        return self.tensor(f"tensor.extract_slice {x.name}{place} : {x.type} to", x.element, shape)

    def concat(self, axis: int, a: Tensor, b: Tensor) -> Tensor:
        shape, sizes = list(a.shape), [a.shape[axis], b.shape[axis]]
        fixed = [size for size in sizes if isinstance(size, int)]
        shape[axis] = sum(fixed) if len(fixed) == 2 else "?"
        text = f"tensor.concat dim({axis}) {a.name}, {b.name} : ({a.type}, {b.type}) ->"
        return self.tensor(text, a.element, shape)

    def reduce(self, name: str, x: Tensor, start: float) -> Tensor:
        """Over the last axis, which stays with one element."""
        names = loops(len(x.shape))
        init = (self.fill(start, x.element, [*x.shape[:-1], 1]), [*names[:-1], "0"])
        body = f"%r = {name} %a, %b : {x.element}\nlinalg.yield %r : {x.element}"
        return self.generic(len(names), [(x, names)], [init], body)[0]

    def max_and_argmax(self, x: Tensor) -> list[Tensor]:
        """Over the last axis, which goes."""
        names, element = loops(len(x.shape)), x.element
        starts = [self.fill(-math.inf, element, x.shape[:-1]), self.fill(0, "i64", x.shape[:-1])]
        body = f"""%i = linalg.index {len(names) - 1} : index
            %j = arith.index_cast %i : index to i64
            %r = arith.maximumf %a, %b : {element}
            %is_larger = arith.cmpf ogt, %a, %b : {element}
            %s = arith.select %is_larger, %j, %c : i64
            linalg.yield %r, %s : {element}, i64"""
        return self.generic(len(names), [(x, names)], [(it, names[:-1]) for it in starts], body)

    def softmax(self, x: Tensor) -> Tensor:
        """Over the last axis, as torch-mlir decomposes it."""
        largest = self.max_and_argmax(x)[0]
        largest = self.expand(largest, len(largest.shape) - 1, largest.shape[-1], 1)
        powers = self.apply("math.exp", self.apply("arith.subf", x, largest))
        return self.apply("arith.divf", powers, self.reduce("arith.addf", powers, 0))

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        """Both have the same leading axes. The sums are in f32, and then rounded."""
        batch = a.shape[:-2]
        if batch:
            a, b = (self.collapse(x, 0, len(batch)) for x in [a, b])
        zeros = self.fill(0, "f32", [*a.shape[:-1], b.shape[-1]])
        text = f"linalg.{'batch_' if batch else ''}matmul ins({typed([a, b])}) outs({zeros}) ->"
        product = self.cast(self.tensor(text, "f32", zeros.shape), a.element)
        return self.expand(product, 0, *batch) if batch else product


def grouped(rank: int, axis: int, count: int) -> list[list[int]]:
    """The reassociation in which `axis` of `rank` stands for `count`."""
    axes = itertools.count()
    return [[next(axes) for _ in range(count if own == axis else 1)] for own in range(rank)]

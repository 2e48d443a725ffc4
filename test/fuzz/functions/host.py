"""A host function that is being written: its parameters, and which of its sizes are dynamic."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from ..program import Array, Draws, Program
from .scalars import DTYPES, Scalars, Shape, Value

# A tensor or memref, and its index in terms of the loops d0, d1...
Mapped = tuple[Value, Sequence[str]]
# Makes an element of each result from one of each operand.
Body = Callable[[list[Value]], list[Value]]


def dims(loops: Sequence[int]) -> list[str]:
    return [f"d{loop}" for loop in loops]


class Host(Scalars, ABC):
    def __init__(self, d: Draws) -> None:
        super().__init__()
        share = d.choice([0, 0, 0.4, 1])
        salt = d.random()
        # Every axis of one size is dynamic or none is, so that types follow from shapes.
        self.is_dynamic: Callable[[int], bool] = lambda size: (size * salt * 97) % 1 < share
        self.parameters: dict[str, str] = {}
        self.inputs: list[Array] = []
        # What the reference gets in place of lines that MLIR cannot lower for the processor.
        self.rewrites: dict[int, str] = {}

    @abstractmethod
    def type(self, whole: Value) -> str:
        """The type of a tensor or memref."""

    def parameter(self, name: str, ty: str, array: Array) -> None:
        self.parameters[name] = ty
        self.inputs.append(array)

    def argument(self, number: int) -> str:
        """An `index` whose value the compiler does not know."""
        name = f"%n{number}"
        if name not in self.parameters:
            self.parameter(name, "index", np.array(number, np.int64))
        return name

    def size(self, size: int) -> str:
        return self.argument(size) if self.is_dynamic(size) else str(size)

    def dynamic_sizes(self, shape: Shape) -> str:
        return ", ".join(self.size(size) for size in shape if self.is_dynamic(size))

    def amount(self, d: Draws, number: int) -> str:
        return self.argument(number) if d.chance(0.2) else str(number)

    def operands(self, values: Sequence[Value]) -> str:
        return f"({', '.join(v.name for v in values)} : {', '.join(map(self.type, values))})"

    def write_generic(
        self,
        loop_count: int,
        inputs: Sequence[Mapped],
        inits: Sequence[Mapped],
        body: Body,
        parallel: Sequence[str] = (),
    ) -> list[Value]:
        """Gives what `body` yields.

        A loop is parallel if it is in `parallel`, or by itself indexes an axis of every init.
        """
        loops, everything = dims(range(loop_count)), [*inputs, *inits]
        maps = [f"affine_map<({', '.join(loops)}) -> ({', '.join(m)})>" for _, m in everything]
        parallel = [*parallel, *(loop for loop in loops if all(loop in m for _, m in inits))]
        kinds = ['"parallel"' if loop in parallel else '"reduction"' for loop in loops]
        elements = [Value(self.fresh(), t.element, t.bound) for t, _ in everything]
        ins, outs = (self.operands([t for t, _ in side]) for side in [inputs, inits])
        self.lines += [
            f"linalg.generic {{indexing_maps = [{', '.join(maps)}],",
            f"    iterator_types = [{', '.join(kinds)}]}}",
            f"    ins{ins} outs{outs} {{",
            f"^bb0({', '.join(f'{e.name}: {e.element}' for e in elements)}):",
        ]
        yielded = body(elements)
        values, types = (", ".join(v.name for v in yielded), ", ".join(v.element for v in yielded))
        self.lines += [f"linalg.yield {values} : {types}", "}"]
        return yielded

    def open_launch(self, groups: str, threads: int) -> str:
        """Starts a kernel, which the reference runs as a loop. Gives the thread's number."""
        zero, one, size = map(self.position, [0, 1, threads])
        group, thread = self.fresh(), self.fresh()

        def grid(first: str, count: str) -> str:
            sizes = ", ".join(f"{self.fresh()} = {n}" for n in [count, one, one])
            return f"({first}, {self.fresh()}, {self.fresh()}) in ({sizes})"

        self.lines.append(f"gpu.launch blocks{grid(group, groups)} threads{grid(thread, size)} {{")
        self.rewrite_last(
            f"scf.for {group} = {zero} to {groups} step {one} {{"
            f" scf.for {thread} = {zero} to {size} step {one} {{"
        )
        return self.emit(
            f"affine.apply affine_map<(g, t) -> (g * {threads} + t)>({group}, {thread})"
        )

    def close_launch(self) -> None:
        self.lines.append("gpu.terminator }")
        self.rewrite_last("} }")

    def rewrite_last(self, line: str) -> None:
        self.rewrites[len(self.lines) - 1] = line

    def program(self, name: str, results: Sequence[tuple[Value, str]] = ()) -> Program:
        """Returns `results`, each with its type. Every memref parameter is compared afterwards."""
        parameters = ", ".join(f"{parameter}: {ty}" for parameter, ty in self.parameters.items())
        values, types = ", ".join(v.name for v, _ in results), ", ".join(ty for _, ty in results)
        head = f"func.func @{name}({parameters}) -> ({types}) {{"
        end = [f"return {values} : {types}" if results else "return", "}\n"]
        rewritten = [self.rewrites.get(number, line) for number, line in enumerate(self.lines)]
        return Program(
            name,
            ".mlir",
            "\n".join([head, *self.lines, *end]),
            self.inputs,
            reference="\n".join([head, *rewritten, *end]),
            result_types=[(np.dtype(DTYPES[v.element]), len(v.shape)) for v, _ in results],
            written=[n for n, ty in enumerate(self.parameters.values()) if ty.startswith("memref")],
        )

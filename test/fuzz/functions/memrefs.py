"""Host functions that read and write memory through views that alias, in loops and in kernels."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..program import Draws, Program
from .graph import ELEMENTS
from .host import dims
from .scalars import Shape, Value
from .views import BOUND, ROUNDS, View, Views

SIZES = [1, 2, 3, 4, 4, 5, 6, 8, 8, 9, 12]


class Buffers(Views):
    def __init__(self, d: Draws) -> None:
        super().__init__(d)
        self.elements = [d.choice([*ELEMENTS, "bf16"]) for _ in range(2)]
        self.visible: list[View] = []
        self.allocated: list[View] = []
        self.depth = 0

    def new_input(self, d: Draws, shape: Shape, element: str) -> View:
        self.visible.append(self.input(d, shape, element))
        return self.visible[-1]

    def any_view(self, d: Draws) -> View:
        view = self.random_view(d, d.choice(self.visible))
        if d.chance(0.3):
            self.visible.append(view)
        return view

    def source(self, d: Draws, shape: Shape, target: View, element: str | None = None) -> View:
        """A view of `shape` that does not overlap `target`, if possible in memory that is in use."""
        for x in d.choices(self.visible, k=6):
            if len(x.shape) < len(shape) or element not in [None, x.element]:
                continue
            dropped = d.sample(range(len(x.shape)), len(x.shape) - len(shape))
            rest = iter(shape)
            sizes = tuple(1 if axis in dropped else next(rest) for axis in range(len(x.shape)))
            if all(size <= whole for size, whole in zip(sizes, x.shape, strict=True)):
                view = x if x.shape == shape else self.subview(d, x, sizes, dropped)
                if not view.overlaps(target):
                    return view
        return self.new_input(d, shape, element or d.choice(self.elements))

    def mixed(self, d: Draws, values: list[Value], target: View) -> Value:
        value, *others = d.sample(values, len(values))
        for other in others:
            value = self.combine(d, value, other)
        return self.storable(value, target)

    def map(self, d: Draws) -> None:
        target = self.any_view(d)
        loops = range(len(target.shape))
        inputs: list[tuple[View, list[str]]] = []
        for _ in range(d.randint(1, 2)):
            own = [loop for loop in d.choice([loops, loops[::-1]]) if d.chance(0.9)] or [0]
            inputs.append((self.source(d, tuple(target.shape[n] for n in own), target), dims(own)))
        if d.chance(0.2):
            inputs.append((target, dims(loops)))
        targets, count = [target], len(inputs) + d.randint(0, 1)
        if d.chance(0.3):
            second = self.source(d, target.shape, target)
            targets += [] if any(second.overlaps(view) for view, _ in inputs) else [second]
        self.write_generic(
            len(loops),
            inputs,
            [(view, dims(loops)) for view in targets],
            lambda values: [self.mixed(d, values[:count], view) for view in targets],
        )

    def reduce(self, d: Draws) -> None:
        target = self.any_view(d)
        shape, axis = list(target.shape), d.randint(0, len(target.shape))
        shape.insert(axis, d.randint(1, 4))
        loops, source = dims(range(len(shape))), self.source(d, tuple(shape), target)

        def body(values: list[Value]) -> list[Value]:
            folds = ["maximumf", "minnumf"] if target.is_float else ["addi", "xori", "maxsi"]
            return [
                self.arithmetic(d.choice(folds), values[1], self.storable(values[0], target), BOUND)
            ]

        self.write_generic(
            len(loops), [(source, loops)], [(target, loops[:axis] + loops[axis + 1 :])], body
        )

    def any_element(self, d: Draws, x: View) -> list[str]:
        return [d.choice([self.position, self.argument])(d.randrange(size)) for size in x.shape]

    def any_scalar(self, d: Draws) -> Value:
        if d.chance(0.3):
            return self.scalar(d.randint(-3, 3), d.choice(self.elements))
        x = self.any_view(d)
        return self.load(x, self.any_element(d, x))

    def fill(self, d: Draws, target: View | None = None) -> None:
        target = target or self.any_view(d)
        value = self.storable(self.any_scalar(d), target)
        self.lines.append(
            f"linalg.fill ins({value.name} : {value.element}) outs{self.operands([target])}"
        )

    def copy(self, d: Draws, target: View | None = None) -> None:
        target = target or self.any_view(d)
        self.copy_from(d, self.source(d, target.shape, target, target.element), target)

    def copy_from(self, d: Draws, source: View, target: View) -> None:
        self.lines.append(
            f"memref.copy {source.name}, {target.name} : {self.type(source)} to {self.type(target)}"
            if d.chance(0.6)
            else f"linalg.copy ins{self.operands([source])} outs{self.operands([target])}"
        )

    def allocate(self, shape: Shape, element: str) -> View:
        view = self.memory(shape, element)
        self.lines.append(
            f"{view.name} = memref.alloc({self.dynamic_sizes(shape)}) : {self.type(view)}"
        )
        self.allocated.append(view)
        return view

    def temporary(self, d: Draws) -> None:
        like = self.any_view(d)
        view = self.allocate(like.shape, like.element)
        d.choice([self.fill, self.copy])(d, view)
        self.visible += [view, view]

    def exchange(self, d: Draws) -> None:
        a = self.any_view(d)
        b, spare = self.source(d, a.shape, a, a.element), self.allocate(a.shape, a.element)
        for source, target in [(a, spare), (b, a), (spare, b)]:
            self.copy_from(d, source, target)

    def poke(self, d: Draws) -> None:
        target = self.any_view(d)
        value = self.combine(d, self.any_scalar(d), self.any_scalar(d))
        self.store(value, target, self.any_element(d, target))

    def launch(self, d: Draws) -> None:
        """Each thread updates one element, and may take views of its own."""
        target, threads = self.any_view(d), d.choice([1, 4, 32])
        source, scalar = self.source(d, target.shape, target), self.any_scalar(d)
        count = math.prod(target.shape)
        thread = self.open_launch(
            d.choice([self.position, self.argument])(-(-count // threads)), threads
        )
        if len(target.shape) > 1 and d.chance(0.5):
            seed = d.getrandbits(32)
            target, source = (
                self.transposed(Draws(seed, frozenset()), x) for x in [target, source]
            )
        is_inside = self.emit(f"arith.cmpi ult, {thread}, {self.position(count)} : index")
        self.lines.append(f"scf.if {is_inside} {{")
        indices = [self.fresh() for _ in target.shape]
        self.lines.append(
            f"{', '.join(indices)} = affine.delinearize_index {thread}"
            f" into ({', '.join(map(self.size, target.shape))}) : {', '.join(['index'] * len(indices))}"
        )
        values = [self.load(source, indices), self.load(target, indices), scalar]
        self.store(self.mixed(d, values[: d.randint(1, 3)], target), target, indices)
        self.lines.append("}")
        self.close_launch()

    def twins(self, d: Draws) -> tuple[View, View]:
        """Two memrefs of one type, which may overlap."""
        if d.chance(0.4):
            x = d.choice(self.visible)
            shape = tuple(d.randint(1, size) for size in x.shape)
            a, b = (self.obscured(d, self.subview(d, x, shape)) for _ in range(2))
            return a, b
        a = d.choice([x for x in self.visible if x.layout is None])
        alike = [x for x in self.visible if (x.shape, self.type(x)) == (a.shape, self.type(a))]
        if d.chance(0.6):
            return a, d.choice(alike)
        b = self.new_input(d, a.shape, a.element)
        return a, self.cast_to(b, replace(b, sizes=a.sizes))

    def choose(self, d: Draws) -> None:
        (a, b), number = self.twins(d), d.randint(0, 1)
        holds = self.emit(f"arith.cmpi eq, {self.argument(number)}, {self.position(1)} : index")
        ty = self.type(a)
        text = f"arith.select {holds}, {a.name}, {b.name} : {ty}"
        if d.chance(0.5):
            first, second = (f"{{ scf.yield {x.name} : {ty} }}" for x in [a, b])
            text = f"scf.if {holds} -> {ty} {first} else {second}"
        self.visible += [replace(a if number else b, name=self.emit(text))] * 2

    def branch(self, d: Draws) -> None:
        scalar = self.any_scalar(d)
        holds = self.compare(d, scalar, self.scalar(1, scalar.element))
        self.lines.append(f"scf.if {holds.name} {{")
        for end in ["} else {", "}"]:
            self.block(d, d.randint(0, 2))
            self.lines.append(end)

    def loop(self, d: Draws) -> None:
        """The outermost loop also swaps two memrefs, and views may follow its counter."""
        rounds, counter = d.choice([0, 1, ROUNDS, ROUNDS]), self.fresh()
        last = d.choice([self.position, self.argument])(rounds)
        head = f"scf.for {counter} = {self.position(0)} to {last} step {self.position(1)}"
        if self.counter:
            self.lines.append(f"{head} {{")
            self.block(d, d.randint(1, 2))
            self.lines.append("}")
            return
        pair, ends = self.twins(d), [self.fresh(), self.fresh()]
        a, b = (
            replace(
                pair[0],
                name=self.fresh(),
                cells=np.stack([pair[(n + turn) % 2].cells[0] for n in range(ROUNDS)]),
            )
            for turn in [0, 1]
        )
        types = f"{self.type(a)}, {self.type(b)}"
        carried = f"iter_args({a.name} = {pair[0].name}, {b.name} = {pair[1].name})"
        self.lines.append(f"{', '.join(ends)} = {head} {carried} -> ({types}) {{")
        self.counter = counter
        self.block(d, d.randint(1, 3), [a, b] * d.choice([0, 3]))
        self.counter = None
        self.lines += [f"scf.yield {b.name}, {a.name} : {types}", "}"]
        self.visible.append(replace(pair[rounds % 2], name=ends[0]))

    def block(self, d: Draws, count: int, given: list[View] | None = None) -> None:
        outer = self.visible, self.allocated
        self.visible, self.allocated = [*self.visible, *(given or [])], []
        self.depth += 1
        statements: list[Callable[[Draws], None]] = [self.map, self.map, self.map, self.reduce]
        statements += [self.fill, self.copy, self.copy, self.temporary, self.exchange, self.poke]
        statements += [self.launch, self.launch, self.choose]
        statements += [self.branch, self.loop, self.loop] if self.depth < 3 else []
        for _ in range(count):
            if part := d.part():
                part.choice(statements)(part)
        if self.depth == 1:
            # Without a linalg op or a launch, there would be nothing to compile.
            self.map(d)
        for view in self.allocated if d.chance(0.7) else []:
            self.lines.append(f"memref.dealloc {view.name} : {self.type(view)}")
        self.depth -= 1
        self.visible, self.allocated = outer


def generate(d: Draws, name: str) -> Program:
    buffers = Buffers(d)
    for _ in range(d.randint(1, 3)):
        shape = tuple(d.choice(SIZES) for _ in range(d.randint(1, 3)))
        buffers.new_input(d, shape, d.choice(buffers.elements))
    buffers.block(d, d.randint(3, 8))
    return buffers.program(name)

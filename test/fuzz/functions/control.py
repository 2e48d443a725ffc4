"""Branches and loops on the host that carry tensors. Their floats stay within 100."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..program import Draws
from .graph import Graph, Operation
from .host import dims
from .irregular import blend
from .layouts import layer, own_type
from .scalars import Value
from .tensors import start, summable

MOST_ELEMENTS = 3000


class Control:
    """`operations` make the tensors inside a region."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        self.operations = operations

    def region(
        self, g: Graph, d: Draws, carried: list[Value], given: Sequence[Value]
    ) -> list[Value]:
        """Gives a tensor for each of `carried`: a new one, or one of `given` that has its type."""
        visible = g.tensors
        g.tensors = [*visible, *carried]
        g.extend(d, self.operations, d.randint(0, 2), MOST_ELEMENTS)
        last, g.tensors = g.tensors[-1], visible
        return [
            d.choice([t for t in given if (t.shape, t.element) == (x.shape, x.element)])
            if d.chance(0.4)
            else blend(g, d, x, last)
            for x in carried
        ]

    def carried(self, g: Graph, d: Draws, x: Value) -> list[Value]:
        """`x`, and perhaps itself again, another of its type, or any other."""
        x, other = g.within(x, 100), d.choice([t for t in g.tensors if t.shape])
        ways: list[Callable[[], Value]] = [
            lambda: x,
            lambda: g.input(d, x.shape, x.element),
            lambda: g.within(other, 100),
        ]
        return [x, *(d.choice(ways)() for _ in range(d.randint(0, 2)))]

    def branch(self, g: Graph, d: Draws, x: Value) -> Value:
        starts = self.carried(g, d, x)
        tested = g.any_element(d, x) if d.chance(0.5) else g.from_index(g.argument(d.randint(0, 3)))
        holds, results = g.compare(d, tested, g.scalar(1, tested.element)), renamed(g, starts)
        g.lines.append(f"{names(results)} = scf.if {holds.name} -> ({types(g, starts)}) {{")
        for end in ["} else {", "}"]:
            yielded = self.region(g, d, starts, starts)
            g.lines += [f"scf.yield {names(yielded)} : {types(g, starts)}", end]
        return last_of(g, results)

    def count(self, g: Graph, d: Draws, x: Value) -> Value:
        starts = self.carried(g, d, x)
        carried, results = renamed(g, starts), renamed(g, starts)
        trips = d.choice([g.argument, g.position])(d.randint(0, 4))
        g.lines.append(
            f"{names(results)} = scf.for {g.fresh()} = {g.position(0)} to {trips} step {g.position(1)}"
            f" iter_args({assignments(carried, starts)}) -> ({types(g, starts)}) {{"
        )
        yielded = self.region(g, d, carried, [*carried, *carried, *starts])
        g.lines += [f"scf.yield {names(yielded)} : {types(g, starts)}", "}"]
        return last_of(g, results)

    def converge(self, g: Graph, d: Draws, x: Value) -> Value:
        """Goes on while an element is not 1, for at most three rounds."""
        starts = self.carried(g, d, x)
        before, after, results = (renamed(g, starts) for _ in range(3))
        tested, rounds, all_types = g.fresh(), g.fresh(), f"index, {types(g, starts)}"
        g.lines.append(
            f"{g.fresh()}, {names(results)} = scf.while ({tested} = {g.position(0)},"
            f" {assignments(before, starts)}) : ({all_types}) -> ({all_types}) {{"
        )
        passed = self.region(g, d, before, before) if d.chance(0.4) else before
        element = g.any_element(d, passed[0])
        differs = g.compare(d, element, g.scalar(1, element.element))
        is_early = g.emit(f"arith.cmpi ult, {tested}, {g.position(3)} : index")
        goes_on = g.emit(f"arith.andi {differs.name}, {is_early} : i1")
        arguments = ", ".join(f"{t.name}: {g.type(t)}" for t in after)
        g.lines.append(f"scf.condition({goes_on}) {tested}, {names(passed)} : {all_types}")
        g.lines += ["} do {", f"^bb0({rounds}: index, {arguments}):"]
        yielded = self.region(g, d, after, after)
        following = g.emit(f"arith.addi {rounds}, {g.position(1)} : index")
        g.lines += [f"scf.yield {following}, {names(yielded)} : {all_types}", "}"]
        return last_of(g, results)


def renamed(g: Graph, tensors: list[Value]) -> list[Value]:
    return [replace(t, name=g.fresh(), bound=100) for t in tensors]


def names(tensors: list[Value]) -> str:
    return ", ".join(t.name for t in tensors)


def types(g: Graph, tensors: list[Value]) -> str:
    return ", ".join(map(g.type, tensors))


def assignments(targets: list[Value], sources: list[Value]) -> str:
    return ", ".join(f"{t.name} = {s.name}" for t, s in zip(targets, sources, strict=True))


def last_of(g: Graph, results: list[Value]) -> Value:
    g.tensors += results[:-1]
    return results[-1]


def scan(g: Graph, d: Draws, x: Value) -> Value:
    """Each round makes one of the first layers from itself and the one before it."""
    x, axis, at = g.within(x, 100), d.randrange(len(x.shape)), g.fresh()
    (carried, result), one = renamed(g, [x, x]), g.position(1)
    g.lines.append(
        f"{result.name} = scf.for {at} = {one} to {g.position(min(x.shape[axis], 5))} step {one}"
        f" iter_args({carried.name} = {x.name}) -> {g.type(x)} {{"
    )
    like, own = layer(g, carried, axis, at)
    _, earlier = layer(g, carried, axis, g.emit(f"arith.subi {at}, {one} : index"))
    a, b = (
        g.define(like, f"tensor.extract_slice {source.name}{place} : {g.type(x)} to")
        for source, place in [(d.choice([carried, carried, x]), earlier), (carried, own)]
    )
    same = dims(range(len(like.shape)))
    [new] = g.generic(
        len(same), [(a, same)], [(b, same)], lambda e: [g.limited(g.combine(d, *e), 100)]
    )
    text = f"tensor.insert_slice {new.name} into {carried.name}{own} : {g.type(new)} into"
    g.lines += [f"scf.yield {g.define(x, text).name} : {g.type(x)}", "}"]
    return result


def grow(g: Graph, d: Draws, x: Value) -> Value:
    """Each round appends to a tensor, which may start without elements."""
    axis, rounds, first = d.randrange(len(x.shape)), d.randint(1, 3), d.randint(0, 1)
    ty = own_type(x.shape, [n == axis or g.is_dynamic(s) for n, s in enumerate(x.shape)], x.element)
    sizes = [g.argument(first) if n == axis else g.size(size) for n, size in enumerate(x.shape)]
    place = f"{[0] * len(sizes)} [{', '.join(sizes)}] {[1] * len(sizes)}"
    seed = g.emit(f"tensor.extract_slice {x.name}{place} : {g.type(x)} to {ty}")
    carried, result = g.fresh(), g.fresh()
    g.lines.append(
        f"{result} = scf.for {g.fresh()} = {g.position(0)} to {g.argument(rounds)} step {g.position(1)}"
        f" iter_args({carried} = {seed}) -> {ty} {{"
    )
    longer = g.emit(f"tensor.concat dim({axis}) {x.name}, {carried} : ({g.type(x)}, {ty}) -> {ty}")
    g.lines += [f"scf.yield {longer} : {ty}", "}"]
    shape = x.shape_with(axis, first + rounds * x.shape[axis])
    return g.define(replace(x, shape=shape), f"tensor.cast {result} : {ty} to")


def through_nothing(g: Graph, d: Draws, x: Value) -> Value:
    """A slice without elements is mapped, and then reduced, appended or put back."""
    x = g.within(x, 100, summable(x.element, 1))
    axis, loops = d.randrange(len(x.shape)), dims(range(len(x.shape)))
    nothing = replace(x, shape=x.shape_with(axis, 0), bound=100)
    place = f"{[0] * len(loops)} [{', '.join(map(g.size, nothing.shape))}] {[1] * len(loops)}"
    nothing = g.define(nothing, f"tensor.extract_slice {x.name}{place} : {g.type(x)} to")
    [nothing] = g.generic(
        len(loops), [(nothing, loops)], [(nothing, loops)], lambda e: [g.combine(d, *e)]
    )
    way = d.randrange(3)
    if way == 0:
        types = f"({g.type(nothing)}, {g.type(x)})"
        return g.define(x, f"tensor.concat dim({axis}) {nothing.name}, {x.name} : {types} ->")
    if way == 1:
        text = f"tensor.insert_slice {nothing.name} into {x.name}{place} : {g.type(nothing)} into"
        return g.define(x, text)
    init = start(g, d, x.shape[:axis] + x.shape[axis + 1 :], x.element)
    return g.generic(
        len(loops),
        [(nothing, loops)],
        [(init, loops[:axis] + loops[axis + 1 :])],
        lambda e: [g.arithmetic("addf" if x.is_float else "addi", e[0], e[1], 3)],
    )[0]

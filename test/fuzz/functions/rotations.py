"""Loops and branches that permute the tensors they carry, and compute from only some of them.

A tensor may thus lie unused for several rounds, while the arena looks for room for others.
"""

from ..program import Draws, Program
from .control import assignments, names, renamed, types
from .graph import Graph
from .host import dims
from .scalars import Value

SIZES = [2, 3, 5, 8, 70]
MOST_DEPTH = 2


def mixed(g: Graph, d: Draws, x: Value, y: Value) -> Value:
    """A new tensor that changes with any element of either."""
    same = dims(range(len(x.shape)))

    def body(values: list[Value]) -> list[Value]:
        scaled = g.arithmetic("muli", values[0], g.scalar(2 * d.randint(1, 50) + 1, x.element), 0)
        return [g.arithmetic("addi", scaled, values[1], 0)]

    init = (g.empty(x.shape, x.element), same)
    return g.generic(len(same), [(x, same), (y, same)], [init], body)[0]


def permuted(d: Draws, tensors: list[Value]) -> list[Value]:
    """Rotates some of them, which for two is a swap. One may also take another's place."""
    moved = d.choice([len(tensors), d.randint(2, len(tensors))])
    result, places = list(tensors), d.sample(range(len(tensors)), moved)
    for place, source in zip(places, [*places[1:], places[0]], strict=True):
        result[place] = tensors[source]
    if d.chance(0.15):
        result[d.randrange(len(result))] = d.choice(tensors)
    return result


def next_round(g: Graph, d: Draws, carried: list[Value], counter: str, depth: int) -> list[Value]:
    """The first tensor gathers from the others, which change places."""
    total, *others = carried
    if part := d.part():
        total = mixed(g, part, total, part.choice(others))
    if (part := d.part()) and part.chance(0.3):
        others[part.randrange(len(others))] = mixed(g, part, *part.sample(carried, 2))
    if (part := d.part()) and depth < MOST_DEPTH and part.chance(0.35):
        inner = part.choice([count, converge, branch])
        total, *others = inner(g, part, [total, *others], counter, depth + 1)
    return [total, *permuted(d, others)]


def count(g: Graph, d: Draws, starts: list[Value], _: str, depth: int) -> list[Value]:
    carried, results, counter = renamed(g, starts), renamed(g, starts), g.fresh()
    trips = d.choice([g.argument, g.position])(d.choice([0, 2, 3, len(starts), len(starts) + 2]))
    g.lines.append(
        f"{names(results)} = scf.for {counter} = {g.position(0)} to {trips} step {g.position(1)}"
        f" iter_args({assignments(carried, starts)}) -> ({types(g, starts)}) {{"
    )
    yielded = next_round(g, d, carried, counter, depth)
    g.lines += [f"scf.yield {names(yielded)} : {types(g, starts)}", "}"]
    return results


def converge(g: Graph, d: Draws, starts: list[Value], _: str, depth: int) -> list[Value]:
    """Both regions of the loop permute."""
    before, after, results = (renamed(g, starts) for _ in range(3))
    tested, counter, all_types = g.fresh(), g.fresh(), f"index, {types(g, starts)}"
    g.lines.append(
        f"{g.fresh()}, {names(results)} = scf.while ({tested} = {g.position(0)},"
        f" {assignments(before, starts)}) : ({all_types}) -> ({all_types}) {{"
    )
    passed = next_round(g, d, before, tested, MOST_DEPTH) if d.chance(0.5) else before
    goes_on = g.emit(f"arith.cmpi ult, {tested}, {g.argument(d.randint(1, 6))} : index")
    arguments = ", ".join(f"{t.name}: {g.type(t)}" for t in after)
    g.lines.append(f"scf.condition({goes_on}) {tested}, {names(passed)} : {all_types}")
    g.lines += ["} do {", f"^bb0({counter}: index, {arguments}):"]
    yielded = next_round(g, d, after, counter, depth)
    following = g.emit(f"arith.addi {counter}, {g.position(1)} : index")
    g.lines += [f"scf.yield {following}, {names(yielded)} : {all_types}", "}"]
    return results


def branch(g: Graph, d: Draws, starts: list[Value], counter: str, depth: int) -> list[Value]:
    """The arms take turns."""
    is_odd, results = g.emit(f"arith.index_cast {counter} : index to i1"), renamed(g, starts)
    g.lines.append(f"{names(results)} = scf.if {is_odd} -> ({types(g, starts)}) {{")
    for end in ["} else {", "}"]:
        yielded = next_round(g, d, starts, counter, depth) if d.chance(0.7) else starts
        g.lines += [f"scf.yield {names(yielded)} : {types(g, starts)}", end]
    return results


def generate(d: Draws, name: str) -> Program:
    g = Graph(d, ["i32"], SIZES)
    shape = tuple(d.choice(SIZES) for _ in range(d.randint(1, 2)))
    tensors = [g.input(d, shape, "i32") for _ in range(2)]
    for _ in range(d.randint(3, 5)):
        # Tensors that are made from each other fuse into one dispatch, and so never share memory.
        tensors.append(mixed(g, d, *d.sample(tensors if d.chance(0.2) else tensors[:2], 2)))
    tensors = d.sample(tensors[1:], len(tensors) - 1)
    for _ in range(d.choice([1, 1, 2])):
        if part := d.part():
            tensors = part.choice([count, count, converge])(g, part, tensors, "", 1)
    result = mixed(g, d, *tensors[:2]) if d.chance(0.4) else tensors[0]
    return g.program(name, [(result, g.type(result))])

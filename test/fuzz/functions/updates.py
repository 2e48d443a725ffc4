"""Tensors that are updated, grown and kept as state, while other values may still need them.

Each op is written twice: as MLIR, and as a NumPy function that never changes an array.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..program import Array, Draws

Values = dict[str, Any]
Action = Callable[[Values], None]
# Stands in a shape for the axis along which a tensor grows.
GROWS = -1
MOST_DEPTH = 2


@dataclass(frozen=True)
class Tensor:
    """A value or a global. Its elements are i32, which wrap."""

    name: str
    shape: tuple[int, ...]
    # The axes whose sizes the type leaves out, beside the one that grows.
    hidden: frozenset[int] = frozenset()

    @property
    def sizes(self) -> list[str]:
        return ["?" if n == GROWS or a in self.hidden else str(n) for a, n in enumerate(self.shape)]

    @property
    def type(self) -> str:
        return f"tensor<{'x'.join([*self.sizes, 'i32'])}>"

    def is_like(self, other: "Tensor") -> bool:
        return (self.shape, self.hidden) == (other.shape, other.hidden)


def axis_list(axes: range | list[int]) -> str:
    return ", ".join(f"d{axis}" for axis in axes)


class Function:
    """A function that is being written. `globals` are tensors, and `counter` a global index."""

    def __init__(self, globals: list[Tensor], counter: str | None) -> None:
        self.globals, self.counter = globals, counter
        self.lines: list[str] = []
        self.actions: list[Action] = []
        # What is in scope.
        self.tensors: list[Tensor] = []
        self.indices = ["%p", "%q"]
        self.parameters: list[Tensor] = []
        self.count = 0

    def fresh(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text: str, compute: Callable[[Values], Any]) -> str:
        name = self.fresh()
        self.lines.append(f"{name} = {text}")
        self.actions.append(lambda values: values.update({name: compute(values)}))
        return name

    def define(self, like: Tensor, text: str, compute: Callable[[Values], Array]) -> Tensor:
        return replace(like, name=self.emit(text, compute))

    def parameter(self, like: Tensor) -> Tensor:
        self.parameters.append(replace(like, name=self.fresh()))
        return self.parameters[-1]

    def constant(self, number: int) -> str:
        return self.emit(f"arith.constant {number} : index", lambda _: number)

    def below(self, d: Draws, limit: int) -> str:
        """An index that is less than `limit`."""
        if d.chance(0.25):
            return self.constant(d.randrange(limit))
        source, divisor = d.choice(self.indices[-2:]), self.constant(limit)
        return self.emit(f"arith.remui {source}, {divisor} : index", lambda v: v[source] % limit)

    def size(self, x: Tensor, axis: int) -> str:
        text = f"tensor.dim {x.name}, {self.constant(axis)} : {x.type}"
        return self.emit(text, lambda v: v[x.name].shape[axis])

    def other(self, d: Draws, x: Tensor) -> Tensor:
        """Any tensor like `x`, often that."""
        return x if d.chance(0.4) else d.choice([t for t in self.tensors if t.is_like(x)])

    def mixed(self, x: Tensor, y: Tensor) -> Tensor:
        square = f"arith.muli {x.name}, {x.name} : {x.type}"
        square = self.emit(square, lambda v: v[x.name] * v[x.name])
        text = f"arith.subi {square}, {y.name} : {x.type}"
        return self.define(x, text, lambda v: v[square] - v[y.name])

    def summed(self, x: Tensor, axis: int) -> Tensor:
        """The sums along `axis`, of each element times one more than its index there."""
        rank = len(x.shape)
        kept = [other for other in range(rank) if other != axis]
        hidden = frozenset(kept.index(other) for other in x.hidden if other != axis)
        like = Tensor("", tuple(x.shape[other] for other in kept), hidden)
        sizes = ", ".join(self.size(x, other) for other in kept if x.sizes[other] == "?")
        empty = self.emit(f"tensor.empty({sizes}) : {like.type}", lambda _: None)
        maps = [
            f"affine_map<({axis_list(range(rank))}) -> ({axis_list(axes)})>"
            for axes in [list(range(rank)), kept]
        ]
        kinds = ", ".join('"parallel"' if other in kept else '"reduction"' for other in range(rank))
        text = f"""linalg.generic {{indexing_maps = [{", ".join(maps)}], iterator_types = [{kinds}]}}
            ins({x.name} : {x.type}) outs({empty} : {like.type}) {{
          ^bb0(%x: i32, %sum: i32):
            %i = linalg.index {axis} : index
            %weight = arith.index_cast %i : index to i32
            %product = arith.muli %x, %weight : i32
            %term = arith.addi %product, %x : i32
            %next = arith.addi %sum, %term : i32
            linalg.yield %next : i32
          }} -> {like.type}"""

        def compute(values: Values) -> Array:
            terms = np.moveaxis(values[x.name], axis, -1)
            weights = np.arange(1, terms.shape[-1] + 1, dtype=np.int32)
            return np.asarray((terms * weights).sum(-1, dtype=np.int32))

        return self.define(like, text, compute)

    def rows(self, d: Draws, like: Tensor) -> Tensor:
        """A new tensor: an argument, or what a map or a reduction makes of one."""
        if d.chance(0.25):
            return self.summed(
                self.parameter(replace(like, shape=(*like.shape, d.choice([3, 40])))),
                len(like.shape),
            )
        x = self.parameter(like)
        return self.mixed(x, x) if d.chance(0.6) else x

    def block(self, d: Draws, count: int, depth: int) -> None:
        for _ in range(count):
            if part := d.part():
                x = self.tensors[-1] if part.chance(0.6) else part.choice(self.tensors)
                choices: list[Operation] = (
                    [append, append, cut]
                    if GROWS in x.shape
                    else [insert_slice] * 4 + [insert, mix, insert_flat]
                )
                choices += (
                    [load, store, update_global, update_global, count_calls] if self.globals else []
                )
                choices += [loop, branch] if depth < MOST_DEPTH else []
                self.tensors += part.choice(choices)(self, part, x, depth)

    def region(
        self, d: Draws, given: list[Tensor], depth: int, index: str | None = None
    ) -> tuple[list[Action], list[Tensor]]:
        """Writes a block that yields tensors like the `given` ones, and gives its actions and those."""
        outer = self.actions, self.tensors, self.indices
        self.actions, self.tensors = [], self.tensors + given
        self.indices = [*self.indices, index] if index else list(self.indices)
        self.block(d, d.randint(0, 3), depth + 1)
        latest = [[t for t in self.tensors if t.is_like(x)] for x in given]
        yielded = [alike[-1] if d.chance(0.7) else d.choice(alike) for alike in latest]
        self.lines.append(f"scf.yield {names(yielded)} : {types(yielded)}")
        actions = self.actions
        self.actions, self.tensors, self.indices = outer
        return actions, yielded


def names(tensors: list[Tensor]) -> str:
    return ", ".join(tensor.name for tensor in tensors)


def types(tensors: list[Tensor]) -> str:
    return ", ".join(tensor.type for tensor in tensors)


def run(actions: list[Action], values: Values) -> None:
    for action in actions:
        action(values)


def assign(values: Values, targets: list[Tensor], sources: list[Tensor]) -> None:
    values.update({t.name: values[s.name] for t, s in zip(targets, sources, strict=True)})


def replaced(whole: Array, place: Any, part: Any) -> Array:
    copy = whole.copy()
    copy[place] = np.reshape(part, copy[place].shape)
    return copy


def insert_slice(f: Function, d: Draws, x: Tensor, _: int) -> list[Tensor]:
    counts = [d.choice([1, n, d.randint(1, n)]) for n in x.shape]
    steps = [
        d.choice([1, 1, 2]) if 2 * count <= n else 1
        for count, n in zip(counts, x.shape, strict=True)
    ]
    like = Tensor("", tuple(counts[1:] if counts[0] == 1 and d.chance(0.5) else counts))

    def window() -> tuple[str, Callable[[Values], Any]]:
        starts = [
            f.below(d, n - (c - 1) * s) for n, c, s in zip(x.shape, counts, steps, strict=True)
        ]
        axes = list(zip(starts, counts, steps, strict=True))
        text = f"[{', '.join(starts)}] {counts} {steps}"
        return text, lambda v: tuple(slice(v[at], v[at] + c * s, s) for at, c, s in axes)

    text, place = window()
    if d.chance(0.5):
        source, (source_text, source_place) = (
            f.other(d, x),
            (text, place) if d.chance(0.5) else window(),
        )
        taken = f"tensor.extract_slice {source.name}{source_text} : {x.type} to {like.type}"
        old = f.define(like, taken, lambda v: v[source.name][source_place(v)].reshape(like.shape))
        part = f.mixed(old, f.rows(d, like)) if d.chance(0.7) else old
    else:
        part = f.rows(d, like)
    text = f"tensor.insert_slice {part.name} into {x.name}{text} : {like.type} into {x.type}"
    updated = f.define(x, text, lambda v: replaced(v[x.name], place(v), v[part.name]))
    return [part, updated] if part.shape and d.chance(0.25) else [updated]


def insert(f: Function, d: Draws, x: Tensor, _: int) -> list[Tensor]:
    source, (first, second) = f.other(d, x), ([f.below(d, n) for n in x.shape] for _ in range(2))
    text = f"tensor.extract {source.name}[{', '.join(first)}] : {x.type}"
    element = f.emit(text, lambda v: v[source.name][tuple(v[at] for at in first)])
    text = f"tensor.insert {element} into {x.name}[{', '.join(second)}] : {x.type}"
    return [
        f.define(x, text, lambda v: replaced(v[x.name], tuple(v[at] for at in second), v[element]))
    ]


def insert_flat(f: Function, d: Draws, x: Tensor, depth: int) -> list[Tensor]:
    """An update through a reshape."""
    if x.hidden or len(x.shape) < 2:
        return mix(f, d, x, depth)
    like, groups = Tensor("", (int(np.prod(x.shape)),)), [list(range(len(x.shape)))]
    text = f"tensor.collapse_shape {x.name} {groups} : {x.type} into {like.type}"
    f.tensors.append(f.define(like, text, lambda v: v[x.name].reshape(-1)))
    flat = insert_slice(f, d, f.tensors[-1], depth)[-1]
    f.tensors.pop()
    text = f"tensor.expand_shape {flat.name} {groups} output_shape {list(x.shape)} : {like.type} into {x.type}"
    return [f.define(x, text, lambda v: v[flat.name].reshape(x.shape))]


def mix(f: Function, d: Draws, x: Tensor, _: int) -> list[Tensor]:
    return [f.mixed(x, f.other(d, x))]


def append(f: Function, d: Draws, x: Tensor, _: int) -> list[Tensor]:
    axis, parts = x.shape.index(GROWS), [x]
    for _ in range(d.choice([1, 1, 1, 2])):
        shape = tuple(d.choice([1, 1, 2, 5, 90]) if n == GROWS else n for n in x.shape)
        parts.append(f.rows(d, Tensor("", shape, x.hidden | d.choice([set(), {axis}]))))
    text = f"tensor.concat dim({axis}) {names(parts)} : ({types(parts)}) -> {x.type}"
    return [f.define(x, text, lambda v: np.concatenate([v[part.name] for part in parts], axis))]


def cut(f: Function, d: Draws, x: Tensor, _: int) -> list[Tensor]:
    """The first half of what has grown."""
    axis, sizes = x.shape.index(GROWS), x.sizes
    for dynamic in [at for at, size in enumerate(sizes) if size == "?"]:
        sizes[dynamic] = f.size(x, dynamic)
    length = sizes[axis]
    sizes[axis] = f.emit(f"arith.divui {length}, {f.constant(2)} : index", lambda v: v[length] // 2)
    window = f"{[0] * len(sizes)} [{', '.join(sizes)}] {[1] * len(sizes)}"
    text = f"tensor.extract_slice {x.name}{window} : {x.type} to {x.type}"
    return [f.define(x, text, lambda v: v[x.name].take(range(v[length] // 2), axis))]


def load_from(f: Function, state: Tensor) -> Tensor:
    return f.define(
        state, f"ml_program.global_load {state.name} : {state.type}", lambda v: v[state.name]
    )


def store_to(f: Function, state: Tensor, x: Tensor) -> None:
    f.lines.append(f"ml_program.global_store {state.name} = {x.name} : {x.type}")
    f.actions.append(lambda values: assign(values, [state], [x]))


def load(f: Function, d: Draws, *_: object) -> list[Tensor]:
    return [load_from(f, d.choice(f.globals))]


def store(f: Function, d: Draws, x: Tensor, _: int) -> list[Tensor]:
    if alike := [state for state in f.globals if state.is_like(x)]:
        store_to(f, d.choice(alike), x)
    return []


def update_global(f: Function, d: Draws, _: Tensor, depth: int) -> list[Tensor]:
    state = d.choice(f.globals)
    f.tensors.append(load_from(f, state))
    new = (append if GROWS in state.shape else insert_slice)(f, d, f.tensors[-1], depth)
    store_to(f, state, new[-1])
    return new


def count_calls(f: Function, d: Draws, *_: object) -> list[Tensor]:
    """Advances the global index, and puts it in scope."""
    counter, step = f.counter or "", d.choice(f.indices[:2])
    old = f.emit(f"ml_program.global_load {counter} : index", lambda v: v[counter])
    new = f.emit(f"arith.addi {old}, {step} : index", lambda v: v[old] + v[step])
    f.lines.append(f"ml_program.global_store {counter} = {new} : index")
    f.actions.append(lambda values: values.update({counter: values[new]}))
    f.indices.append(new)
    return []


def carried(f: Function, d: Draws, x: Tensor) -> list[list[Tensor]]:
    """The tensors with which a loop or a branch starts, and two sets of new names for them."""
    starts = [x, *d.choices(f.tensors, k=d.choice([0, 0, 1, 2]))]
    return [starts, *([replace(t, name=f.fresh()) for t in starts] for _ in range(2))]


def loop(f: Function, d: Draws, x: Tensor, depth: int) -> list[Tensor]:
    (starts, inner, results), counter, trips = carried(f, d, x), f.fresh(), f.below(d, 4)
    bound = ", ".join(f"{t.name} = {start.name}" for t, start in zip(inner, starts, strict=True))
    bounds = f"{f.constant(0)} to {trips} step {f.constant(1)}"
    f.lines.append(
        f"{names(results)} = scf.for {counter} = {bounds} iter_args({bound}) -> ({types(starts)}) {{"
    )
    actions, yielded = f.region(d, inner, depth, counter)
    f.lines.append("}")

    def repeat(values: Values) -> None:
        assign(values, inner, starts)
        for trip in range(values[trips]):
            values[counter] = trip
            run(actions, values)
            assign(values, inner, yielded)
        assign(values, results, inner)

    f.actions.append(repeat)
    return results


def branch(f: Function, d: Draws, x: Tensor, depth: int) -> list[Tensor]:
    (starts, results, _), choice = carried(f, d, x), f.below(d, 2)
    condition = f.emit(f"arith.index_cast {choice} : index to i1", lambda _: None)
    f.lines.append(f"{names(results)} = scf.if {condition} -> ({types(starts)}) {{")
    arms = []
    for end in ["} else {", "}"]:
        arms.append(f.region(d, starts, depth))
        f.lines.append(end)

    def choose(values: Values) -> None:
        actions, yielded = arms[1 - values[choice]]
        run(actions, values)
        assign(values, results, yielded)

    f.actions.append(choose)
    return results


# Gives the tensors that it adds to the scope.
Operation = Callable[[Function, Draws, Tensor, int], list[Tensor]]

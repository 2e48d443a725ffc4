"""Scans, sorts, top-k, argmax and scatters, with NumPy's answers, which must be met bit for bit."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..program import Array, Draws, Program

TYPES = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
DTYPES: dict[str, Any] = {**TYPES, "f16": np.float16, "f32": np.float32}
LENGTHS = [0, 1, 2, 7, 8, 33, 100, 260, 1024, 1025, 2500, 5000, 13000, 33001]
# Where the comparator is no order, each element takes dispatches of its own.
SHORT = 33

# Each takes `%x` and `%y`, and gives `%r`. The first are folds.
COMBINERS: dict[str, tuple[str, Callable[[Array, Array], Array]]] = {
    "add": ("%r = arith.add$K %x, %y : $T", np.add),
    "max": ("%r = arith.$MAX %y, %x : $T", np.maximum),
    "mul": ("%r = arith.mul$K %x, %y : $T", np.multiply),
    "sub": ("%r = arith.sub$K %y, %x : $T", lambda x, y: y - x),
}


class Function:
    def __init__(self, d: Draws, dynamic: float) -> None:
        """Each size of an argument is dynamic with that probability."""
        self.d, self.dynamic, self.random = d, dynamic, d.numpy()
        self.inputs: list[Array] = []
        self.types: dict[str, str] = {}
        self.lines: list[str] = []

    def shown(self, shape: Sequence[int]) -> list[str]:
        return ["?" if self.d.chance(self.dynamic) else str(size) for size in shape]

    def argument(self, array: Array, sizes: Sequence[str]) -> str:
        """Sometimes a map lies between the argument and the op, for that to fuse."""
        name = f"%a{len(self.inputs)}"
        self.inputs.append(array)
        self.types[name] = ty = tensor(sizes, element_of(array))
        if array.dtype.kind == "f" or self.d.chance(0.7):
            return name
        self.lines.append(f"{name}d = arith.addi {name}, {name} : {ty}")
        return self.op(f"arith.subi {name}d, {name} : {ty}", ty)[0]

    def op(self, text: str, *types: str) -> list[str]:
        names = [f"%v{len(self.lines)}_{number}" for number in range(len(types))]
        self.lines.append(f"{', '.join(names)} = {text}")
        self.types |= zip(names, types, strict=True)
        return names

    def typed(self, *values: str) -> str:
        return f"{', '.join(values)} : {', '.join(self.types[value] for value in values)}"

    def with_region(self, head: str, outs: list[str], arguments: str, body: str) -> list[str]:
        types = [self.types[out] for out in outs]
        text = f"{head} outs({self.typed(*outs)}) {{\n^bb0({arguments}):\n{body}\n}}"
        return self.op(f"{text} -> {', '.join(types)}", *types)

    def values(self, shape: Sequence[int], element: str, is_wild: bool = False) -> Array:
        """Small whole numbers. Wild ones have the edges of their type among them."""
        values = self.random.integers(-9, 10, shape).astype(DTYPES[element])
        if not is_wild:
            return np.asarray(values)
        if element in TYPES:
            others = self.d.edgy_integers(tuple(shape), 8 * values.itemsize).view(values.dtype)
        else:
            edges = np.array([np.inf, -np.inf, -0.0, np.nan], values.dtype)
            others = self.random.standard_normal(shape).astype(values.dtype) * 100
            is_edge = self.random.random(shape) < self.d.choice([0, 0.001, 0.2])
            others = np.where(is_edge, self.random.choice(edges, shape), others)
        return np.where(self.random.random(shape) < 0.5, others, values)

    def program(self, name: str, results: list[str], answers: Sequence[Array]) -> Program:
        names = [f"%a{number}" for number in range(len(self.inputs))]
        parameters = ", ".join(f"{it}: {self.types[it]}" for it in names)
        head = f"func.func @{name}({parameters}) -> ({', '.join(map(self.types.__getitem__, results))}) {{"
        source = "\n".join([head, *self.lines, f"return {self.typed(*results)}", "}", ""])
        bits = [np.array(answer).view(f"u{answer.itemsize}") for answer in answers]
        types = [(answer.dtype, answer.ndim) for answer in bits]
        return Program(name, ".mlir", source, self.inputs, result_types=types, answers=bits)


Outcome = tuple[list[str], list[Array]]


def element_of(array: Array) -> str:
    return f"{array.dtype.kind}{8 * array.itemsize}"


def tensor(sizes: Sequence[str], element: str) -> str:
    return f"tensor<{''.join(f'{size}x' for size in sizes)}{element}>"


def spelled(body: str, element: str) -> str:
    maximum = "maxsi" if element in TYPES else "maximumf"
    return body.replace("$T", element).replace("$K", element[0]).replace("$MAX", maximum)


def without(items: Sequence[Any], axis: int) -> list[Any]:
    return [*items[:axis], *items[axis + 1 :]]


def scan(
    f: Function, shape: list[int], axis: int, element: str, combiner: str, inclusive: bool = True
) -> Outcome:
    x, start = f.values(shape, element), f.values(without(shape, axis), element)
    if combiner == "mul":
        x, start = (np.where(it < 0, -1, 1).astype(it.dtype) for it in [x, start])
    body, combine = COMBINERS[combiner]
    terms = np.moveaxis(x, axis, 0)
    terms = terms if inclusive else np.concatenate([start[None], terms])[:-1]
    # Sums of f16 are kept in f32.
    totals = terms.astype(np.float32 if (element, combiner) == ("f16", "add") else x.dtype)
    for at in range(1, len(totals)):
        totals[at : at + 1] = combine(totals[at - 1 : at], totals[at : at + 1])
    totals = totals.astype(x.dtype)
    sizes = f.shown(shape)
    given = f.argument(x, sizes)
    head = f"tm_tensor.scan dimension({axis}) inclusive({str(inclusive).lower()})"
    results = f.with_region(
        f"{head} ins({f.typed(given)})",
        [given, f.argument(start, without(sizes, axis))],
        f"%x: {element}, %y: {element}",
        spelled(f"{body}\ntm_tensor.yield %r : $T", element),
    )
    return results, [np.moveaxis(totals, 0, axis), totals[-1] if len(totals) > 1 else start]


def ranks(x: Array, direction: str) -> Array:
    """Numbers that rise in the order of `direction`, which is a predicate such as `ole` or `ugt`."""
    values = x.view(f"u{x.itemsize}") if direction[0] == "u" and x.dtype.kind == "i" else x
    # NumPy takes NaN for the greatest value, and both zeros for one.
    dense = np.unique(values, return_inverse=True)[1].reshape(x.shape)
    return -dense if direction[1] == "g" else dense


def comparison(name: str, direction: str, a: str, b: str, element: str) -> str:
    return f"{name} = arith.cmp{element[0]} {direction}, {a}, {b} : {element}"


def sort(
    f: Function, shape: list[int], axis: int, keys: list[tuple[str, str]], kept: int | None = None
) -> Outcome:
    """Each key is an element type and a predicate. `ne` and `one` are no order, and stand alone."""
    arrays = [f.values(shape, element, is_wild=len(keys) == 1) for element, _ in keys]
    arrays.append(np.indices(shape)[axis].astype(np.int64))
    lines: list[str] = []
    for number, (element, direction) in reversed(list(enumerate(keys))):
        pair = f"%x{number}", f"%y{number}", element
        if not lines:
            lines.append(comparison(f"%r{number}", direction, *pair))
            continue
        lines.append(comparison(f"%c{number}", direction, *pair))
        lines.append(comparison(f"%e{number}", "eq" if element in TYPES else "oeq", *pair))
        lines.append(f"%r{number} = arith.select %e{number}, %r{number + 1}, %c{number} : i1")
    if keys[0][1] in ["ne", "one"]:
        order = bubbled(arrays[0], axis)
    else:
        columns = [ranks(x, direction) for x, (_, direction) in zip(arrays, keys, strict=False)]
        order = np.lexsort(columns[::-1], axis)
    sizes = f.shown(shape)
    arguments = [f"%x{n}: {element_of(x)}, %y{n}: {element_of(x)}" for n, x in enumerate(arrays)]
    results = f.with_region(
        f"tm_tensor.sort dimension({axis})",
        [f.argument(array, sizes) for array in arrays],
        ", ".join(arguments),
        "\n".join([*lines, "tm_tensor.yield %r0 : i1"]),
    )
    # MLIR refuses a slice of an axis whose size is a static zero.
    if kept is not None and 0 not in shape:
        order = order.take(np.arange(kept), axis)
        for number, (whole, array) in enumerate(zip(results, arrays, strict=True)):
            ty = tensor(list(map(str, order.shape)), element_of(array))
            where = f"{[0] * len(shape)} {list(order.shape)} {[1] * len(shape)}"
            text = f"tensor.extract_slice {whole}{where} : {f.types[whole]} to {ty}"
            [results[number]] = f.op(text, ty)
    return results, [np.take_along_axis(array, order, axis) for array in arrays]


def bubbled(x: Array, axis: int) -> Array:
    """The order that a bubble sort leaves, if it swaps neighbours unless one is less or greater."""
    order = np.indices(x.shape)[axis]
    places, values = np.moveaxis(order, axis, 0), np.moveaxis(x.copy(), axis, 0)
    for _, at in np.ndindex(len(values), max(len(values) - 1, 0)):
        stays = (values[at] < values[at + 1]) | (values[at] > values[at + 1])
        for rows in [places, values]:
            rows[at : at + 2] = np.where(stays, rows[at : at + 2], rows[at : at + 2][::-1])
    return np.asarray(order)


def topk(
    f: Function, shape: list[int], axis: int, key: tuple[str, str], kept: int, form: str
) -> Outcome:
    """The `form` is "plain", "indexed" for given indices, or "continued" for outputs in any order."""
    (element, direction), sizes = key, f.shown(shape)
    best_shape = [*shape[:axis], kept, *shape[axis + 1 :]]
    x, indices = f.values(shape, element), np.indices(shape)[axis].astype(np.int32)
    inputs = [f.argument(x, sizes)]
    if form == "indexed":
        indices = f.random.permuted(indices, axis=axis)
        inputs.append(f.argument(indices, sizes))
    best = [f.values(best_shape, element), f.values(best_shape, "i32")]
    if form == "continued":
        outs = [f.argument(array, list(map(str, best_shape))) for array in best]
    else:
        best = [np.full_like(array, f.d.randint(-9, 9)) for array in best]
        fills = [
            (it.dtype.type(it.max(initial=-9)), tensor(list(map(str, best_shape)), element_of(it)))
            for it in best
        ]
        outs = [f.op(f"arith.constant dense<{value}> : {ty}", ty)[0] for value, ty in fills]
    pairs = zip(best, [x, indices], strict=True)
    both = [np.moveaxis(np.concatenate(pair, axis), axis, 0) for pair in pairs]
    if form == "continued":
        rank = ranks(both[0], direction)
        for entry, place in np.ndindex(shape[axis], kept):
            two = [place, kept + entry]
            wins = rank[two[1]] < rank[place]
            is_earlier = (rank[two[1]] == rank[place]) & (both[1][two[1]] < both[1][place])
            for rows, swaps in [(both[0], wins), (rank, wins), (both[1], wins | is_earlier)]:
                rows[two] = np.where(swaps, rows[two[::-1]], rows[two])
    else:
        order = np.lexsort([both[1], ranks(both[0], direction)], 0)
        both = [np.take_along_axis(array, order, 0) for array in both]
    results = f.with_region(
        f"tm_tensor.topk dimension({axis}) ins({f.typed(*inputs)})",
        outs,
        f"%x: {element}, %y: {element}",
        comparison("%r", direction, "%x", "%y", element) + "\ntm_tensor.yield %r : i1",
    )
    return results, [np.moveaxis(array[:kept], 0, axis) for array in both]


def argmax(f: Function, shape: list[int], axis: int, key: tuple[str, str]) -> Outcome:
    """A term replaces the best so far where the key's predicate holds."""
    (element, direction), sizes = key, f.shown(shape)
    x = f.values(shape, element, is_wild=True)
    best, where = (f.values(without(shape, axis), it, is_wild=True) for it in [element, "i64"])
    loops = [f"d{dim}" for dim in range(len(shape))]
    maps = [", ".join(it) for it in [loops, without(loops, axis), without(loops, axis)]]
    maps = [f"affine_map<({maps[0]}) -> ({it})>" for it in maps]
    kinds = ", ".join('"reduction"' if it == loops[axis] else '"parallel"' for it in loops)
    head = f"linalg.generic {{indexing_maps = [{', '.join(maps)}], iterator_types = [{kinds}]}}"
    body = f"""%j = linalg.index {axis} : index
        %i = arith.index_cast %j : index to i64
        {comparison("%wins", direction, "%x", "%y", element)}
        %r = arith.select %wins, %x, %y : {element}
        %s = arith.select %wins, %i, %at : i64
        linalg.yield %r, %s : {element}, i64"""
    results = f.with_region(
        f"{head} ins({f.typed(f.argument(x, sizes))})",
        [f.argument(it, without(sizes, axis)) for it in [best, where]],
        f"%x: {element}, %y: {element}, %at: i64",
        body,
    )
    f.lines[-1] = "{} -> ({})".format(*f.lines[-1].rsplit(" -> ", 1))
    compare = dict(lt=np.less, le=np.less_equal, gt=np.greater, ge=np.greater_equal)[direction[1:]]
    seen = f"u{x.itemsize}" if direction[0] == "u" and element in TYPES else x.dtype
    for position, terms in enumerate(np.moveaxis(x, axis, 0)):
        wins = compare(terms.view(seen), best.view(seen))
        wins |= (direction[0] == "u") & (np.isnan(terms) | np.isnan(best))
        best, where = np.where(wins, terms, best), np.where(wins, position, where)
    return results, [best, where]


def scatter(
    f: Function, shape: list[int], indexed: list[int], count: int, element: str, combiner: str
) -> Outcome:
    """`combiner` may also be "set", or "tensor" for `tensor.scatter`. Indices repeat."""
    window = [1 if axis in indexed else size for axis, size in enumerate(shape)]
    if combiner != "tensor" and f.d.chance(0.3):
        window = [f.d.randint(1, min(size, 5)) for size in shape]
    starts = [f.random.integers(0, shape[axis] - window[axis] + 1, count) for axis in indexed]
    coordinates = np.stack(starts, 1).astype(TYPES[f.d.choice(["i32", "i64"])])
    target, updates = f.values(shape, element), f.values([count, *window], element)
    body, combine = COMBINERS.get(combiner, ("", lambda new, _: new))
    answer = target.copy()
    for update, place in zip(updates, coordinates, strict=True):
        start = dict(zip(indexed, place, strict=True))
        box = tuple(slice(start.get(it, 0), start.get(it, 0) + n) for it, n in enumerate(window))
        with np.errstate(over="ignore", invalid="ignore"):
            answer[box] = combine(update, answer[box])
    sizes, counted = f.shown(shape), f.shown([count])
    spans = [
        sizes[it] if n == shape[it] and it not in indexed else str(n) for it, n in enumerate(window)
    ]
    new, old = f.argument(updates, counted + spans), f.argument(target, sizes)
    places = f.argument(coordinates, [*counted, str(len(indexed))])
    if combiner == "tensor":
        types = ", ".join(f.types[it] for it in [new, old, places])
        text = f"tensor.scatter {new} into {old}[{places}] scatter_dims({indexed}) unique"
        return f.op(f"{text} : ({types}) -> {f.types[old]}", f.types[old]), [answer]
    head = f"tm_tensor.scatter {{dimension_map = array<i64: {', '.join(map(str, indexed))}>}}"
    results = f.with_region(
        f"{head} unique_indices(false) ins({f.typed(new, places)})",
        [old],
        f"%x: {element}, %y: {element}",
        spelled(f"{body}\ntm_tensor.yield {'%r' if body else '%x'} : $T", element),
    )
    return results, [answer]


def key_of(d: Draws, endings: Sequence[str]) -> tuple[str, str]:
    element = d.choice(list(DTYPES))
    return element, d.choice("su" if element in TYPES else "o") + d.choice(endings)


def generate(d: Draws, name: str) -> Program:
    f = Function(d, d.choice([0, 0, 0.5, 1]))
    length, element = d.choice(LENGTHS), d.choice(list(DTYPES))
    batch = [d.choice([1, 2, 3, 40] if length < 2000 else [1, 2]) for _ in range(d.randint(0, 2))]
    axis = d.randint(0, len(batch))
    shape = [*batch[:axis], length, *batch[axis:]]
    short = [min(size, SHORT) for size in shape]
    key = functools.partial(key_of, d)
    kept = d.choice([1, 3, 8, 50, 300, 512, 600])
    match d.choice(["scan", "scan", "sort", "sort", "topk", "argmax", "scatter", "scatter"]):
        case "scan":
            outcome = scan(f, shape, axis, element, d.choice(list(COMBINERS)), d.chance(0.7))
        case "sort" if d.chance(0.1):
            outcome = sort(f, short, axis, [d.choice([("i8", "ne"), ("f32", "one")])])
        case "sort":
            keys = [key(["lt", "le", "gt", "ge"]) for _ in range(d.choice([1, 1, 1, 2]))]
            outcome = sort(f, shape, axis, keys, d.choice([None, min(kept, length)]))
        case "topk" if d.chance(0.2):
            outcome = topk(f, short, axis, key(["lt", "gt"]), min(kept, 8), "continued")
        case "topk":
            outcome = topk(f, shape, axis, key(["lt", "gt"]), kept, d.choice(["plain", "indexed"]))
        case "argmax":
            element, direction = key(["lt", "le", "gt", "ge"])
            direction = "u" + direction[1:] if d.chance(0.3) else direction
            outcome = argmax(f, shape, axis, (element, direction))
        case _:
            shape = [d.choice([1, 3, 8, 21]) for _ in range(d.randint(1, 3))]
            indexed = sorted(d.sample(range(len(shape)), d.randint(1, len(shape))))
            combiner = d.choice(["set", "tensor", "add", "max", "sub"])
            if combiner != "tensor":
                d.shuffle(indexed)
            count = d.choice([0, 1, 2, 40, 300, 1100, 2500])
            outcome = scatter(f, shape, indexed, count, element, combiner)
    return f.program(name, *outcome)

"""A kernel on vectors that is being written, and the ops that move and combine their lanes."""

import math
from collections.abc import Callable
from dataclasses import replace

from ..program import Draws
from .scalars import EXACT, Shape, Value, random_array
from .views import BOUND, View, Views

ELEMENTS = ["f32", "f32", "f16", "i8", "i16", "i32", "i32", "i64"]
FLOAT_KINDS = ["add", "add", "minnumf", "maxnumf", "maximumf"]
INTEGER_KINDS = ["add", "mul", "minsi", "maxui", "and", "or", "xor"]


def random_shape(d: Draws, rank: int | None = None) -> Shape:
    return tuple(d.choice([1, 2, 2, 3, 4]) for _ in range(rank or d.choice([1, 2, 2, 3])))


def without(shape: Shape, axes: list[int]) -> Shape:
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


class Lanes(Views):
    """Each thread has a layer of each of `memories` to itself."""

    def __init__(self, d: Draws, threads: int) -> None:
        super().__init__(d)
        self.elements = [d.choice(ELEMENTS) for _ in range(2)]
        self.vectors: list[Value] = []
        self.thread = self.open_launch(self.position(1), threads)
        self.memories = [self.own_layer(d, threads, element) for element in self.elements]

    def own_layer(self, d: Draws, threads: int, element: str) -> View:
        whole = self.input(
            d, (threads, d.randint(4, 5), d.randint(4, 7), d.randint(8, 11)), element
        )
        (strides, _), sizes = whole.strided(), ", ".join(map(self.size, whole.shape[1:]))
        like = replace(
            whole,
            shape=whole.shape[1:],
            cells=whole.cells[:, 0],
            sizes=whole.sizes[1:],
            layout=(strides[1:], None),
        )
        place = f"[{self.thread}, 0, 0, 0] [1, {sizes}] [1, 1, 1, 1]"
        return self.derive(like, f"memref.subview {whole.name}{place} : {self.type(whole)} to")

    def varying_index(self, d: Draws, limit: int) -> str:
        """An `index` below `limit`, which mostly depends on the thread."""
        if d.chance(0.3):
            return self.position(d.randrange(limit))
        formula = f"(t * {d.randint(1, 3)} + {d.randrange(limit)}) mod {limit}"
        return self.emit(f"affine.apply affine_map<(t) -> ({formula})>({self.thread})")

    def constant(self, d: Draws, shape: Shape, element: str) -> Value:
        data = random_array(d, shape, element).tobytes().hex()
        return self.named(Value("", element, 3, shape), f'arith.constant dense<"0x{data}"> :')

    def new_vector(self, d: Draws, shape: Shape, element: str) -> Value:
        """Its lanes differ from each other, and from thread to thread."""
        memory = d.choice(self.memories)
        scalar = self.load(memory, [self.varying_index(d, size) for size in memory.shape])
        same = self.named(
            replace(scalar, shape=shape), f"vector.broadcast {scalar.name} : {scalar.type} to"
        )
        return self.limited(self.combine(d, self.constant(d, shape, element), same), BOUND)

    def reshaped(self, x: Value, shape: Shape) -> Value:
        return self.named(replace(x, shape=shape), f"vector.shape_cast {x.name} : {x.type} to")

    def resized(self, d: Draws, x: Value, shape: Shape) -> Value:
        """Random lanes of `x`."""
        flat = self.reshaped(x, (math.prod(x.shape),))
        picks = d.choices(range(flat.shape[0]), k=math.prod(shape))
        picked = self.emit(
            f"vector.shuffle {flat.name}, {flat.name} {picks} : {flat.type}, {flat.type}"
        )
        return self.reshaped(replace(x, name=picked, shape=(len(picks),)), shape)

    def other(self, d: Draws, shape: Shape, element: str) -> Value:
        """A vector, or without a shape a scalar. Its floats are within `BOUND`."""
        if not shape:
            one = self.other(d, (1,), element)
            lane = self.emit(f"vector.extract {one.name}[0] : {element} from {one.type}")
            return replace(one, name=lane, shape=())
        if d.chance(0.5):
            return self.new_vector(d, shape, element)
        return self.limited(
            self.convert(self.resized(d, d.choice(self.vectors), shape), element), BOUND
        )

    def mask(self, d: Draws, shape: Shape) -> Value:
        like = Value("", "i1", 0, shape)
        if d.chance(0.5):
            return self.compare(d, *(self.other(d, shape, "i8") for _ in range(2)))
        if d.chance(0.3):
            return self.named(like, f"vector.constant_mask {[d.randint(1, n) for n in shape]} :")
        ends = [self.varying_index(d, size + 2) for size in shape]
        return self.named(like, f"vector.create_mask {', '.join(ends)} :")

    def as_vector(self, x: Value) -> Value:
        if x.shape:
            return x
        return self.named(replace(x, shape=(1,)), f"vector.broadcast {x.name} : {x.type} to")


def widest(*vectors: Value) -> Value:
    return replace(vectors[0], bound=max(v.bound for v in vectors))


def compute(k: Lanes, d: Draws, x: Value) -> Value:
    return k.combine(d, k.convert(x, d.choice(k.elements)), k.other(d, x.shape, x.element))


def broadcast(k: Lanes, d: Draws, x: Value) -> Value:
    shape = tuple(d.randint(1, 3) if size == 1 else size for size in x.shape)
    shape = (d.randint(1, 2), *shape) if len(shape) < 3 else shape
    return k.named(replace(x, shape=shape), f"vector.broadcast {x.name} : {x.type} to")


def transpose(k: Lanes, d: Draws, x: Value) -> Value:
    order = d.sample(range(len(x.shape)), len(x.shape))
    like = replace(x, shape=tuple(x.shape[axis] for axis in order))
    return k.named(like, f"vector.transpose {x.name}, {order} : {x.type} to")


def random_position(k: Lanes, d: Draws, x: Value) -> tuple[str, Shape]:
    """A position in `x`, and the shape there. The reference allows only a lane's to be dynamic."""
    place = [str(d.randrange(size)) for size in x.shape[: d.randint(1, len(x.shape))]]
    if len(place) == len(x.shape) and d.chance(0.7):
        place[-1] = k.varying_index(d, x.shape[-1])
    return ", ".join(place), x.shape[len(place) :]


def extract(k: Lanes, d: Draws, x: Value) -> Value:
    place, shape = random_position(k, d, x)
    like = replace(x, shape=shape)
    return k.as_vector(
        replace(like, name=k.emit(f"vector.extract {x.name}[{place}] : {like.type} from {x.type}"))
    )


def insert(k: Lanes, d: Draws, x: Value) -> Value:
    place, shape = random_position(k, d, x)
    part = k.other(d, shape, x.element)
    return k.named(
        widest(x, part), f"vector.insert {part.name}, {x.name}[{place}] : {part.type} into"
    )


def extract_slice(k: Lanes, d: Draws, x: Value) -> Value:
    # MLIR folds a slice of a broadcast wrongly unless it lists every axis.
    sizes = [d.randint(1, size) for size in x.shape]
    starts = [d.randint(0, whole - size) for size, whole in zip(sizes, x.shape, strict=True)]
    place = f"{{offsets = {starts}, sizes = {sizes}, strides = {[1] * len(sizes)}}}"
    like = replace(x, shape=tuple(sizes))
    return k.named(like, f"vector.extract_strided_slice {x.name} {place} : {x.type} to")


def insert_slice(k: Lanes, d: Draws, x: Value) -> Value:
    leading = d.randrange(len(x.shape))
    sizes = [1] * leading + [d.randint(1, size) for size in x.shape[leading:]]
    starts = [d.randint(0, whole - size) for size, whole in zip(sizes, x.shape, strict=True)]
    part = k.other(d, tuple(sizes[leading:]), x.element)
    place = f"{{offsets = {starts}, strides = {[1] * len(part.shape)}}}"
    return k.named(
        widest(x, part),
        f"vector.insert_strided_slice {part.name}, {x.name} {place} : {part.type} into",
    )


def shuffle(k: Lanes, d: Draws, x: Value) -> Value:
    y = k.other(d, (d.randint(1, 3), *x.shape[1:]), x.element)
    picks = d.choices(range(x.shape[0] + y.shape[0]), k=d.randint(1, 4))
    name = k.emit(f"vector.shuffle {x.name}, {y.name} {picks} : {x.type}, {y.type}")
    return replace(widest(x, y), name=name, shape=(len(picks), *x.shape[1:]))


def interleave(k: Lanes, d: Draws, x: Value) -> Value:
    """Or the reverse, where the last size is even."""
    *outer, last = x.shape
    if last % 2 == 0 and d.chance(0.6):
        halves = [replace(x, name=k.fresh(), shape=(*outer, last // 2)) for _ in range(2)]
        names = ", ".join(half.name for half in halves)
        k.lines.append(f"{names} = vector.deinterleave {x.name} : {x.type} -> {halves[0].type}")
        return d.choice(halves)
    y = k.other(d, x.shape, x.element)
    like = replace(widest(x, y), shape=(*outer, 2 * last))
    return k.named(like, f"vector.interleave {x.name}, {y.name} : {x.type} ->")


def bitcast(k: Lanes, d: Draws, x: Value) -> Value:
    x = k.convert(x, "i32") if x.is_float else x
    total = x.shape[-1] * int(x.element[1:])
    bits = d.choice([n for n in [8, 16, 32, 64] if total % n == 0])
    like = Value("", f"i{bits}", 0, (*x.shape[:-1], total // bits))
    return k.named(like, f"vector.bitcast {x.name} : {x.type} to")


def reducible(k: Lanes, d: Draws, x: Value, terms: int) -> tuple[Value, str]:
    """`x` made small enough to add that many of its lanes, and a way to combine them."""
    most = (EXACT.get(x.element, 0) - BOUND) // terms
    return k.limited(x, most), d.choice(FLOAT_KINDS if x.is_float else INTEGER_KINDS)


def reduce(k: Lanes, d: Draws, x: Value) -> Value:
    axes = sorted(d.sample(range(len(x.shape)), d.randint(1, len(x.shape))))
    terms = math.prod(x.shape[axis] for axis in axes)
    x, kind = reducible(k, d, x, terms)
    first = k.other(d, without(x.shape, axes), x.element)
    text = (
        f"vector.multi_reduction <{kind}>, {x.name}, {first.name} {axes} : {x.type} to {first.type}"
    )
    if len(x.shape) == 1 and d.chance(0.6):
        text = f"vector.reduction <{kind}>, {x.name}, {first.name} : {x.type} into {first.type}"
    if kind in ["add", "xor", "maxui"] and d.chance(0.4):
        mask = k.mask(d, x.shape)
        text = f"vector.mask {mask.name} {{ {text} }} : {mask.type} -> {first.type}"
    return k.as_vector(replace(first, name=k.emit(text), bound=x.bound * terms + BOUND))


def contract(k: Lanes, d: Draws, x: Value) -> Value:
    own = list(range(len(x.shape)))
    summed = d.sample(own, d.randint(1, min(2, len(own))))
    rest = [loop for loop in own if loop not in summed]
    new = [len(own)] if d.chance(0.7) else []
    sizes = (*x.shape, *(d.randint(1, 3) for _ in new))
    right = [*summed, *(loop for loop in rest if d.chance(0.3)), *new]
    right, result = d.sample(right, len(right)), d.sample(rest + new, len(rest + new))
    x = k.limited(k.convert(x, "f32") if x.is_float else x, BOUND)
    y, first = (k.other(d, tuple(sizes[n] for n in loops), x.element) for loops in [right, result])
    loops = ", ".join(f"d{n}" for n in range(len(sizes)))
    maps = [
        f"affine_map<({loops}) -> ({', '.join(f'd{n}' for n in m)})>" for m in [own, right, result]
    ]
    kinds = ['"reduction"' if n in summed else '"parallel"' for n in range(len(sizes))]
    traits = f"{{indexing_maps = [{', '.join(maps)}], iterator_types = [{', '.join(kinds)}]}}"
    like = replace(first, bound=BOUND * BOUND * math.prod(x.shape) + BOUND)
    text = f"vector.contract {traits} {x.name}, {y.name}, {first.name} : {x.type}, {y.type} into"
    return k.as_vector(k.named(like, text))


def outer_product(k: Lanes, d: Draws, x: Value) -> Value:
    x = k.limited(k.resized(d, k.convert(x, "f32") if x.is_float else x, random_shape(d, 1)), BOUND)
    y = k.other(d, random_shape(d, 1) if d.chance(0.8) else (), x.element)
    first = k.other(d, (*x.shape, *y.shape), x.element)
    kind = d.choice(FLOAT_KINDS if x.is_float else INTEGER_KINDS)
    operands = f"{x.name}, {y.name}, {first.name} {{kind = #vector.kind<{kind}>}}"
    name = k.emit(f"vector.outerproduct {operands} : {x.type}, {y.type}")
    return replace(first, name=name, bound=BOUND * BOUND + BOUND)


OPERATIONS: list[Callable[[Lanes, Draws, Value], Value]] = [
    *[compute, reduce, contract] * 2,
    *[broadcast, transpose, extract, insert, extract_slice, insert_slice],
    *[shuffle, interleave, bitcast, outer_product],
]

"""The vector dialect's loads and stores. A store gives back the vector that it stored."""

from collections.abc import Callable
from dataclasses import replace

from ..program import Draws
from .lanes import Lanes, random_shape
from .scalars import Shape, Value
from .views import BOUND, View


def any_memory(k: Lanes, d: Draws) -> View:
    """A part of a thread's memory. The reference needs the elements of a row to be neighbours."""
    memory = d.choice(k.memories)
    if d.chance(0.5):
        part = k.subview(d, memory, (d.randint(2, 4), d.randint(2, 4), 8), [])
        memory = part if part.strided()[0][-1] == 1 else memory
    return memory


def corner(k: Lanes, d: Draws, memory: View, room: Shape) -> str:
    """A place from which the last axes have `room`."""
    room = (1,) * (len(memory.shape) - len(room)) + room
    indices = [k.varying_index(d, size - n + 1) for size, n in zip(memory.shape, room, strict=True)]
    return f"{memory.name}[{', '.join(indices)}]"


def transfer(k: Lanes, d: Draws, x: Value) -> Value:
    """Axes are permuted, and may leave the memory. Those of a read may be broadcast."""
    memory, is_read = any_memory(k, d), d.chance(0.6)
    shape = random_shape(d)
    axes: list[int | None] = list(range(3 - len(shape), 3))
    if d.chance(0.6):
        axes = [None if is_read and d.chance(0.2) else n for n in d.sample(range(3), len(shape))]
    room, is_inside = [1, 1, 1], []
    for axis, size in zip(axes, shape, strict=True):
        is_inside.append(axis is None or (size <= memory.shape[axis] and d.chance(0.5)))
        if axis is not None and is_inside[-1]:
            room[axis] = size
    place = corner(k, d, memory, tuple(room))
    results = ", ".join("0" if axis is None else f"d{axis}" for axis in axes)
    traits = f"in_bounds = {str(is_inside).lower()}, permutation_map = affine_map<(d0, d1, d2) -> ({results})>"
    mask = ""
    # A mask has the memory's order of axes.
    used = sorted((axis, size) for axis, size in zip(axes, shape, strict=True) if axis is not None)
    # MLIR cannot lower one of several axes unless they are the last.
    if used and (len(shape) == 1 or used[0][0] == 3 - len(used)) and d.chance(0.4):
        mask = f", {k.mask(d, tuple(size for _, size in used)).name}"
    if is_read:
        text = (
            f"vector.transfer_read {place}, {k.scalar(2, memory.element).name}{mask} {{{traits}}}"
        )
        return k.named(Value("", memory.element, BOUND, shape), f"{text} : {k.type(memory)},")
    x = k.storable(k.resized(d, x, shape), memory)
    k.lines.append(
        f"vector.transfer_write {x.name}, {place}{mask} {{{traits}}} : {x.type}, {k.type(memory)}"
    )
    return x


def access_row(k: Lanes, d: Draws, x: Value) -> Value:
    memory, length = any_memory(k, d), d.choice([1, 2, 3, 4, 4, 8])
    x = replace(k.storable(k.resized(d, x, (length,)), memory), bound=BOUND)
    place, mask, ty = corner(k, d, memory, (length,)), k.mask(d, (length,)), k.type(memory)
    op = d.choice(["load", "maskedload", "expandload", "store", "maskedstore", "compressstore"])
    masked = f"vector.{op} {place}, {mask.name}, {x.name} : {ty}, {mask.type}, {x.type}"
    if op.endswith("load"):
        return k.named(x, f"vector.load {place} : {ty}," if op == "load" else f"{masked} into")
    k.lines.append(f"vector.store {x.name}, {place} : {ty}, {x.type}" if op == "store" else masked)
    return x


def gather(k: Lanes, d: Draws, x: Value) -> Value:
    """Or a scatter, to offsets that differ."""
    memory, length = any_memory(k, d), d.randint(1, 5)
    x = replace(k.storable(k.resized(d, x, (length,)), memory), bound=BOUND)
    like = Value("", d.choice(["i32", "i64", "i8"]), 0, (length,))
    offsets = k.named(like, f"arith.constant dense<{d.sample(range(6), length)}> :")
    place, mask = corner(k, d, memory, (6,)), k.mask(d, (length,))
    operands = f"{place} [{offsets.name}], {mask.name}, {x.name}"
    text = f"{operands} : {k.type(memory)}, {offsets.type}, {mask.type}, {x.type}"
    if d.chance(0.5):
        return k.named(x, f"vector.gather {text} into")
    k.lines.append(f"vector.scatter {text}")
    return x


OPERATIONS: list[Callable[[Lanes, Draws, Value], Value]] = [
    *[transfer] * 4,
    *[access_row] * 2,
    gather,
]

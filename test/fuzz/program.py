"""A generated program, and the random choices from which it is made."""

import random
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
PartName = tuple[int, ...]


@dataclass(frozen=True)
class Launch:
    """A kernel as PoCL runs it."""

    opencl: str
    global_size: tuple[int, ...]
    # None lets the implementation choose, so the global size may be any number.
    group_size: tuple[int, ...] | None


@dataclass(frozen=True)
class Shading:
    """A shader's grid, and the results that its generator worked out."""

    threadgroups: int
    results: list[Array]
    # With any, glslang compiles the shader, and mtlc its SPIR-V.
    glslang_flags: list[str]


@dataclass(frozen=True)
class Call:
    """One of several calls on one state, which takes the next inputs and gives the next results."""

    function: str
    input_count: int
    result_count: int
    # Whether the state is reset before it.
    is_reset: bool = False


@dataclass(frozen=True)
class Program:
    """A host function, a kernel with `launch`, or a shader with `shading`.

    Except for shaders, sources of one suffix may be joined.
    """

    name: str
    suffix: str
    source: str
    inputs: list[Array]
    launch: Launch | None = None
    shading: Shading | None = None
    # A function's source for MLIR's own path.
    reference: str = ""
    result_types: list[tuple[np.dtype[Any], int]] = field(default_factory=list)
    # The positions of the arguments that are compared afterwards.
    written: list[int] = field(default_factory=list)
    # A function's results, if its generator worked them out.
    answers: list[Array] = field(default_factory=list)
    # How far each element of each result may be off. Without these, it must be equal.
    errors: list[Array] = field(default_factory=list)
    # Without these, there is one call.
    calls: list[Call] = field(default_factory=list)


class Draws(random.Random):
    """Random choices for one part of a program.

    Each part has its own stream, so leaving one out to shrink a program changes no other's choices.
    """

    def __new__(cls, *_: object) -> "Draws":
        return super().__new__(cls)

    def __init__(self, seed: int, left_out: frozenset[PartName], name: PartName = ()) -> None:
        super().__init__(f"{seed}{name}")
        self.program_seed, self.left_out, self.name = seed, left_out, name
        self.part_count = 0
        self.parts: list[Draws] = []

    def part(self) -> "Draws | None":
        """The choices for something that the program can do without; None if it is left out."""
        self.part_count += 1
        name = (*self.name, self.part_count)
        if name in self.left_out:
            return None
        self.parts.append(Draws(self.program_seed, self.left_out, name))
        return self.parts[-1]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def numpy(self) -> np.random.Generator:
        return np.random.default_rng(self.getrandbits(64))

    def edgy_integers(self, shape: tuple[int, ...], bits: int) -> Array:
        """Unsigned numbers, of which a third are at an edge of the type."""
        generator = self.numpy()
        anything = generator.integers(0, 2**bits, shape, np.uint64)
        edgy = generator.choice(np.array(edges(bits), np.uint64), shape)
        return np.where(generator.random(shape) < 1 / 3, edgy, anything).astype(f"u{bits // 8}")


def edges(bits: int) -> list[int]:
    """Bit patterns at which arithmetic changes its ways. Those of 32 bits include special floats."""
    top = 1 << bits - 1
    floats = [0x7F800000, 0xFF800000, 0x7FC00000] if bits == 32 else []
    halves = [(1 << bits // 2) - 1, 1 << bits // 2]
    return [
        0,
        1,
        2,
        bits - 1,
        bits,
        top - 1,
        top,
        top + 1,
        2 * top - 2,
        2 * top - 1,
        *halves,
        *floats,
    ]

"""For each kernel, what it is given and what it must compute.

A kernel takes its input arrays, then its result, which starts as zero, and then 32-bit integers.
At full size each takes about 0.1 ms or more on a large GPU, so that launching it counts for little.
"""

import dataclasses
import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]

# Independent pieces of an input repeat after this many, which keeps NumPy quick. It is a prime, so
# a kernel that takes the wrong piece is found out.
PERIOD = 1021
# Of each element's error, relative to its own magnitude and the mean one together.
TOLERANCE = 1e-4


@dataclasses.dataclass(frozen=True)
class Problem:
    """A last axis of four in an array stands for a vector."""

    inputs: list[Array]
    expected: Array
    scalars: list[int]
    threadgroups: list[int]

    @staticmethod
    def of(name: str, is_small: bool) -> "Problem":
        return PROBLEMS[name](np.random.default_rng(0), is_small)

    def tolerances(self) -> tuple[float, float]:
        """The relative and the absolute one, which add up."""
        if self.expected.dtype.kind != "f":
            return 0, 0
        return TOLERANCE, TOLERANCE * float(np.abs(self.expected).mean())

    def is_solved_by(self, result: Array) -> bool:
        relative, absolute = self.tolerances()
        if not relative:
            return np.array_equal(result, self.expected)
        return np.allclose(result, self.expected, relative, absolute)


PROBLEMS: dict[str, Callable[[Generator, bool], Problem]] = {}


def problem(make: Callable[[Generator, bool], Problem]) -> Callable[[Generator, bool], Problem]:
    PROBLEMS[make.__name__] = make
    return make


def normal(random: Generator, *shape: int) -> Array:
    return random.standard_normal(shape, np.float32)


def words(random: Generator, *shape: int) -> Array:
    return random.integers(0, 2**32, shape, np.uint32)


def floats(array: Array) -> Array:
    return array.astype(np.float32)


def repeated(pieces: Array, count: int) -> Array:
    return np.resize(pieces, (count, *pieces.shape[1:]))


def groups(count: int, size: int) -> int:
    return -(-count // size)


def product(random: Generator, size: int, tile_width: int) -> Problem:
    a, b = normal(random, 2, size, size)
    expected = floats(a.astype(float) @ b).ravel()
    return Problem([a.ravel(), b.ravel()], expected, [size], [size // tile_width, size // 64])


@problem
def matmul(random: Generator, is_small: bool) -> Problem:
    return product(random, 128 if is_small else 2048, 64)


@problem
def matmul_vectors(random: Generator, is_small: bool) -> Problem:
    return product(random, 128 if is_small else 2048, 128)


@problem
def filter(random: Generator, is_small: bool) -> Problem:
    width, height = (70, 45) if is_small else (6000, 4000)
    image, weights = repeated(normal(random, 61, width), height), normal(random, 7, 7)
    # Rows repeat too, except near the edges.
    rows = np.clip(np.arange(height)[:, None] + np.arange(-3, 4), 0, height - 1) % 61
    rows, which = np.unique(rows, axis=0, return_inverse=True)
    windows = sliding_window_view(np.pad(image[rows], [(0, 0), (0, 0), (3, 3)], "edge"), 7, 2)
    expected = floats(np.einsum("yixj,ij->yx", windows, weights, dtype=float))[which].ravel()
    grid = [groups(width, 32), groups(height, 32)]
    return Problem([image.ravel(), weights.ravel()], expected, [width, height], grid)


@problem
def stencil(random: Generator, is_small: bool) -> Problem:
    width, height, depth = (70, 9, 20) if is_small else (500, 250, 250)
    heat = repeated(normal(random, 13, height, width), depth)
    around = sum(np.roll(heat, step, axis) for step in [-1, 1] for axis in range(3))
    expected = heat.copy()
    expected[1:-1, 1:-1, 1:-1] = (0.4 * heat + 0.1 * around)[1:-1, 1:-1, 1:-1]
    grid = [groups(width, 64), groups(height, 4), groups(depth, 16)]
    return Problem([heat.ravel()], expected.ravel(), [width, height, depth], grid)


@problem
def forces(random: Generator, is_small: bool) -> Problem:
    count = 512 if is_small else 65536
    bodies = random.random((min(count, PERIOD), 4), np.float32)
    masses = bodies[:, 3] * np.bincount(np.arange(count) % len(bodies))
    ways = bodies[None, :, :3].astype(float) - bodies[:, None, :3]
    pulls = np.einsum("ijk,ij->ik", ways, masses * ((ways**2).sum(2) + 0.01) ** -1.5)
    expected = repeated(floats(np.pad(pulls, [(0, 0), (0, 1)])), count)
    return Problem([repeated(bodies, count)], expected, [count], [count // 256])


@problem
def reduce(random: Generator, is_small: bool) -> Problem:
    rows, length = (3, 700) if is_small else (4096, 4000)
    numbers = normal(random, 61, 4 * length)
    expected = repeated(floats((numbers.astype(float) ** 2).sum(1)), rows)
    return Problem([repeated(numbers, rows).ravel()], expected, [length], [rows])


def in_runs(random: Generator, runs: int, function: Callable[[Array], Array]) -> Problem:
    """Each threadgroup turns 1,024 integers into as many."""
    numbers = words(random, min(runs, PERIOD), 1024)
    given, expected = (repeated(it, runs).reshape(-1, 4) for it in [numbers, function(numbers)])
    return Problem([given], expected, [], [runs])


@problem
def scan(random: Generator, is_small: bool) -> Problem:
    return in_runs(random, 3 if is_small else 32768, lambda runs: runs.cumsum(1, np.uint32))


@problem
def bitonic_sort(random: Generator, is_small: bool) -> Problem:
    return in_runs(random, 3 if is_small else 8192, np.sort)


@problem
def radix_sort(random: Generator, is_small: bool) -> Problem:
    def by_low_bits(runs: Array) -> Array:
        return np.take_along_axis(runs, np.argsort(runs & 0xFFFF, kind="stable"), 1)

    return in_runs(random, 3 if is_small else 8192, by_low_bits)


@problem
def histogram(random: Generator, is_small: bool) -> Problem:
    copies, threadgroups = (1, 3) if is_small else (2048, 2048)
    piece = random.binomial(255, 0.5, 16 * 4099).astype(np.uint8)
    expected = (np.bincount(piece, minlength=256) * copies).astype(np.uint32)
    vectors = np.tile(piece, copies).view(np.uint32).reshape(-1, 4)
    return Problem([vectors], expected, [len(vectors)], [threadgroups])


@problem
def fft(random: Generator, is_small: bool) -> Problem:
    runs = 3 if is_small else 16384
    signal = normal(random, min(runs, PERIOD), 2048)
    spectrum = np.fft.fft(signal.astype(float).view(complex)).view(float)
    given, expected = (repeated(floats(it), runs).ravel() for it in [signal, spectrum])
    return Problem([given], expected, [], [runs])


@problem
def sparse_matvec(random: Generator, is_small: bool) -> Problem:
    rows = 100 if is_small else 500_000
    starts = np.append(0, random.integers(1, 64, rows).cumsum()).astype(np.int32)
    columns = random.integers(0, rows, starts[-1], np.int32)
    values, x = normal(random, starts[-1]), normal(random, rows)
    expected = floats(np.add.reduceat(values * x[columns], starts[:-1], dtype=float))
    return Problem([starts, columns, values, x], expected, [rows], [groups(rows, 32)])


@problem
def sha256(random: Generator, is_small: bool) -> Problem:
    count = 200 if is_small else 1_000_000
    messages = words(random, PERIOD, 16)
    digests = b"".join(hashlib.sha256(message.tobytes()).digest() for message in messages)
    expected = repeated(np.frombuffer(digests, ">u4").astype(np.uint32).reshape(-1, 8), count)
    given = repeated(messages, count).ravel()
    return Problem([given], expected.ravel(), [count], [groups(count, 128)])


@problem
def matvec_4bit(random: Generator, is_small: bool) -> Problem:
    rows, blocks = (32, 40) if is_small else (32768, 256)
    packed, scales = words(random, 61, blocks, 4), normal(random, 61, blocks).astype(np.float16)
    x = normal(random, blocks, 32)
    weights = (packed[..., None] >> np.arange(0, 32, 4) & 15).reshape(61, blocks, 32) - 8.0
    expected = repeated(floats(np.einsum("rbi,rb,bi->r", weights, scales, x)), rows)
    inputs = [repeated(packed, rows).ravel(), repeated(scales, rows).ravel(), x.ravel()]
    return Problem(inputs, expected, [blocks], [1, rows // 16])


@problem
def dct(random: Generator, is_small: bool) -> Problem:
    width, strips = (256, 3) if is_small else (8192, 512)
    image = normal(random, 13, 8, width // 8, 8)
    basis = np.cos(np.outer(np.arange(8), 2 * np.arange(8) + 1) * np.pi / 16)
    spectra = np.einsum("ui,sibj,vj->subv", basis, image, basis, optimize=True)
    given, expected = (repeated(floats(it), strips).ravel() for it in [image, spectra])
    return Problem([given], expected, [width], [width // 128, strips])


@problem
def hash_lookup(random: Generator, is_small: bool) -> Problem:
    slots, count = (256, 1000) if is_small else (1 << 18, 16_000_000)
    # The table is half full, and holds half of the keys that are asked for.
    keys = random.permutation(np.unique(words(random, slots) | 1))
    values = words(random, len(keys))
    values[slots // 2 :] = 2**32 - 1
    hashes = (keys ^ keys >> 15) * np.uint32(0x9E3779B1)
    table = np.zeros((slots, 2), np.uint32)
    for entry, at in enumerate((hashes ^ hashes >> 13)[: slots // 2].tolist()):
        while table[at % slots, 0]:
            at += 1
        table[at % slots] = keys[entry], values[entry]
    asked = random.integers(0, len(keys), count)
    return Problem(
        [table.ravel(), keys[asked]], values[asked], [slots, count], [groups(count, 256)]
    )


@problem
def nearest_center(random: Generator, is_small: bool) -> Problem:
    count = 300 if is_small else 1_000_000
    # Small integers make the distances exact, so that rounding decides no tie.
    points, centers = (floats(random.integers(-99, 100, (n, 16))) for n in [PERIOD, 128])
    nearest = ((points[:, None] - centers) ** 2).sum(2).argmin(1).astype(np.int32)
    inputs = [repeated(points, count).T.ravel(), centers.ravel()]
    return Problem(inputs, repeated(nearest, count), [count], [groups(count, 256)])


@problem
def convolution(random: Generator, is_small: bool) -> Problem:
    side, channels, banks = (64, 3, 2) if is_small else (256, 64, 16)
    planes, weights = (
        normal(random, channels, side + 2, side + 2),
        normal(random, banks, channels, 3, 3, 8),
    )
    windows = sliding_window_view(planes.astype(float), (3, 3), (1, 2))
    expected = floats(np.einsum("cyxij,bcijf->bfyx", windows, weights, optimize=True).clip(min=0))
    grid = [side // 64, side // 8, banks]
    return Problem([planes.ravel(), weights.ravel()], expected.ravel(), [side, channels], grid)

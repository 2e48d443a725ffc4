"""The inputs of the kernels on images, and their results by NumPy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from opencl_images import BORDER, EDGE, LINEAR, NORMALIZED, Array, Format, sample

FLOATS, BYTES = Format("RGBA", "FLOAT"), Format("RGBA", "UNORM_INT8")
# A GPU's filters round their weights to eight bits, and the result is then rounded to a byte.
FILTERED = 3 / 255


@dataclass(frozen=True)
class Problem:
    inputs: list[tuple[Format, Array]]
    result: Format
    colors: Array
    tolerance: float = 1e-5

    def is_solved_by(self, texels: Array) -> bool:
        return bool(np.abs(self.result.decode(texels) - self.colors).max() <= self.tolerance)


def picture(format: Format, side: int) -> Array:
    """Gradients with some noise, so that neighbours have like colors, as in a photograph."""
    y, x, channel = np.ogrid[:side, :side, :4]
    smooth = 0.5 + 0.45 * np.sin(x * (channel + 1) / 97 + y * (4 - channel) / 131)
    colors = smooth + np.random.default_rng(0).uniform(-0.03, 0.03, smooth.shape)
    return format.encode(colors * (65535 if format.suffix == "ui" else 1))


def neighbours(values: Array, reach: int) -> Callable[[int, int], Array]:
    """Gives `values` shifted, with their edge repeated."""
    side, padded = len(values), np.pad(values, [(reach, reach)] * 2 + [(0, 0)], "edge")
    return lambda x, y: padded[reach + y :, reach + x :][:side, :side]


def blur(side: int) -> Problem:
    texels, weights = picture(FLOATS, side), np.array([1, 4, 6, 4, 1], np.float32) / 16
    at = neighbours(texels, 2)
    terms = (weights[x] * weights[y] * at(x - 2, y - 2) for y in range(5) for x in range(5))
    return Problem([(FLOATS, texels)], FLOATS, np.asarray(sum(terms)))


def turn(side: int) -> Problem:
    texels, (y, x) = picture(BYTES, side), np.mgrid[:side, :side] + 0.5 - side / 2
    places = np.stack([0.96 * x - 0.28 * y, 0.28 * x + 0.96 * y], -1) + side / 2
    colors = sample("image2d_t", BYTES, texels, BORDER | LINEAR, places)
    return Problem([(BYTES, texels)], BYTES, colors, FILTERED)


def demosaic(side: int) -> Problem:
    mosaic = Format("R", "UNSIGNED_INT16")
    texels, (y, x, _) = picture(mosaic, side), np.ogrid[:side, :side, :1]
    at = neighbours(texels / 65535, 1)
    own, across, down = at(0, 0), (at(-1, 0) + at(1, 0)) / 2, (at(0, -1) + at(0, 1)) / 2
    corners = (at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1)) / 4
    on_green, elsewhere = [across, own, down], [own, (across + down) / 2, corners]
    colors = np.where((x ^ y) & 1, np.dstack(on_green), np.dstack(elsewhere))
    colors = np.where(y & 1, colors[..., ::-1], colors)
    return Problem([(mosaic, texels)], FLOATS, np.dstack([colors, np.ones_like(own)]))


def grade(side: int) -> Problem:
    texels, (blue, green, red) = picture(BYTES, side), np.mgrid[:33, :33, :33] / 32
    graded = [red**1.5, (green + red) / 2, blue * green, np.ones_like(red)]
    cube = FLOATS.encode(np.stack(graded, -1))
    places = (BYTES.decode(texels) * 32 + 0.5) / 33
    colors = sample("image3d_t", FLOATS, cube, NORMALIZED | EDGE | LINEAR, places)
    return Problem([(BYTES, texels), (FLOATS, cube)], BYTES, colors, FILTERED)


def edges(side: int) -> Problem:
    grey, result = Format("R", "UNORM_INT8"), Format("R", "FLOAT")
    texels = picture(grey, side)
    at = neighbours(texels / 255, 1)
    across = sum((2 - abs(y)) * (at(1, y) - at(-1, y)) for y in [-1, 0, 1])
    down = sum((2 - abs(x)) * (at(x, 1) - at(x, -1)) for x in [-1, 0, 1])
    return Problem([(grey, texels)], result, result.decode(np.hypot(across, down)))


PROBLEMS = {problem.__name__: problem for problem in [blur, turn, demosaic, grade, edges]}

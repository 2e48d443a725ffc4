"""OpenCL's images by the formulas of its specification, in NumPy.

An image's texels are an array whose last axis is the channels, and whose x comes before that.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Each type's number of coordinates, and how many of those a sampler applies to.
TYPES = {
    "image1d_t": (1, 1),
    "image1d_buffer_t": (1, 0),
    "image1d_array_t": (2, 1),
    "image2d_t": (2, 2),
    "image2d_array_t": (3, 2),
    "image3d_t": (3, 3),
}
NORMALIZED, NONE, EDGE, BORDER, REPEAT, MIRRORED, NEAREST, LINEAR = 1, 0, 2, 4, 6, 8, 16, 32

# The number of each order, and for each stored channel the components that a read fills from it.
ORDERS = {
    "R": (0x10B0, ["r"]),
    "A": (0x10B1, ["a"]),
    "RG": (0x10B2, [*"rg"]),
    "RA": (0x10B3, [*"ra"]),
    "RGBA": (0x10B5, [*"rgba"]),
    "BGRA": (0x10B6, [*"bgra"]),
    "ARGB": (0x10B7, [*"argb"]),
    "INTENSITY": (0x10B8, ["rgba"]),
    "LUMINANCE": (0x10B9, ["rgb"]),
}
# The number of each type, how it is stored, and the suffix of its functions.
CHANNELS = {
    "SNORM_INT8": (0x10D0, "i1", "f"),
    "SNORM_INT16": (0x10D1, "i2", "f"),
    "UNORM_INT8": (0x10D2, "u1", "f"),
    "UNORM_INT16": (0x10D3, "u2", "f"),
    "SIGNED_INT8": (0x10D7, "i1", "i"),
    "SIGNED_INT16": (0x10D8, "i2", "i"),
    "SIGNED_INT32": (0x10D9, "i4", "i"),
    "UNSIGNED_INT8": (0x10DA, "u1", "ui"),
    "UNSIGNED_INT16": (0x10DB, "u2", "ui"),
    "UNSIGNED_INT32": (0x10DC, "u4", "ui"),
    "HALF_FLOAT": (0x10DD, "f2", "f"),
    "FLOAT": (0x10DE, "f4", "f"),
}


@dataclass(frozen=True)
class Format:
    order: str
    channel: str

    @property
    def numbers(self) -> tuple[int, int]:
        """As in a `cl_image_format`."""
        return ORDERS[self.order][0], CHANNELS[self.channel][0]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(CHANNELS[self.channel][1])

    @property
    def suffix(self) -> str:
        return CHANNELS[self.channel][2]

    @property
    def channels(self) -> list[str]:
        return ORDERS[self.order][1]

    def random(self, generator: np.random.Generator, size: tuple[int, ...]) -> Array:
        """The texels of an image of that size, x first."""
        shape = (*reversed(size), len(self.channels))
        if self.dtype.kind == "f":
            return generator.uniform(-2, 2, shape).astype(self.dtype)
        limits = np.iinfo(self.dtype)
        return generator.integers(limits.min, limits.max, shape, endpoint=True).astype(self.dtype)

    def decode(self, texels: Array) -> Array:
        """Red, green, blue and alpha, in doubles."""
        values = texels.astype(np.float64)
        if "NORM" in self.channel:
            values = np.maximum(values / np.iinfo(self.dtype).max, -1)
        colors: Array = np.zeros((*texels.shape[:-1], 4)) + np.array([0, 0, 0, 1])
        for channel, components in enumerate(self.channels):
            colors[..., ["rgba".index(it) for it in components]] = values[..., [channel]]
        return np.asarray(colors)

    def encode(self, colors: Array) -> Array:
        """What a write of `colors` stores."""
        values = colors[..., ["rgba".index(components[0]) for components in self.channels]]
        if self.dtype.kind == "f":
            return np.asarray(values, self.dtype)
        limits = np.iinfo(self.dtype)
        if "NORM" in self.channel:
            values = np.rint(np.nan_to_num(values.astype(np.float32)) * np.float32(limits.max))
        return np.asarray(np.clip(values.astype(np.float64), limits.min, limits.max), self.dtype)


def taps(sampler: int, places: Array, size: int) -> list[tuple[Array, Array]]:
    """The texels along one axis, with `size` for the border, each with its weight."""
    mode, places = sampler & 14, places.astype(np.float64)
    if mode == REPEAT:
        places = places - np.floor(places)
    elif mode == MIRRORED:
        places = np.abs(places - 2 * np.rint(places / 2))
    places = places * (size if sampler & NORMALIZED else 1) - (0.5 if sampler & LINEAR else 0)
    first = np.floor(places).astype(np.int64)
    weights = [1 - (places - first), places - first] if sampler & LINEAR else [np.ones_like(places)]

    def address(index: Array) -> Array:
        inside = np.clip(index, 0, size - 1)
        if mode == BORDER:
            return np.where(index == inside, index, size)
        return np.asarray(index % size if mode == REPEAT else inside)

    return [(address(first + step), weight) for step, weight in enumerate(weights)]


def sample(kind: str, format: Format, texels: Array, sampler: int, places: Array) -> Array:
    """The colors at `places`, whose last axis has x first."""
    count, sampled = TYPES[kind]
    colors = format.decode(np.pad(texels, [(0, 1)] * count + [(0, 0)]))
    axes = []
    for axis, size in enumerate(reversed(texels.shape[:-1])):
        along = places[..., axis]
        layer = np.clip(np.rint(along), 0, size - 1).astype(np.int64), np.ones(along.shape)
        axes.append(taps(sampler, along, size) if axis < sampled else [layer])
    total = np.zeros((*places.shape[:-1], 4))
    for corner in itertools.product(*reversed(axes)):
        indices, weights = zip(*corner, strict=True)
        total += colors[indices] * np.prod(weights, axis=0)[..., None]
    return total

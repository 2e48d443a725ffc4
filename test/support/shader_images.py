"""The images of shaders by Vulkan's formulas, in NumPy. Texels lie as in opencl_images.py."""

import itertools
from collections.abc import Sequence

import numpy as np
from opencl_images import BORDER, CHANNELS, LINEAR, MIRRORED, ORDERS, REPEAT, Array, Format

SPELLINGS = {"u": "uint", "i": "sint", "f": "float"}
# An index along one axis, which is its size for the border, and a weight.
Tap = tuple[Array, Array]


def name(format: Format) -> str:
    """As WGSL and mtlc spell it."""
    kind = format.channel[:5].lower() if "NORM" in format.channel else SPELLINGS[format.dtype.kind]
    return f"{format.order.lower()}{8 * format.dtype.itemsize}{kind}"


def glsl_name(format: Format) -> str:
    text = name(format).replace("unorm", "").replace("snorm", "_snorm").replace("float", "f")
    return text.replace("uint", "ui").replace("sint", "i")


FORMATS = [Format(order, channel) for order in ORDERS for channel in CHANNELS]
STORAGE_FORMATS = [format for format in FORMATS if format.order in ["R", "RG", "RGBA"]]
SCALARS = {"f": "f32", "i": "i32", "ui": "u32"}
DTYPES = {"f": "f4", "i": "i4", "ui": "u4"}
PREFIXES = {"f": "", "i": "i", "ui": "u"}


def encode(format: Format, colors: Array) -> Array:
    """Unlike OpenCL, this never stores the most negative integer for a float."""
    return format.encode(np.maximum(colors, -1) if "SNORM" in format.channel else colors)


def with_border(format: Format, texels: Array) -> Array:
    """The colors, and after the last along each axis that of the border."""
    return format.decode(np.pad(texels, [(0, 1)] * (texels.ndim - 1) + [(0, 0)]))


def fetch(format: Format, texels: Array, places: Array) -> Array:
    """`places` has x first along its last axis."""
    size = np.array(texels.shape[-2::-1])
    inside = np.where((places >= 0) & (places < size), places, size)
    return np.asarray(with_border(format, texels)[tuple(inside.T[::-1])])


def taps(sampler: int, axis: int, places: Array, size: int, offset: int) -> list[Tap]:
    mode = sampler >> [0, 8, 12][axis] & 14 or sampler & 14
    places = places.astype(np.float64) * size - (0.5 if sampler & LINEAR else 0)
    first = np.floor(places)
    weights = [1 - (places - first), places - first] if sampler & LINEAR else [np.ones_like(places)]

    def wrap(index: Array) -> Array:
        if mode == REPEAT:
            return index % size
        if mode == MIRRORED:
            return np.asarray(np.minimum(index % (2 * size), (-1 - index) % (2 * size)))
        inside = np.clip(index, 0, size - 1)
        return np.where((index == inside) | (mode != BORDER), inside, size)

    start = first.astype(np.int64) + offset
    return [(wrap(start + step), weight) for step, weight in enumerate(weights)]


def corners(
    colors: Array, sampler: int, places: Array, offsets: Sequence[int]
) -> list[tuple[Array, Array]]:
    """Colors with their weights, x fastest. There is an offset for each axis but a layer's."""
    axes = []
    for axis, padded in enumerate(colors.shape[-2::-1]):
        along = places[:, axis]
        if axis < len(offsets):
            axes.append(taps(sampler, axis, along, padded - 1, offsets[axis]))
        else:
            axes.append([(np.clip(np.rint(along), 0, padded - 2).astype(int), np.ones(len(along)))])
    split = [tuple(zip(*corner, strict=True)) for corner in itertools.product(*reversed(axes))]
    return [(colors[indices], np.prod(weights, axis=0)) for indices, weights in split]


def sample(colors: Array, sampler: int, places: Array, offsets: Sequence[int]) -> Array:
    """`colors` has a border."""
    found = corners(colors, sampler, places, offsets)
    return np.asarray(sum(color * weight[:, None] for color, weight in found))


def gather(colors: Array, sampler: int, places: Array, offsets: Sequence[int], lane: int) -> Array:
    found = corners(colors, sampler | LINEAR, places, offsets)
    return np.stack([found[corner][0][:, lane] for corner in [2, 3, 1, 0]], axis=-1)

# Every format of the platform is read, written and filled as the specification's formulas say.
# REQUIRES: numpy, pocl
# RUN: %on-platform PYOPENCL_NO_CACHE=1 %python %s

from itertools import product, starmap

import numpy as np
import pyopencl as cl
from opencl_images import CHANNELS, ORDERS, Format

WIDTH, TOGETHER = 32, 14
TYPES = {"f": ("float4", "f4"), "i": ("int4", "i4"), "ui": ("uint4", "u4")}
SRGB = [(0x10C1, 0x10D2), (0x10C2, 0x10D2)]
COPY = cl.mem_flags.COPY_HOST_PTR
FLAT = cl.mem_object_type.IMAGE2D

context = cl.Context(cl.get_platforms()[0].get_devices())
queue, generator = cl.CommandQueue(context), np.random.default_rng(0)
offered = cl.get_supported_image_formats(context, cl.mem_flags.READ_WRITE, FLAT)
offered = {(it.channel_order, it.channel_data_type) for it in offered}
formats = [it for it in starmap(Format, product(ORDERS, CHANNELS)) if it.numbers in offered]
assert offered == {it.numbers for it in formats} | {*SRGB}
assert sum(it.order in ["R", "RG", "RGBA"] for it in formats) == 3 * len(CHANNELS)


def image_of(numbers, texels):
    return cl.create_image(context, COPY, cl.ImageFormat(*numbers), (WIDTH, 1), hostbuf=texels)


def contents(image, like):
    found = np.empty_like(like)
    cl.enqueue_copy(queue, found, image, origin=(0, 0), region=(WIDTH, 1))
    return found


def fill(image, colors):
    for x, color in enumerate(colors):
        cl.enqueue_fill_image(queue, image, color, (x, 0), (1, 1))


def any_colors(dtype):
    """With ties, and values beyond every narrow type."""
    if dtype != "f4":
        words = generator.integers(0, 2**32, (WIDTH, 4)).astype(dtype)
        return words >> np.arange(WIDTH, dtype=dtype)[:, None]
    colors = generator.uniform(-1.2, 1.2, (WIDTH, 4)).astype(dtype)
    colors[:5] = np.array([0.5, -0.5, np.inf, -np.inf, np.nan])[:, None]
    return colors


def check(suffix, chosen):
    vector, dtype = TYPES[suffix]
    source = f"kernel void k(global {vector} *found, global {vector} *colors"
    source += "".join(f", read_write image2d_t i{n}" for n in range(len(chosen)))
    source += ") { int2 at = (int2)(get_global_id(0), 0);"
    for n in range(len(chosen)):
        source += f"found[{n * WIDTH} + at.x] = read_image{suffix}(i{n}, at);"
        source += f"write_image{suffix}(i{n}, at, colors[at.x]);"
    kernel = cl.Program(context, source + "}").build("-cl-std=CL3.0").k
    texels, colors = [it.random(generator, (WIDTH,)) for it in chosen], any_colors(dtype)
    images = [image_of(it.numbers, own) for it, own in zip(chosen, texels, strict=True)]
    found = np.zeros((len(chosen), WIDTH, 4), dtype)
    buffers = [cl.Buffer(context, COPY, hostbuf=it) for it in [found, colors]]
    kernel(queue, (WIDTH,), None, *buffers, *images)
    cl.enqueue_copy(queue, found, buffers[0])
    for format, own, image, read in zip(chosen, texels, images, found, strict=True):
        np.testing.assert_array_equal(read, format.decode(own).astype(dtype), f"read of {format}")
        with np.errstate(over="ignore"):
            wanted = format.encode(colors)
        np.testing.assert_array_equal(contents(image, own), wanted, f"write of {format}")
        fill(image, colors[::-1].copy())
        np.testing.assert_array_equal(contents(image, own), wanted[::-1], f"fill of {format}")


for suffix in TYPES:
    own = [it for it in formats if it.suffix == suffix]
    for first in range(0, len(own), TOGETHER):
        check(suffix, own[first : first + TOGETHER])

for numbers, expected in zip(SRGB, [[188, 3, 255, 128], [255, 3, 188, 128]], strict=True):
    texels = np.zeros((WIDTH, 4), "u1")
    fill(image := image_of(numbers, texels), np.float32([[0.5, 0.001, 2, 0.5]]))
    assert contents(image, texels)[0].tolist() == expected

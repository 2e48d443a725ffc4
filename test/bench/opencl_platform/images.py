"""Checks and times kernels on images on two platforms."""

import math
import statistics
import sys
from contextlib import ExitStack
from ctypes import c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

import numpy as np
from opencl_images import Array, Format

from ..handwritten import opencl
from .image_problems import PROBLEMS, Problem

KERNELS = Path(__file__).with_name("kernels")
MOST_MEAN_OF_VENDOR = 1.5
SIDE, SMALL_SIDE, GROUP_SIDE = 2048, 48, 16
# From the OpenCL headers.
MEM_WRITE_ONLY, MEM_READ_ONLY = 2, 4


def create_image(device: opencl.Device, flags: int, format: Format, texels: Array) -> c_void_p:
    texels, size = np.ascontiguousarray(texels), map(c_size_t, reversed(texels.shape[:-1]))
    head = device.context, c_uint64(flags | opencl.MEM_COPY_HOST_PTR), (c_uint * 2)(*format.numbers)
    count = texels.ndim - 1
    pitches = [c_size_t(0)] * (count - 1)
    return device.create(f"Image{count}D", *head, *size, *pitches, c_void_p(texels.ctypes.data))


def measure(device: opencl.Device, path: Path, problem: Problem, seconds: float) -> float:
    """The seconds for one call; NaN if its result is wrong."""
    result = np.zeros_like(problem.result.encode(problem.colors), order="C")
    side, name = len(result), path.stem
    source = path.read_text() if path.suffix == ".cl" else path.read_bytes()
    with ExitStack() as cleanup:
        images = [create_image(device, MEM_READ_ONLY, *input) for input in problem.inputs]
        images.append(create_image(device, MEM_WRITE_ONLY, problem.result, result))
        for image in images:
            cleanup.callback(device.call, "ReleaseMemObject", image)
        handles = [np.uint64(image.value or 0) for image in images]
        with device.launch(source, name, handles, [side // GROUP_SIDE] * 2) as launch:
            launch.run()
            box = (c_size_t * 3)(), (c_size_t * 3)(side, side, 1), c_size_t(0), c_size_t(0)
            target = c_void_p(result.ctypes.data)
            device.call(
                "EnqueueReadImage", launch.queue, images[-1], 1, *box, target, 0, None, None
            )
            if problem.is_solved_by(result):
                return launch.time(seconds)
    print(f"error: {name} gives wrong values on {device.name}", file=sys.stderr)
    return math.nan


def compare(ours: opencl.Device, vendor: opencl.Device, is_small: bool, seconds: float) -> bool:
    print("| Kernel   |  mtlc us |  Peer us | mtlc / peer |\n|---|--:|--:|--:|", flush=True)
    ratios = []
    for name, make in PROBLEMS.items():
        problem = make(SMALL_SIDE if is_small else SIDE)
        own = measure(ours, KERNELS / f"{name}.binary", problem, seconds)
        peer = measure(vendor, KERNELS / f"{name}.cl", problem, seconds)
        ratios.append(own / peer)
        print(f"| {name:<8} | {own * 1e6:8.1f} | {peer * 1e6:8.1f} | {own / peer:11.2f} |")
    mean = math.exp(statistics.fmean(map(math.log, ratios)))
    verdict = "PASS" if mean <= MOST_MEAN_OF_VENDOR else "FAIL"
    print(f"\n{verdict}: the geometric mean is {mean:.2f} (goal {MOST_MEAN_OF_VENDOR})\n")
    return verdict == "PASS"

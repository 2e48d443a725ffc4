"""Checks and times kernels on images through mtlc's OpenCL platform, and under the vendor's OpenCL."""

import argparse
import math
import os
import statistics
import sys
from contextlib import ExitStack
from ctypes import c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

import numpy as np
from opencl_images import Array, Format

from . import opencl
from .builds import KERNELS
from .image_problems import PROBLEMS, Problem

ROOT = Path(__file__).resolve().parents[3]
MOST_MEAN_OF_VENDOR = 1.5
SIDE, SMALL_SIDE, GROUP_SIDE = 2048, 48, 16
# From the OpenCL headers.
DEVICE_VENDOR, MEM_WRITE_ONLY, MEM_READ_ONLY = 0x102C, 2, 4


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench-gpu images", description=__doc__)
    add = parser.add_argument
    add("--seconds", type=float, default=0.2, help="for each timing (default: %(default)s)")
    add("--small", action="store_true", help="use tiny inputs, for a trial without a GPU")
    add("--device", default="vulkan", help="mtlc's device (default: %(default)s)")
    add("--opencl-device", choices=["gpu", "cpu"], default="gpu", help="cpu suits PoCL")
    add("--tools", type=Path, default=ROOT / "target/release", help="has mtlc and the platform")
    return parser.parse_args()


def create_image(device: opencl.Device, flags: int, format: Format, texels: Array) -> c_void_p:
    texels, size = np.ascontiguousarray(texels), map(c_size_t, reversed(texels.shape[:-1]))
    head = device.context, c_uint64(flags | opencl.MEM_COPY_HOST_PTR), (c_uint * 2)(*format.numbers)
    count = texels.ndim - 1
    pitches = [c_size_t(0)] * (count - 1)
    return device.create(f"Image{count}D", *head, *size, *pitches, c_void_p(texels.ctypes.data))


def measure(device: opencl.Device, name: str, problem: Problem, seconds: float) -> float:
    """The seconds for one call; NaN if its result is wrong."""
    result = np.zeros_like(problem.result.encode(problem.colors), order="C")
    side, source = len(result), (KERNELS / "images" / f"{name}.cl").read_text()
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


def compare(arguments: argparse.Namespace) -> bool:
    os.environ["MTLC_DEVICE"] = arguments.device
    vendor = opencl.Device(arguments.opencl_device)
    if vendor.text("GetDeviceInfo", vendor.id, DEVICE_VENDOR) == "mtlc":
        sys.exit("error: the loader's first platform is mtlc's; set OCL_ICD_VENDORS to the peer's")
    ours = opencl.Device("any", str(arguments.tools / "libmtlc_opencl.so"))
    if arguments.opencl_device == "gpu" and vendor.name != ours.name:
        sys.exit(f"error: mtlc uses {ours.name}, and the vendor's OpenCL {vendor.name}")
    print("| Kernel   |  mtlc us |  Peer us | mtlc / peer |\n|---|--:|--:|--:|", flush=True)
    ratios = []
    for name, make in PROBLEMS.items():
        problem = make(SMALL_SIDE if arguments.small else SIDE)
        own, peer = (measure(device, name, problem, arguments.seconds) for device in [ours, vendor])
        ratios.append(own / peer)
        print(f"| {name:<8} | {own * 1e6:8.1f} | {peer * 1e6:8.1f} | {own / peer:11.2f} |")
    mean = math.exp(statistics.fmean(map(math.log, ratios)))
    verdict = "PASS" if mean <= MOST_MEAN_OF_VENDOR else "FAIL"
    print(f"\n{verdict}: the geometric mean is {mean:.2f} (goal {MOST_MEAN_OF_VENDOR})")
    print(f"mtlc on {ours.name}; the peer on {vendor.name}, {vendor.driver}.")
    return verdict == "PASS"


if __name__ == "__main__":
    try:
        sys.exit(0 if compare(parse_arguments()) else 1)
    except opencl.Error as error:
        sys.exit(f"error: {error}")

# IREE's kernels, as the GPU benchmark packs them, compute what their programs say.
# REQUIRES: iree, numpy, vulkan
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %root/test/bench/programs

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
from bench.gpu import iree_build
from bench.gpu.programs import Program
from numpy.lib.stride_tricks import sliding_window_view


def check(name, sizes, shapes, function):
    """Runs the benchmark `name` with some of its sizes replaced."""
    text = Path(sys.argv[1], f"{name}.mlir").read_text()
    for large, small in sizes.items():
        text = text.replace(large, small)
    source, executable = Path(f"{name}.mlir"), Path(f"{name}.mtl1")
    source.write_text(text)
    iree_build.build(Program(name, False, "f32", shapes), source, Path("mtlc"), executable)

    random = np.random.default_rng(0)
    inputs = [random.standard_normal(shape, np.float32) for shape in shapes]
    flags = ["--device=vulkan", "--expect=expected.npy", "--atol=1e-4"]
    for index, array in enumerate(inputs):
        np.save(f"{index}.npy", array)
        flags.append(f"--input={index}.npy")
    np.save("expected.npy", function(*inputs).astype(np.float32))
    subprocess.run(["mtlc-run", executable, *flags], check=True)


def conv(x, w):
    windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    return np.einsum("nchwij,fcij->nfhw", windows, w).clip(min=0)


def bias_gelu(x, bias):
    return (x + bias) / 2 * (1 + np.vectorize(math.erf)((x + bias) / math.sqrt(2)))


# A filled temporary and two dispatches.
check("conv", {"64x": "3x", "56": "5", "58": "7"}, [[8, 3, 5, 5], [3, 3, 3, 3]], conv)
# A grid and constants that IREE's host code computes.
check("bias_gelu", {}, [[5, 70], [70]], bias_gelu)

"""Runs a shader on NumPy arrays: in both modes of the CPU device, and on lavapipe if lit found it."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from kernel_runs import Array


def run(shader: Path, inputs: Sequence[Any], groups: str, *flags: str) -> Iterator[list[Array]]:
    """What the arrays among `inputs` hold afterwards, once for each device. Text is passed as it is."""
    devices = [["--device=cpu", f"--cpu-mode={mode}"] for mode in ["exact", "harsh"]]
    if "VK_DRIVER_FILES" in os.environ:
        devices.append(["--device=vulkan", "--gpu-family=mac2"])
    with tempfile.TemporaryDirectory() as folder:
        command = ["mtlc", "run", str(shader), f"--threadgroups={groups}", "--timeout=60", *flags]
        outputs = []
        for number, value in enumerate(inputs):
            if isinstance(value, str):
                command.append(f"--input={value}")
                continue
            np.save(Path(folder, f"{number}.npy"), value)
            outputs.append((Path(folder, f"{number}.out.npy"), value.dtype))
            command += [f"--input={folder}/{number}.npy", f"--output={number}={outputs[-1][0]}"]
        for device in devices:
            print(shader.name, *flags, *device, flush=True)
            subprocess.run([*command, *device], check=True)
            yield [np.load(path).view(dtype) for path, dtype in outputs]


def glslang(shader: Path, folder: Path, *flags: str) -> Path:
    """The SPIR-V that glslang makes of a GLSL shader."""
    binary = folder / f"{shader.stem}.spv"
    subprocess.run(["glslangValidator", "-V", *flags, shader, "-o", binary], check=True)
    return binary

"""Runs a shader on NumPy arrays."""

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import runs
from runs import Array


def run(shader: Path, inputs: Sequence[Any], groups: str, *flags: str) -> Iterator[list[Array]]:
    """What the arrays among `inputs` hold afterwards, once for each device. Text is passed as it is."""
    arrays = [number for number, value in enumerate(inputs) if not isinstance(value, str)]
    files = runs.from_source(shader, everywhere=True)
    flags += (f"--threadgroups={groups}", "--timeout=60")
    for device, found in runs.run(files, inputs, *flags, after=arrays):
        print(shader.name, *flags, "on", device.name, flush=True)
        yield [array.view(inputs[at].dtype) for at, array in zip(arrays, found, strict=True)]


def glslang(shader: Path, folder: Path, *flags: str) -> Path:
    """The SPIR-V that glslang makes of a GLSL shader."""
    binary = folder / f"{shader.stem}.spv"
    subprocess.run(["glslangValidator", "-V", *flags, shader, "-o", binary], check=True)
    return binary

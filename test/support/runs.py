"""Runs a program on NumPy arrays, on each device that devices.py chooses."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import devices
import numpy as np
from devices import Device
from numpy.typing import NDArray

Array = NDArray[Any]
# The file that each device runs.
Files = dict[Device, Path]


def mtlc(*arguments: str, environment: dict[str, str] | None = None) -> None:
    """A failure raises `CalledProcessError`, whose `stderr` has the messages."""
    done = subprocess.run(["mtlc", *arguments], stderr=subprocess.PIPE, text=True, env=environment)
    sys.stderr.write(done.stderr)
    done.check_returncode()


def from_source(source: Path, everywhere: bool = False) -> Files:
    """Each run compiles `source`, and so takes the compiler's flags too."""
    return dict.fromkeys(devices.chosen(everywhere), source)


def compiled(source: Path, folder: Path, *flags: str, everywhere: bool = False) -> Files:
    """Executables in `folder`. Devices that need the same flags share one.

    If there are variants with matrices, the last device that has them also runs the others.
    """
    chosen = devices.chosen(everywhere)
    executables: dict[tuple[str, ...], Path] = {}
    for device in chosen:
        if device.compile_flags not in executables:
            path = executables[device.compile_flags] = folder / f"{len(executables)}.mtl1"
            mtlc("compile", str(source), *device.to_compile(path, *flags))
    files = {device: executables[device.compile_flags] for device in chosen}
    for device, path in reversed(files.items()):
        kernels = json.loads(Path(f"{path}.json").read_text())["kernels"]
        if any(kernel["requires"].get("matrices") for kernel in kernels):
            return files | {device.without_matrices(): path}
    return files


def run(
    files: Files, inputs: Sequence[Any], *flags: str, results: int = 0, after: Iterable[int] = ()
) -> Iterator[tuple[Device, list[Array]]]:
    """For each device, that many `results`, and then what the inputs at `after` have become.

    An input that is a string is passed as it is.
    """
    with tempfile.TemporaryDirectory() as folder:
        for number, value in enumerate(inputs):
            if not isinstance(value, str):
                np.save(f"{folder}/in{number}.npy", value)
                value = f"{folder}/in{number}.npy"
            flags += (f"--input={value}",)
        places = [""] * results + [f"{number}=" for number in after]
        paths = [Path(folder, f"out{number}.npy") for number in range(len(places))]
        flags += tuple(f"--output={at}{path}" for at, path in zip(places, paths, strict=True))
        for device, program in files.items():
            mtlc("run", *device.to_run(program, *flags), environment=device.environment())
            yield device, [np.load(path) for path in paths]
            for path in paths:
                path.unlink()

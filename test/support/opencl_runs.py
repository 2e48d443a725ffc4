"""Compiles a file of OpenCL C once, and checks its kernels on every device that is there."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DEVICES = [["--device=cpu", "--cpu-mode=exact"], ["--device=cpu", "--cpu-mode=harsh"]]
if os.environ.get("VK_DRIVER_FILES"):
    DEVICES.append(["--device=vulkan"])


class Program:
    def __init__(self, source: str | Path, folder: str, *flags: str) -> None:
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        # In one library, which the CPU device compiles once for each mode.
        command = ["mtlc", "compile", str(source), "-o", "k.mtl1", "--partition=module", "--quiet"]
        subprocess.run([*command, "--emit=spirv=spirv", *flags], cwd=folder, check=True)

    def run(
        self, kernel: str, size: object, inputs: Sequence[Any], *flags: str
    ) -> Iterator[dict[int, Array]]:
        """What each array among `inputs` holds afterwards, once for each device.

        A string is passed as it is. `size` is the global size, a number or a tuple.
        """
        sizes = ",".join(map(str, size)) if isinstance(size, tuple) else size
        command = ["mtlc", "run", "k.mtl1", f"--function={kernel}", f"--global-size={sizes}"]
        arrays = [number for number, value in enumerate(inputs) if np.ndim(value) > 0]
        for number, value in enumerate(inputs):
            if not isinstance(value, str):
                np.save(self.folder / f"{number}.npy", value)
            command.append(f"--input={value if isinstance(value, str) else f'{number}.npy'}")
        command += [f"--output={number}={number}.out.npy" for number in arrays]
        for device in DEVICES:
            subprocess.run([*command, "--timeout=60", *flags, *device], cwd=self.folder, check=True)
            yield {number: np.load(self.folder / f"{number}.out.npy") for number in arrays}

    def check(
        self,
        kernel: str,
        size: object,
        inputs: Sequence[Any],
        expected: Mapping[int, Any],
        *flags: str,
    ) -> None:
        """The inputs that `expected` names must become those values, and all others stay."""
        for device, results in zip(DEVICES, self.run(kernel, size, inputs, *flags), strict=True):
            for number, result in results.items():
                wanted = np.asarray(expected.get(number, inputs[number]))
                message = f"input {number} of {kernel} with {' '.join(device)}"
                assert result.dtype == inputs[number].dtype, f"{message} is {result.dtype}"
                np.testing.assert_array_equal(result.ravel(), wanted.ravel(), err_msg=message)


def ints(*values: int) -> Array:
    return np.array(values, np.int32)


def zeros(count: int, dtype: Any = np.int32) -> Array:
    return np.zeros(count, dtype)

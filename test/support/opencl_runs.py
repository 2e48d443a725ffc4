"""Compiles a file of OpenCL C once, and checks its kernels."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import runs
from runs import Array


class Program:
    def __init__(self, source: str | Path, folder: str, *flags: str) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        # In one library, which the CPU device compiles once for each mode.
        flags += ("--partition=module",)
        self.files = runs.compiled(Path(folder, source), Path(folder), *flags, everywhere=True)

    def run(
        self, kernel: str, size: object, inputs: Sequence[Any], *flags: str
    ) -> Iterator[dict[int, Array]]:
        """What each array among `inputs` holds afterwards, once for each device.

        A string is passed as it is. `size` is the global size, a number or a tuple.
        """
        sizes = ",".join(map(str, size)) if isinstance(size, tuple) else size
        flags += (f"--function={kernel}", f"--global-size={sizes}", "--timeout=60")
        arrays = [number for number, value in enumerate(inputs) if np.ndim(value) > 0]
        for _, found in runs.run(self.files, inputs, *flags, after=arrays):
            yield dict(zip(arrays, found, strict=True))

    def check(
        self,
        kernel: str,
        size: object,
        inputs: Sequence[Any],
        expected: Mapping[int, Any],
        *flags: str,
    ) -> None:
        """The inputs that `expected` names must become those values, and all others stay."""
        found = self.run(kernel, size, inputs, *flags)
        for device, results in zip(self.files, found, strict=True):
            for number, result in results.items():
                wanted = np.asarray(expected.get(number, inputs[number]))
                message = f"input {number} of {kernel} on {device.name}"
                assert result.dtype == inputs[number].dtype, f"{message} is {result.dtype}"
                np.testing.assert_array_equal(result.ravel(), wanted.ravel(), err_msg=message)


def ints(*values: int) -> Array:
    return np.array(values, np.int32)


def zeros(count: int, dtype: Any = np.int32) -> Array:
    return np.zeros(count, dtype)

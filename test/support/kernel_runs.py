"""Runs a kernel that a test writes, on NumPy arrays."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import devices
import numpy as np
import runs
from runs import Array

SIMD_WIDTH = devices.chosen()[0].simd_width

DTYPES: dict[str, Any] = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "f32": np.float32,
}


def memref(array: Array) -> str:
    element = next(name for name, dtype in DTYPES.items() if array.dtype == dtype)
    return "memref<" + "".join(f"{size}x" for size in array.shape) + element + ">"


def run(
    body: str, arrays: dict[str, Array], size: Sequence[int], *flags: str
) -> Iterator[dict[str, Array]]:
    """What `arrays` hold after a kernel with `body` ran on them, once for each device.

    In `body`, `%NAME` is an array and `$NAME` its type, and `%thread` counts through the threadgroup.
    """
    x, y, z = [*size, 1, 1][:3]
    for name in sorted(arrays, key=len, reverse=True):
        body = body.replace(f"${name}", memref(arrays[name]))
    source = f"""gpu.module @m {{
      gpu.func @k({", ".join(f"%{name}: {memref(array)}" for name, array in arrays.items())})
          kernel attributes {{known_block_size = array<i32: {x}, {y}, {z}>}} {{
        %thread_x = gpu.thread_id x
        %thread_y = gpu.thread_id y
        %thread_z = gpu.thread_id z
        %thread = affine.linearize_index [%thread_z, %thread_y, %thread_x] by ({z}, {y}, {x}) : index
        {body}
        gpu.return
      }}
    }}"""
    if not any(flag.startswith("--threadgroups") for flag in flags):
        flags += ("--threadgroups=1",)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.mlir").write_text(source)
        files, inputs = runs.from_source(Path(folder, "k.mlir")), list(arrays.values())
        for _, found in runs.run(files, inputs, "--timeout=60", *flags, after=range(len(inputs))):
            yield dict(zip(arrays, found, strict=True))


def assert_same(actual: Array, expected: Array, what: object) -> None:
    """Equal values, NaNs in the same places, and zeros of the same sign."""
    np.testing.assert_array_equal(actual, expected, err_msg=str(what))
    if actual.dtype.kind == "f":
        found, wanted = (np.signbit(array) & (array == 0) for array in (actual, expected))
        np.testing.assert_array_equal(found, wanted, err_msg=f"{what}: the sign of zero")


def random_integers(element: str, shape: int | tuple[int, ...], seed: int = 0) -> Array:
    """Values over the whole range of an integer type."""
    bits = np.random.default_rng(seed).integers(0, 2**64, shape, np.uint64)
    return (bits & 1 if element == "i1" else bits).astype(DTYPES[element])


def as_signed(array: Array) -> Array:
    return -array.astype(np.int8) if array.dtype == np.bool_ else array


def as_unsigned(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")

"""A case is a folder, named for its shape, with input0.npy, input1.npy... and expected.npy."""

import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def input_flags(case: Path, prefix: str = "") -> list[str]:
    """IREE's tools want the `prefix` @ before a path."""
    return [f"--input={prefix}{path}" for path in sorted(case.glob("input*.npy"))]


def check(name: str, case: Path, run: list[str], prefix: str = "") -> bool:
    """Runs a command on the case, and says whether its result is onnxruntime's."""
    result = case / "result.npy"
    result.unlink(missing_ok=True)
    flags = [*input_flags(case, prefix), f"--output={prefix}{result}"]
    subprocess.run(run + flags, check=True, stdout=subprocess.DEVNULL)
    actual, expected = np.load(result), np.load(case / "expected.npy")
    return compare(f"{name} on {case.name}", actual, expected, 1e-3)


def compare(what: str, actual: NDArray[Any], expected: NDArray[Any], tolerance: float) -> bool:
    """`tolerance` is relative to each element's own magnitude and the median one together."""
    error, matches = np.inf, False
    if actual.shape == expected.shape:
        errors, magnitudes = np.abs(actual - expected), np.abs(expected)
        error = float(errors.max() / magnitudes.max())
        matches = bool(np.all(errors <= tolerance * (magnitudes + np.median(magnitudes))))
    verdict = "matches" if matches else "DIFFERS FROM"
    print(f"{what} {verdict} onnxruntime: relative error {error:.1e}", flush=True)
    return matches

"""A case is a folder, named for its shape, with input0.npy, input1.npy... and expected.npy."""

import subprocess
from pathlib import Path

import numpy as np

# Of the largest error, relative to the largest element.
TOLERANCE = 1e-3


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
    error = np.inf
    if actual.shape == expected.shape:
        error = float(np.abs(actual - expected).max() / np.abs(expected).max())
    verdict = "matches" if error <= TOLERANCE else "DIFFERS FROM"
    print(f"{name} on {case.name} {verdict} onnxruntime: relative error {error:.1e}", flush=True)
    return error <= TOLERANCE

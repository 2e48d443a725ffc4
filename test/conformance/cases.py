"""ONNX's operator tests as folders: a model and its data."""

import fcntl
import json
import re
import tempfile
import warnings
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray


@dataclass(frozen=True)
class Case:
    """One test. `operator` is the one that it is about, also in an expanded variant."""

    folder: Path
    operator: str
    input_types: list[int]
    output_types: list[int]
    rtol: float
    atol: float

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    def inputs(self) -> list[NDArray[Any]]:
        return self._load("input", self.input_types)

    def outputs(self) -> list[NDArray[Any]]:
        return self._load("output", self.output_types)

    def _load(self, role: str, types: list[int]) -> list[NDArray[Any]]:
        return [
            np.load(self.folder / f"{role}{number}.npy").view(
                onnx.helper.tensor_dtype_to_np_dtype(element)
            )
            for number, element in enumerate(types)
        ]


def collect(cache: Path) -> list[Case]:
    """Every test whose inputs and outputs are tensors of numbers, by name."""
    home = cache / f"onnx-{version('onnx')}"
    cache.mkdir(parents=True, exist_ok=True)
    # Writing them is slow, so of several tests that start together only one does it.
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not home.exists():
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                _write_all(Path(scratch, "cases"))
                Path(scratch, "cases").rename(home)
    index = json.loads((home / "index.json").read_text())
    return [Case(home / name, **fields) for name, fields in sorted(index.items())]


def _write_all(home: Path) -> None:
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        tests: list[Any] = collect_testcases(None)
    operators = {test.name: test.model.graph.node[-1].op_type for test in tests}
    index = {}
    for test in tests:
        inputs, outputs = ([_as_array(value) for value in values] for values in test.data_sets[0])
        if any(array.dtype.kind in "OSU" for array in inputs + outputs):
            continue
        name = test.name.removeprefix("test_")
        (home / name).mkdir(parents=True, exist_ok=True)
        onnx.save(test.model, home / name / "model.onnx")
        for role, arrays in [("input", inputs), ("output", outputs)]:
            for number, array in enumerate(arrays):
                save(home / name / f"{role}{number}.npy", array)
        original = re.sub(r"_expanded(_ver\d+)?$", "", test.name)
        index[name] = {
            "operator": operators.get(original, operators[test.name]),
            "input_types": [onnx.helper.np_dtype_to_tensor_dtype(a.dtype) for a in inputs],
            "output_types": [onnx.helper.np_dtype_to_tensor_dtype(a.dtype) for a in outputs],
            "rtol": test.rtol,
            "atol": test.atol,
        }
    (home / "index.json").write_text(json.dumps(index))


def save(path: Path, array: NDArray[Any]) -> None:
    """Saves the types that NumPy lacks, such as bfloat16, as raw bytes."""
    np.save(path, array if is_numpy_type(array) else array.view(f"V{array.itemsize}"))


def is_numpy_type(array: NDArray[Any]) -> bool:
    return array.dtype.type.__module__ == "numpy"


def _as_array(value: object) -> NDArray[Any]:
    """A sequence or an absent value becomes an array of objects."""
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(None if isinstance(value, list) else value)

"""ONNX's operator tests as folders: a model, its data, and its conversion to linalg."""

import fcntl
import importlib
import json
import os
import re
import signal
import tempfile
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_to_linalg
from numpy.typing import NDArray

CONVERSION_SECONDS = 120
# torch-mlir can report success and leave these behind.
FOREIGN_OP = re.compile(r"\b(torch|torch_c|onnx)\.\w+")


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
    def program(self) -> Path:
        return self.folder / "program.mlir"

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
    home = cache / f"onnx-{version('onnx')}-iree-{version('iree-base-compiler')}"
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


_workers = threading.local()


def converts(case: Case) -> bool:
    """Writes `case.program`, or else the reason as unconverted.txt, unless one of them is there."""
    reason = case.folder / "unconverted.txt"
    if not case.program.exists() and not reason.exists():
        if getattr(_workers, "pool", None) is None:
            _workers.pool = ProcessPoolExecutor(1, get_context("spawn"), _start_worker)
            # A worker that cannot start says nothing about the case.
            _workers.pool.submit(int).result()
        try:
            path, text = case.program, _workers.pool.submit(_convert, case.folder).result()
        except BrokenProcessPool:
            path, text, _workers.pool = reason, "torch-mlir crashed or did not finish\n", None
        except ValueError as error:
            path, text = reason, f"{error}\n"
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_text(text)
        partial.rename(path)
    return case.program.exists()


def _start_worker() -> None:
    importlib.import_module("iree.compiler.ir")

    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _convert(folder: Path) -> str:
    signal.alarm(CONVERSION_SECONDS)
    try:
        text = onnx_to_linalg.convert(onnx.load(folder / "model.onnx"))
    except Exception as error:
        raise ValueError(str(error)) from None
    finally:
        signal.alarm(0)
    if foreign := FOREIGN_OP.search(re.sub(r"attributes \{.*\} \{", "", text)):
        raise ValueError(f"`{foreign[0]}` is left, which mtlc does not read")
    return text

"""Whole ONNX models, written in ONNX's textual syntax, against onnxruntime."""

import importlib
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import runs
from runs import Array

RANDOM = np.random.default_rng(0)


def floats(*sizes: int) -> Array:
    return np.asarray(RANDOM.standard_normal(sizes), np.float32)


def parse(text: str, opset: int = 21, **constants: Array) -> onnx.ModelProto:
    """Functions go in the domain `local`."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} model {text}")
    for name, array in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def saved(model: onnx.ModelProto | str, name: str = "model.onnx") -> Path:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes((parse(model) if isinstance(model, str) else model).SerializeToString())
    return Path(name)


def expected(path: Path, inputs: Sequence[Any]) -> list[Array]:
    runtime = importlib.import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = runtime.InferenceSession(path, options)
    names = [each.name for each in session.get_inputs()]
    return list(session.run(None, dict(zip(names, map(np.asarray, inputs), strict=True))))


def assert_close(actual: Array, wanted: Array, what: str) -> None:
    tolerance = 1e-4 if wanted.dtype.kind == "f" else 0
    np.testing.assert_allclose(actual, wanted, tolerance, tolerance, err_msg=what, strict=True)


def check(model: onnx.ModelProto | str, *calls: Sequence[Any]) -> dict[str, Any]:
    """Compiles once, makes each call on each device, and gives the manifest."""
    files = runs.compiled(path := saved(model), Path())
    for inputs in calls:
        wanted = expected(path, inputs)
        for device, results in runs.run(files, inputs, results=len(wanted)):
            for number, pair in enumerate(zip(results, wanted, strict=True)):
                assert_close(*pair, f"output {number} on {device.name}")
    return dict(json.loads(Path("0.mtl1.json").read_text()))


def mtlc(*arguments: str | Path, status: int = 0) -> str:
    """All that the command prints."""
    done = subprocess.run(["mtlc", *arguments], capture_output=True, text=True)
    assert done.returncode == status, (arguments, done.returncode, done.stderr)
    return done.stdout + done.stderr


def refused(model: onnx.ModelProto | str | Path, *parts: str, flags: Sequence[str] = ()) -> None:
    """Compiling fails with a message that has all `parts`, and writes nothing."""
    path = model if isinstance(model, Path) else saved(model)
    message = mtlc("compile", path, "-o", "refused.mtl1", *flags, status=1)
    assert all(part in message for part in parts) and "internal" not in message, message
    assert not list(Path().glob("refused.*"))

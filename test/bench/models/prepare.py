"""From a download to a model's file, with inputs and onnxruntime's results."""

import importlib
from pathlib import Path

import numpy as np
import onnx

from .catalog import MODELS

ROOT = Path(__file__).resolve().parents[3]
CACHE = ROOT / "target/models"
# After this many elements a seeded weight repeats. It is a prime, so that rows differ.
PERIOD = 4099


def source(name: str) -> Path:
    """The model's file. One that is published is used as it is."""
    (folder := CACHE / name).mkdir(parents=True, exist_ok=True)
    entry = MODELS[name]
    path = entry.download.fetch(CACHE)
    if entry.build is None:
        return path
    onnx.save(entry.build(path.read_bytes()), folder / "model.onnx")
    return folder / "model.onnx"


def with_sizes(path: Path, sizes: dict[str, int]) -> onnx.ModelProto:
    """The model with `sizes` in place of their names, for IREE, which has no `--dim`."""
    model = onnx.load(path)
    for value in [*model.graph.input, *model.graph.output, *model.graph.value_info]:
        for size in value.type.tensor_type.shape.dim:
            if size.dim_param in sizes:
                size.dim_value = sizes[size.dim_param]
    return model


def reseed(model: onnx.ModelProto) -> None:
    """Makes each large weight repeat normal values that have the real one's mean and deviation.

    Whatever a compiler makes of such weights compresses to almost nothing.
    """
    for seed, tensor in enumerate(model.graph.initializer):
        real = onnx.numpy_helper.to_array(tensor)
        if real.dtype == np.float32 and real.size > PERIOD:
            values = np.random.default_rng(seed).normal(real.mean(), real.std(), PERIOD)
            seeded = np.resize(values.astype(np.float32), real.shape)
            tensor.CopyFrom(onnx.numpy_helper.from_array(seeded, tensor.name))


def write_cases(name: str, model: Path, parent: Path) -> list[Path]:
    """Writes a folder for each of the model's inputs, as `cases.check` reads it."""
    session = importlib.import_module("onnxruntime").InferenceSession(model)
    cases = []
    for inputs in MODELS[name].inputs():
        case = parent / "cases" / "x".join(map(str, next(iter(inputs.values())).shape))
        case.mkdir(parents=True, exist_ok=True)
        for index, parameter in enumerate(session.get_inputs()):
            np.save(case / f"input{index}.npy", np.ascontiguousarray(inputs[parameter.name]))
        np.save(case / "expected.npy", *session.run(None, inputs))
        cases.append(case)
    return cases

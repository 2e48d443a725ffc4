"""From a download to a model in linalg, with inputs and onnxruntime's results."""

import importlib
from pathlib import Path

import numpy as np
import onnx
import onnx_to_linalg

from .catalog import MODELS

ROOT = Path(__file__).resolve().parents[3]
CACHE = ROOT / "target/models"
# After this many elements a seeded weight repeats. It is a prime, so that rows differ.
PERIOD = 4099


def convert(name: str, is_seeded: bool) -> Path:
    """The folder with the model as model.onnx and model.mlir."""
    folder, entry = CACHE / (f"{name}-seeded" if is_seeded else name), MODELS[name]
    if not (folder / "model.mlir").exists():
        folder.mkdir(parents=True, exist_ok=True)
        model = entry.load(entry.download.fetch(CACHE))
        if is_seeded:
            reseed(model)
        onnx.save(model, folder / "model.onnx")
        (folder / "model.part").write_text(onnx_to_linalg.convert(model))
        (folder / "model.part").rename(folder / "model.mlir")
    return folder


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


def write_cases(name: str, converted: Path, parent: Path) -> list[Path]:
    """Writes a folder for each of the model's inputs, as `cases.check` reads it."""
    session = importlib.import_module("onnxruntime").InferenceSession(converted / "model.onnx")
    cases = []
    for inputs in MODELS[name].inputs():
        case = parent / "cases" / "x".join(map(str, next(iter(inputs.values())).shape))
        case.mkdir(parents=True, exist_ok=True)
        for index, parameter in enumerate(session.get_inputs()):
            np.save(case / f"input{index}.npy", np.ascontiguousarray(inputs[parameter.name]))
        np.save(case / "expected.npy", *session.run(None, inputs))
        cases.append(case)
    return cases

"""PyTorch's modules, through its own ONNX exporter. The package does not depend on PyTorch."""

import importlib.util
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import CompileError


def is_model(given: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(given, torch.nn.Module | torch.export.ExportedProgram)


@dataclass
class Export:
    """What the exporter needs beside the module."""

    example_inputs: Any = None
    dynamic_shapes: Any = None

    def is_asked_for(self) -> bool:
        return self.example_inputs is not None or self.dynamic_shapes is not None

    def run(self, model: Any, examples: Sequence[Any], folder: Path) -> Path:
        """Writes the model into `folder`. `examples` are the inputs that came by position."""
        torch = sys.modules["torch"]
        if examples and self.example_inputs is not None:
            raise CompileError("the example inputs are given twice")
        given = examples[0] if len(examples) == 1 else examples or self.example_inputs
        if given is None and isinstance(model, torch.nn.Module):
            raise CompileError("a PyTorch module needs example inputs: mtlc.compile(module, x)")
        if importlib.util.find_spec("onnxscript") is None:
            raise CompileError(
                "PyTorch's exporter needs another package: pip install onnxscript", kind="tool"
            )

        def tensor(value: Any) -> Any:
            return torch.tensor(value.copy()) if isinstance(value, np.ndarray) else value

        named = given if isinstance(given, Mapping) else {}
        if given is None or isinstance(given, Mapping):
            given = ()
        path = folder / "model.onnx"
        try:
            program = torch.onnx.export(
                model,
                tuple(map(tensor, given if isinstance(given, list | tuple) else [given])),
                kwargs={name: tensor(value) for name, value in named.items()},
                dynamic_shapes=self.dynamic_shapes,
                dynamo=True,
                verbose=False,
            )
            program.save(path, external_data=True)
        except Exception as error:
            cause = f"PyTorch cannot export this module to ONNX: {error}"
            raise CompileError(cause, kind="unsupported") from error
        return path

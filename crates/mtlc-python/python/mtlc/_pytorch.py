"""PyTorch's modules, through its own ONNX exporter. The package does not depend on PyTorch."""

import importlib.util
import inspect
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
    # After `run`, the example of each parameter of the model.
    tensors: list[Any] = field(default_factory=list)

    def is_asked_for(self) -> bool:
        return self.example_inputs is not None or self.dynamic_shapes is not None

    def run(self, model: Any, examples: Sequence[Any], folder: Path) -> Path:
        """Writes the model into `folder`. `examples` are the inputs that came by position."""
        torch = sys.modules["torch"]
        arguments, named = self.arguments_of(model, examples)
        if importlib.util.find_spec("onnxscript") is None:
            raise CompileError(
                "PyTorch's exporter needs another package: pip install onnxscript", kind="tool"
            )

        def own_tensor(value: Any) -> Any:
            # The exporter takes a tensor that is given twice for one input, and may write to it.
            is_numpy = isinstance(value, np.ndarray)
            self.tensors.append(torch.tensor(value.copy()) if is_numpy else value.detach().clone())
            return self.tensors[-1]

        map_only = torch.utils._pytree.tree_map_only
        arguments, named = map_only((np.ndarray, torch.Tensor), own_tensor, (arguments, named))
        path = folder / "model.onnx"
        try:
            program = torch.onnx.export(
                model,
                arguments,
                kwargs=named,
                dynamic_shapes=self.dynamic_shapes,
                dynamo=True,
                verbose=False,
            )
            restore_names(program)
            program.save(path, external_data=True)
        except Exception as error:
            without_colours = re.sub(r"\x1b\[\d+m", "", str(error))
            cause = f"PyTorch cannot export this module to ONNX: {without_colours}"
            raise CompileError(cause, kind="unsupported") from error
        refuse_lost_writes(program.exported_program.graph_signature)
        return path

    def arguments_of(
        self, model: Any, examples: Sequence[Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Those of `forward`. The named ones are in its order, which the exporter then keeps."""
        others: Any = self.example_inputs
        named: dict[str, Any] = {}
        if isinstance(others, Mapping):
            named, others = dict(others), None
        if examples and others is not None:
            raise CompileError("the example inputs are given twice")
        given: Any = examples[0] if len(examples) == 1 else examples or others
        if isinstance(given, Mapping) and not named:
            named, given = dict(given), None
        if given is not None and not isinstance(given, list | tuple):
            given = [given]
        arguments = tuple(given or ())
        if not isinstance(model, sys.modules["torch"].nn.Module):
            return arguments, named
        if given is None and not named:
            raise CompileError("a PyTorch module needs example inputs: mtlc.compile(module, x)")
        signature = inspect.signature(model.forward)
        try:
            signature.bind(*arguments, **named)
        except TypeError as error:
            raise CompileError(
                f"the example inputs do not suit forward{signature}: {error}; pass keyword inputs "
                'as example_inputs={"name": x}, and a lone list or dict in a tuple'
            ) from None
        return arguments, {
            name: named[name] for name in signature.parameters if name in named
        } | named


def restore_names(program: Any) -> None:
    """The exporter names each result for its last operator, and renames an input that is returned."""
    from onnx_ir.passes.common import NameFixPass

    source, graph = program.exported_program, program.model.graph
    for given in graph.inputs:
        if given.name not in source.graph_signature.user_inputs:
            given.name = given.name.removesuffix("_orig")
    # The keys of a dict, or the fields of a named tuple.
    layout = source.call_spec.out_spec
    names = getattr(layout.context, "_fields", layout.context)
    is_flat = layout.num_nodes - 1 == layout.num_leaves == len(graph.outputs)
    if is_flat and isinstance(names, list | tuple) and all(isinstance(it, str) for it in names):
        for result, name in zip(graph.outputs, names, strict=False):
            result.name = name
    NameFixPass()(program.model)


def refuse_lost_writes(signature: Any) -> None:
    """The exporter drops what `forward` writes in place, so a second call would be wrong."""
    if buffers := list(signature.buffers_to_mutate.values()):
        raise CompileError(
            f"the module changes its buffer `{buffers[0]}`, and the exporter drops that; call "
            'eval(), or make it an argument and a result and keep it with state="IN=OUT"',
            kind="unsupported",
        )
    for value, name in signature.user_inputs_to_mutate.items():
        if value not in signature.user_outputs:
            raise CompileError(
                f"the module changes its input `{name}` in place, and the exporter drops that; "
                "return the input too, or change a clone of it",
                kind="unsupported",
            )

"""Checks single nodes of ONNX against onnxruntime, many in one model and with dynamic sizes."""

import importlib
import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import runs
from onnx import helper
from onnx.reference import ReferenceEvaluator
from runs import Array

MICROSOFT = "com.microsoft"
RANDOM = np.random.default_rng(0)


@dataclass(frozen=True)
class Given:
    """An input of the graph. A negative size is symbolic, and equal ones have one name."""

    array: Array
    sizes: Sequence[int]

    def declared(self, name: str) -> onnx.ValueInfoProto:
        shape = [f"n{-size}" if size < 0 else size for size in self.sizes]
        element = helper.np_dtype_to_tensor_dtype(self.array.dtype)
        return helper.make_tensor_value_info(name, element, shape)


def weights(*sizes: int, dtype: Any = np.float32) -> Array:
    """Normal floats, or integers from the whole range."""
    shape = np.abs(np.array(sizes, int))
    if np.issubdtype(dtype, np.integer):
        return np.asarray(RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape), dtype)
    return np.asarray(RANDOM.standard_normal(shape), dtype)


def given(*sizes: int, dtype: Any = np.float32) -> Given:
    return Given(weights(*sizes, dtype=dtype), sizes)


def listed(numbers: Any, *sizes: int, dtype: Any = np.int64) -> Given:
    return Given(np.array(numbers, dtype).reshape(np.abs(np.array(sizes, int))), sizes)


class Nodes:
    def __init__(self, opset: int) -> None:
        self.opsets = [helper.make_opsetid("", opset), helper.make_opsetid(MICROSOFT, 1)]
        self.graph = helper.make_graph([], "nodes", [], [])
        self.inputs: list[Array] = []
        self.expected: list[tuple[str, Array, float]] = []

    def model(self, graph: onnx.GraphProto) -> onnx.ModelProto:
        return helper.make_model(graph, opset_imports=self.opsets, ir_version=11)

    def add(
        self,
        operator: str,
        *inputs: Given | Array | np.generic | None,
        outputs: Sequence[int] = (0,),
        by_reference: bool = False,
        wanted: Sequence[Array] | None = None,
        tolerance: float = 2e-5,
        **attributes: Any,
    ) -> None:
        """Arrays are constants.

        `by_reference` is for what only ONNX's own evaluator computes, and `wanted` for what neither does.
        """
        name = f"{operator}_{len(self.graph.node)}"
        domain, _, operator = operator.rpartition(".")
        names = ["" if it is None else f"{name}.in{place}" for place, it in enumerate(inputs)]
        results = [f"{name}.out{n}" if n in outputs else "" for n in range(max(outputs) + 1)]
        node = helper.make_node(operator, names, results, name, domain=domain, **attributes)
        declared = [helper.make_empty_tensor_value_info(it) for it in results if it]
        graph, feeds = helper.make_graph([node], name, [], declared), {}
        for own, value in zip(names, inputs, strict=True):
            if isinstance(value, Given):
                graph.input.append(value.declared(own))
                feeds[own] = value.array
            elif value is not None:
                graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), own))
        peer: Any = ReferenceEvaluator if by_reference else session
        values = wanted or peer(self.model(graph)).run(None, feeds)
        for output, value in zip(declared, values, strict=True):
            self.expected.append((output.name, value, tolerance))
        self.graph.MergeFrom(graph)
        self.inputs += feeds.values()

    def check(self) -> dict[str, Any]:
        """Runs all nodes on each device, and gives the manifest, with `weight_bytes`."""
        with tempfile.TemporaryDirectory() as parent:
            onnx.save(self.model(self.graph), source := Path(parent, "nodes.onnx"))
            files = runs.compiled(source, Path(parent))
            for device, results in runs.run(files, self.inputs, results=len(self.expected)):
                pairs = zip(results, self.expected, strict=True)
                problems = [it for result, wanted in pairs if (it := difference(result, *wanted))]
                assert not problems, "\n".join([str(device), *problems])
            executable = next(iter(files.values()))
            stored = Path(f"{executable}.safetensors")
            manifest: dict[str, Any] = json.loads(Path(f"{executable}.json").read_text())
            return manifest | {"weight_bytes": stored.stat().st_size if stored.exists() else 0}


def session(model: onnx.ModelProto) -> Any:
    runtime = importlib.import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return runtime.InferenceSession(model.SerializeToString(), options)


def difference(actual: Array, name: str, expected: Array, tolerance: float) -> str | None:
    """For floats, `tolerance` is a share of the largest element; integers may differ by it."""
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return f"{name} is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    if not np.issubdtype(expected.dtype, np.integer):
        tolerance *= float(np.abs(expected).max(initial=0))
    error = np.abs(actual.astype(np.float64) - expected).max(initial=0)
    return None if error <= tolerance else f"{name} is off by {error}, over {tolerance}"

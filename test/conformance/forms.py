"""Other ways to state one of ONNX's tests, with the same outputs.

The tests have static sizes, and take every parameter at run time. Exported models do neither.
Each form changes a graph, and gives those of its inputs that are left.
"""

from collections.abc import Callable
from typing import Any

import onnx
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]


def as_written(graph: onnx.GraphProto, inputs: Arrays) -> Arrays:
    return inputs


def with_dynamic_sizes(graph: onnx.GraphProto, inputs: Arrays) -> Arrays:
    """Each size has a name of its own, but for the lengths of lists, which may decide a rank."""
    del graph.value_info[:]
    lists = {info.name for info, array in zip(graph.input, inputs, strict=False) if _is_list(array)}
    for number, info in enumerate([*graph.input, *graph.output]):
        if info.name not in lists:
            for axis, size in enumerate(info.type.tensor_type.shape.dim):
                size.dim_param = f"size_{number}_{axis}"
    return inputs


def with_constant_parameters(graph: onnx.GraphProto, inputs: Arrays) -> Arrays:
    """All inputs but the first are constants."""
    return _with_constants(graph, inputs, 1)


def as_exported(graph: onnx.GraphProto, inputs: Arrays) -> Arrays:
    return with_dynamic_sizes(graph, with_constant_parameters(graph, inputs))


def folded(graph: onnx.GraphProto, inputs: Arrays) -> Arrays:
    """All inputs are constants."""
    return _with_constants(graph, inputs, 0)


def _is_list(array: NDArray[Any]) -> bool:
    return array.ndim == 1 and (array.dtype.name in ["int32", "int64"] or array.size == 1)


def _with_constants(graph: onnx.GraphProto, inputs: Arrays, kept: int) -> Arrays:
    for info, array in zip(graph.input[kept:], inputs[kept:], strict=False):
        graph.initializer.append(onnx.numpy_helper.from_array(array, info.name))
    del graph.input[kept:]
    return inputs[:kept]


FORMS: dict[str, Callable[[onnx.GraphProto, Arrays], Arrays]] = {
    "written": as_written,
    "dynamic": with_dynamic_sizes,
    "constant": with_constant_parameters,
    "exported": as_exported,
    "folded": folded,
}

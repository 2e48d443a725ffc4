"""What a host function runs, by python.c, when hatlib is its caller.

hatlib passes an array of dynamic shape as its address and sizes, whatever its strides and rank, and
drops the status. Only its frame still has the caller's arrays, so each step here looks into that.
"""

import sys

import numpy as np


def caller():
    return sys._getframe(2).f_locals


def check(function, _):
    """Says why the function would misread one of its arrays, or gives the empty string."""
    variables = caller()
    given = variables.get("args", ())
    passed = variables.get("args_", given)
    described = variables["func_info"].arguments if "func_info" in variables else None
    for number, argument in enumerate(passed):
        array = getattr(argument, "value", argument)
        if not isinstance(array, np.ndarray):
            continue
        info = described[number] if described else None
        name = f"`{info.name}`" if info else f"argument {number}"
        if not array.flags.c_contiguous:
            return f"{name} is a view with strides {array.strides}; pass np.ascontiguousarray of it"
        if info and info.usage.value != "input" and not array.flags.writeable:
            return f"{name} is written, and the array is read-only; pass a copy"
        takes_sizes = info and passed is not given and not info.is_constant_shaped
        if takes_sizes and array.ndim != len(info.shape):
            return f"{name} has rank {len(info.shape)}, and the array {array.ndim}; reshape it"
    return ""


def finish(function, _):
    """ctypes has no 16-bit float, so hatlib would return the bits of such a result as integers."""
    variables = caller()
    given = variables.get("args", ())
    passed = variables.get("args_", given)
    for argument in () if passed is given else passed:
        sizes = getattr(argument, "dim_values", None)
        if sizes and argument.arg_info.hat_declared_type == "float16_t**":
            shape = [size if isinstance(size, int) else size.value[0] for size in sizes]
            argument.value = np.ctypeslib.as_array(argument.value, shape).view(np.float16)
    return ""


def failure(function, message):
    """The class of the exception that is raised when the function returns."""

    class HostFunctionError(RuntimeError, ValueError):
        def __str__(self):
            return f"{function}: {message}"

    return HostFunctionError

"""Compiles models and compute kernels for Apple GPUs, and runs them on any host.

    module = mtlc.compile("model.onnx")  # or mtlc.load("model.mtl1")
    y = module(x)

    module = mtlc.compile("scale.wgsl")
    module["scale"].dispatch(x, 0.5, threadgroups=4)

Every failure raises an `mtlc.Error`.
"""

from . import _native
from ._arguments import Parameter
from ._compiler import compile, tune
from ._device import Device, DeviceArray
from ._errors import (
    ArgumentError,
    CheckError,
    CompileError,
    CompileWarning,
    Error,
    Note,
    NotFoundError,
    TimeoutError,
)
from ._exports import Function, Kernel, Results, Timing
from ._module import Module, load
from ._sampler import Sampler

__version__: str = _native.VERSION
__all__ = [
    "ArgumentError",
    "CheckError",
    "CompileError",
    "CompileWarning",
    "Device",
    "DeviceArray",
    "Error",
    "Function",
    "Kernel",
    "Module",
    "NotFoundError",
    "Note",
    "Parameter",
    "Results",
    "Sampler",
    "TimeoutError",
    "Timing",
    "compile",
    "load",
    "tune",
]

# Tracebacks and `help` then show the names that programs use.
for _name in __all__:
    globals()[_name].__module__ = __name__

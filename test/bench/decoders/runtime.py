"""A compiled decoder on a device, through the C API."""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .shapes import Array, Quantized, Weights

LIBRARY = "libmtlc.dylib" if sys.platform == "darwin" else "libmtlc.so"
TYPES = {"int64": 5, "float16": 7, "float32": 9, "uint8": 2}
INPUT, BUFFER = 1, 3


class Value(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("type", c_int),
        ("rank", c_size_t),
        ("shape", POINTER(c_uint64)),
        ("data", c_void_p),
        ("size", c_size_t),
        ("buffer", c_void_p),
    )


class Counts(NamedTuple):
    dispatches: int
    waits: int
    bytes_to_device: int
    bytes_to_host: int

    def since(self, before: "Counts") -> "Counts":
        return Counts(*(now - then for now, then in zip(self, before, strict=True)))


class Decoder:
    """The weights stay on the device. So do the logits, unless they are asked for."""

    def __init__(self, tools: Path, device: str, executable: Path, weights: Weights) -> None:
        """`tools` is the folder that has libmtlc."""
        self.library = ctypes.CDLL(str(tools / LIBRARY))
        self.library.mtlc_last_error.restype = c_char_p
        self.device = self.create("device_open", device.encode())
        self.module = self.create("module_load_file", self.device, bytes(executable))
        self.prompt, self.token = (
            self.create("module_find_function", self.module, name) for name in [b"prompt", b"token"]
        )
        arrays: list[Array] = []
        for weight in weights.values():
            arrays += [weight.packed, weight.scales] if isinstance(weight, Quantized) else [weight]
        self.dtype = arrays[-1].dtype
        self.arguments = (Value * (1 + len(arrays)))(Value(), *map(self.upload, arrays))

    def close(self) -> None:
        for argument in self.arguments[1:]:
            self.library.mtlc_buffer_release(c_void_p(argument.buffer))
        self.library.mtlc_module_release(self.module)
        self.library.mtlc_device_release(self.device)

    def call(self, name: str, *arguments: Any) -> None:
        if getattr(self.library, f"mtlc_{name}")(*arguments) != 0:
            raise SystemExit(f"error: {self.library.mtlc_last_error().decode()}")

    def create(self, name: str, *arguments: Any) -> c_void_p:
        handle = c_void_p()
        self.call(name, *arguments, byref(handle))
        return handle

    def upload(self, array: Array) -> Value:
        data = np.ascontiguousarray(array)
        size, contents = c_size_t(data.nbytes), c_void_p(data.ctypes.data)
        return describe(
            BUFFER, data, buffer=self.create("buffer_create", self.device, size, contents)
        )

    def reset(self) -> None:
        """Empties the caches."""
        self.call("module_reset", self.module)

    def counts(self) -> Counts:
        numbers = [c_uint64() for _ in Counts._fields]
        for counter, number in enumerate(numbers, 1):
            self.call("device_count", self.device, counter, byref(number))
        return Counts(*(number.value for number in numbers))

    def next_token(self, tokens: list[int]) -> int:
        return int(self.step(tokens, with_logits=False)[0][0])

    def logits(self, tokens: list[int]) -> Array:
        return self.step(tokens, with_logits=True)[1]

    def step(self, tokens: list[int], with_logits: bool) -> list[Array]:
        array = np.array([tokens], np.int64)
        self.arguments[0] = describe(INPUT, array, data=array.ctypes.data)
        function = self.token if len(tokens) == 1 else self.prompt
        count, kept = c_size_t(len(self.arguments)), (byref(c_size_t(1)), c_size_t(not with_logits))
        results = self.create("call_keeping", function, self.arguments, count, *kept)
        arrays, value = [], Value()
        for index, dtype in enumerate([np.dtype(np.int64), self.dtype][: 1 + with_logits]):
            self.call("results_get", results, c_size_t(index), byref(value))
            arrays.append(np.frombuffer(ctypes.string_at(value.data, value.size), dtype))
        self.library.mtlc_results_release(results)
        return arrays


def describe(kind: int, array: Array, **place: Any) -> Value:
    shape = (c_uint64 * array.ndim)(*array.shape)
    return Value(kind, TYPES[array.dtype.name], array.ndim, shape, **place)

"""A compiled decoder on a device, through the C API."""

import array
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
SIZES = [c_size_t(0), c_size_t(1)]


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
        self.shape = (c_uint64 * 2)(1, 0)
        tokens = Value(INPUT, TYPES["int64"], 2, self.shape)
        self.arguments = (Value * (1 + len(arrays)))(tokens, *map(self.upload, arrays))
        self.tokens, self.count = self.arguments[0], c_size_t(len(self.arguments))
        self.results, self.result = c_void_p(), Value()
        # The position of the logits among the results.
        self.kept = byref(c_size_t(1))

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

    def upload(self, weight: Array) -> Value:
        data = np.ascontiguousarray(weight)
        size, contents = c_size_t(data.nbytes), c_void_p(data.ctypes.data)
        buffer = self.create("buffer_create", self.device, size, contents)
        shape = (c_uint64 * data.ndim)(*data.shape)
        return Value(BUFFER, TYPES[data.dtype.name], data.ndim, shape, buffer=buffer)

    def reset(self) -> None:
        """Empties the caches."""
        self.call("module_reset", self.module)

    def counts(self) -> Counts:
        numbers = [c_uint64() for _ in Counts._fields]
        for counter, number in enumerate(numbers, 1):
            self.call("device_count", self.device, counter, byref(number))
        return Counts(*(number.value for number in numbers))

    def next_token(self, tokens: list[int]) -> int:
        return int.from_bytes(self.step(tokens, 0), sys.byteorder)

    def logits(self, tokens: list[int]) -> Array:
        return np.frombuffer(self.step(tokens, 1), self.dtype)

    def step(self, tokens: list[int], wanted: int) -> bytes:
        """Result 0 is the next token, and result 1 the logits."""
        numbers = array.array("q", tokens)
        self.tokens.data, self.shape[1] = numbers.buffer_info()
        function = self.token if len(tokens) == 1 else self.prompt
        kept = self.kept, SIZES[1 - wanted]
        self.call("call_keeping", function, self.arguments, self.count, *kept, byref(self.results))
        self.call("results_get", self.results, SIZES[wanted], byref(self.result))
        contents = ctypes.string_at(self.result.data, self.result.size)
        self.library.mtlc_results_release(self.results)
        return contents

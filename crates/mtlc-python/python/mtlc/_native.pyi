"""The extension that crates/mtlc-python/src defines."""

import os
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, Self, TypeAlias, TypedDict, final

import numpy as np
from numpy.typing import NDArray

from . import _device

VERSION: str

class Described(TypedDict):
    name: str | None
    element: str | None
    shape: list[int | None] | None
    type_name: str
    is_written: bool

# A dense array with the name of its element type, or an array on the device.
Argument: TypeAlias = tuple[NDArray[Any], str] | Value
# Three sizes, their number if they count threads, and the global offset; or where the sizes are.
Launch: TypeAlias = tuple[int, int, int, int | None, Sequence[int] | None] | Value
# A parameter that any array of this type suits: the element type, and whether it is written.
Plain: TypeAlias = tuple[np.dtype[Any], str, bool]

@final
class Callee:
    def run(
        self,
        arguments: tuple[Any, ...] | list[Argument],
        launch: Launch | None,
        on_device: Sequence[int] | None,
        timeout: float | None,
        benchmark: float | None,
    ) -> Any: ...
    def threadgroup_size(self) -> list[int]: ...

@final
class Value:
    def read(self) -> Any: ...
    def write(self, array: NDArray[Any]) -> None: ...
    def given_up(self) -> Value: ...
    def part(self, offset: int, element: str, shape: Sequence[int]) -> Value: ...

class OnDevice:
    device: _device.Device
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    _value: Value
    _element: str
    def __new__(
        cls,
        device: _device.Device,
        value: Value,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        element: str,
    ) -> Self: ...

@final
class Module:
    def exports(self) -> list[tuple[str, str, bool, list[Described], list[Described]]]: ...
    def has_manifest(self) -> bool: ...
    def callee(
        self, name: str, plain: list[Plain | None], makers: list[SimpleNamespace], ndarray: type
    ) -> Callee: ...
    def instance(self) -> Module: ...
    def fork(self) -> Module: ...
    def reset(self) -> None: ...
    def globals(self) -> list[Described]: ...
    def state(self, makers: dict[str, SimpleNamespace]) -> list[tuple[str, NDArray[Any]]]: ...
    def set_state(self, given: list[tuple[str, Argument]]) -> None: ...

@final
class Device:
    def __new__(
        cls,
        name: str,
        check: bool,
        is_harsh: bool,
        cache_folder: os.PathLike[str] | None,
        no_cache: bool,
    ) -> Device: ...
    @staticmethod
    def auto_name() -> str: ...
    def name(self) -> str: ...
    def statistics(self) -> list[tuple[str, int]]: ...
    def load(self, path: os.PathLike[str], spirv: list[bytes] | None) -> Module: ...
    def upload(self, array: NDArray[Any], element: str) -> Value: ...
    def zeros(self, element: str, shape: Sequence[int]) -> Value: ...

def dlpack_type(capsule: Any, new: int | None = None) -> int: ...

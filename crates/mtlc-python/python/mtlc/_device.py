"""Devices, and the arrays that stay on them."""

import math
import operator
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import DTypeLike

from . import _dlpack, _host, _native
from ._elements import Array, DType, element_of, is_raw
from ._errors import Error, bad_argument


class Device:
    """Something that runs kernels. Equal arguments give the same device.

    Args:
        name: "metal", "cpu" or "vulkan". "auto" is the one in `MTLC_DEVICE`; without that, Metal
            on a Mac and the CPU elsewhere.
        check: Raise `CheckError` at races and accesses out of bounds. It needs the CPU device.
        cpu_mode: "harsh" has the CPU device use all the freedom that Metal has.
        cache_dir: The folder of the cache, in place of the user's.
        no_cache: Neither read nor write a cache.

    Attributes:
        kind: "metal", "cpu" or "vulkan".
        name: What the device calls itself, such as "Apple M1".
        check: Whether it checks the kernels that it runs.
    """

    _opened: ClassVar[dict[Any, Any]] = {}
    _native: _native.Device
    kind: str
    name: str
    check: bool

    def __new__(
        cls,
        name: str = "auto",
        *,
        check: bool = False,
        cpu_mode: Literal["exact", "harsh"] = "exact",
        cache_dir: str | os.PathLike[str] | None = None,
        no_cache: bool = False,
    ) -> Self:
        if cpu_mode not in ("exact", "harsh"):
            raise Error(f'`cpu_mode` is "exact" or "harsh", not {cpu_mode!r}')
        needs_cpu = check or cpu_mode == "harsh"
        if name == "auto":
            name = "cpu" if needs_cpu else _native.Device.auto_name()
        if needs_cpu and name != "cpu":
            raise Error(f"`check` and `cpu_mode` are for the CPU device, not for {name!r}")
        folder = None if cache_dir is None else Path(cache_dir).absolute()
        settings = (name, bool(check), cpu_mode == "harsh", folder, bool(no_cache))
        if settings not in cls._opened:
            new = super().__new__(cls)
            new._native = _native.Device(*settings)
            new.kind, new.name, new.check = name, new._native.name(), bool(check)
            cls._opened.setdefault(settings, new)
        device: Self = cls._opened[settings]
        return device

    def array(self, value: Any, dtype: DTypeLike | None = None) -> "DeviceArray":
        """A copy of `value` on this device. With `dtype` it is converted, if no value changes."""
        array = _host.as_array(value)
        if dtype is None and array.dtype == np.float64 and _host.is_literal(value):
            raise bad_argument("Python's floats have no width; name one, as in `dtype=np.float32`")
        if dtype is None or is_raw(np.dtype(dtype)) and np.dtype(dtype) == array.dtype:
            array, element = _host.as_it_is(array)
        else:
            element = element_of(np.dtype(dtype))
            array = _host.as_elements(value, array, element)
        uploaded = self._native.upload(_host.stored(array), element)
        return DeviceArray(self, uploaded, array.shape, array.dtype, element)

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike = np.float32) -> "DeviceArray":
        """An array of zeros on this device."""
        sizes = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
        if not all(0 <= size < 1 << 32 for size in sizes):
            raise bad_argument(f"no array has the shape {sizes}")
        held = np.dtype(dtype).newbyteorder("=")
        element = _host.as_it_is(np.empty(0, held))[1]
        value = self._native.zeros(element, stored_shape(sizes, held))
        return DeviceArray(self, value, sizes, held, element)

    def statistics(self) -> dict[str, int]:
        """The dispatches, waits and bytes moved since the device was opened."""
        return dict(self._native.statistics())

    def __repr__(self) -> str:
        return f"<mtlc.Device {self.kind}: {self.name}{', checking' * self.check}>"


def choose(device: Device | str, check: bool, flags: Mapping[str, Any]) -> Device:
    """The device that the arguments of `compile` or `load` ask for."""
    if isinstance(device, str):
        cache = {name: flags[name] for name in ("cache_dir", "no_cache") if name in flags}
        return Device(device, check=check, **cache)
    if check and not device.check:
        raise Error("this device does not check; pass mtlc.Device(check=True)")
    return device


def stored_shape(shape: tuple[int, ...], dtype: DType) -> tuple[int, ...]:
    """The runtime takes records as their bytes."""
    return (math.prod(shape) * dtype.itemsize,) if is_raw(dtype) else shape


class DeviceArray(_native.OnDevice):
    """A dense array in a device's memory, which calls use in place.

    `Device.array`, `Device.zeros` and calls with `on_device` make one. An index or a slice of the
    first axis is a view, and can be assigned to. `numpy()`, `np.asarray` and DLPack give copies.
    """

    __slots__ = ("__weakref__",)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take."""
        return self.size * self.dtype.itemsize

    def numpy(self) -> Array:
        """A copy on the host."""
        return _host.class_of(self.dtype)(self.shape, self.dtype, self._value.read())

    def given_up(self) -> "DeviceArray":
        """The same array, as an argument whose memory the call may take and update in place.

        Once that call has started, any use of the array is an error.
        """
        value = self._value.given_up()
        return DeviceArray(self.device, value, self.shape, self.dtype, self._element)

    def __getitem__(self, rows: Any) -> "DeviceArray":
        if rows is Ellipsis:
            return self
        if not self.shape or not (isinstance(rows, slice) or hasattr(rows, "__index__")):
            raise bad_argument("a device array takes an index or a slice of its first axis only")
        if not isinstance(rows, slice) and not -len(self) <= operator.index(rows) < len(self):
            raise IndexError(f"index {rows} is out of range for an axis of {len(self)}")
        chosen, inner = range(len(self))[rows], self.shape[1:]
        if isinstance(chosen, range) and len(chosen) > 1 and chosen.step != 1:
            raise bad_argument("a device array is dense, so a slice of it cannot have a step")
        first = chosen if isinstance(chosen, int) else chosen.start if chosen else 0
        shape = inner if isinstance(chosen, int) else (len(chosen), *inner)
        offset = first * math.prod(inner) * self.dtype.itemsize
        value = self._value.part(offset, self._element, stored_shape(shape, self.dtype))
        return DeviceArray(self.device, value, shape, self.dtype, self._element)

    def __setitem__(self, rows: Any, value: Any) -> None:
        part, array = self[rows], _host.as_array(value)
        if not is_raw(self.dtype):
            array = _host.as_elements(value, array, self._element)
        elif array.dtype != self.dtype:
            raise bad_argument(f"expected {self.dtype}, got {array.dtype}")
        try:
            array = np.broadcast_to(array, part.shape)
        except ValueError:
            raise bad_argument(f"expected the shape {part.shape}, got {array.shape}") from None
        part._value.write(_host.stored(np.asarray(array, order="C")))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    # By default these would compare the objects, and `token == end` would never be true.
    def __eq__(self, other: object) -> Any:
        return self.numpy() == other

    def __ne__(self, other: object) -> Any:
        return self.numpy() != other

    def __contains__(self, value: object) -> bool:
        return value in self.numpy()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a device array reaches the host only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CPU

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        if copy is False:
            raise BufferError("a device array reaches the host only as a copy")
        return _dlpack.to_capsule(np.asarray(self.numpy()), **options)

    def __repr__(self) -> str:
        return f"<mtlc.DeviceArray of {self.dtype}, shape {self.shape}, on {self.device.name}>"

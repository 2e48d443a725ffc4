"""From a caller's arguments to the runtime's."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _host, _native
from ._device import Device, DeviceArray
from ._elements import Array, dtype_of, is_narrow, is_raw, range_of
from ._errors import ArgumentError, bad_argument

# An array of the caller that is written, and the copy that the call gets.
Staged = tuple[Array, Array]


class Parameter:
    """One parameter or result of a function or kernel, or one part of a module's state.

    Attributes:
        name: What the source calls it, or None.
        dtype: The type of its arrays, or None if it takes any bytes.
        shape: Its sizes, with None for a dynamic one; or None if it takes any shape.
        is_written: Whether a call may change the argument.
    """

    def __init__(self, described: "_native.Described", *, is_of_kernel: bool = False) -> None:
        self.name, self.is_written = described["name"], described["is_written"]
        self.shape = None if described["shape"] is None else tuple(described["shape"])
        self._element, self._type_name = described["element"] or "", described["type_name"]
        self.dtype = dtype_of(self._element) if self._element else None
        # Arrays of this type need no look at their values.
        self._plain = None if self.dtype is None or is_narrow(self._element) else self.dtype
        self._is_of_kernel = is_of_kernel
        # Where a hand-written kernel's integers have no sign, its own ops decide what they are.
        has_no_sign = is_of_kernel and self._element in ("i8", "i16", "i32", "i64")
        self._unsigned = f"u{self._element}" if has_no_sign else ""

    def __repr__(self) -> str:
        name = f"{self.name}: " if self.name else ""
        return f"<mtlc.Parameter {name}{self._type_name}>"

    def _check_on_device(self, value: DeviceArray) -> _native.Value:
        is_bytes = self._is_of_kernel and (self.dtype is None or is_raw(value.dtype))
        is_same = self._plain is not None and value.dtype == self._plain
        is_named = value._element in (self._element, self._unsigned) and not is_raw(value.dtype)
        if is_bytes or is_same or is_named:
            return value._value
        expected = self._element if self._plain is None else self._plain
        raise bad_argument(f"expected {expected}, got {value.dtype}, which a device array keeps")

    def _convert(self, value: Any, array: Array) -> tuple[Array, str]:
        """`array`, which is made of `value`, as a dense one that the runtime takes."""
        if self.is_written and not array.flags.writeable:
            raise bad_argument(
                "it is written, so it must be a writable array, "
                f"and this {type(value).__name__} is read-only or would be copied"
            )
        if self.is_written and _host.may_overlap_itself(array):
            raise bad_argument("it is written, and its strides may give elements one place")
        if self.dtype is None and _host.is_literal(value):
            raise bad_argument("it has no one type, so pass NumPy's numbers, arrays or records")
        if self.dtype is None or self._is_of_kernel and is_raw(array.dtype):
            return _host.as_it_is(array)
        element = self._element
        if self._unsigned and array.dtype.kind in "iu" and array.size:
            is_high = _host.is_literal(value) and int(array.max()) not in (range_of(element) or ())
            if is_high or array.dtype.name == dtype_of(self._unsigned).name:
                element = self._unsigned
        if self.is_written and array.dtype.name != dtype_of(element).name:
            if not (element == "index" and array.dtype.name == "int64"):
                raise bad_argument(f"it is written, so it must be {self.dtype}, not {array.dtype}")
        return _host.as_elements(value, array, element), element

    def _maker(self, device: Device) -> SimpleNamespace:
        """What the extension makes this result's arrays with."""
        return SimpleNamespace(
            host_class=_host.class_of(dtype_of(self._element)),
            device_class=DeviceArray,
            device=device,
            dtype=self.dtype,
            element=self._element,
        )


def in_order(
    signature: str, parameters: Sequence[Parameter], given: Sequence[Any], named: Mapping[str, Any]
) -> tuple[Any, ...]:
    """A value for each parameter."""

    def refuse(problem: str) -> ArgumentError:
        return bad_argument(f"{problem}; the signature is {signature}")

    if len(given) > len(parameters):
        raise refuse(f"too many arguments were given, {len(given)} for {len(parameters)}")
    names = [parameter.name or "" for parameter in parameters]
    rest = names[len(given) :]
    if len(named) == len(rest) and named.keys() == set(rest):
        return (*given, *[named[name] for name in rest])
    for name in named:
        if name not in rest:
            twice = name in names
            raise refuse(
                f"`{name}` is given twice" if twice else f"no parameter is called `{name}`"
            )
    missing = [
        f"`{name}`" if name else f"argument {index}"
        for index, name in enumerate(rest, len(given))
        if name not in named or rest.count(name) > 1
    ]
    raise refuse(f"no value was given for {', '.join(missing)}")


def prepare(
    owner: str, parameters: Sequence[Parameter], values: Sequence[Any]
) -> tuple[list["_native.Argument"], list[Staged]]:
    """The runtime's arguments, and the copies that must be copied back after the call."""
    taken: list[_native.Argument] = []
    arrays: dict[int, Array] = {}
    copies: dict[int, Array] = {}
    for index, (parameter, value) in enumerate(zip(parameters, values, strict=True)):
        try:
            if isinstance(value, DeviceArray):
                taken.append(parameter._check_on_device(value))
                continue
            arrays[index] = _host.as_array(value)
            dense, element = parameter._convert(value, arrays[index])
            taken.append((_host.stored(dense), element))
            if dense is not arrays[index]:
                copies[index] = dense
        except ArgumentError as error:
            name = f"`{parameter.name}`" if parameter.name else index
            raise bad_argument(f"input {name} of `{owner}`: {error}") from error.__cause__
    written = [index for index in arrays if parameters[index].is_written]
    # The runtime sees the overlaps of all that it gets in place.
    for index, other in ((a, b) for a in written for b in arrays if a != b):
        if (index in copies or other in copies) and np.shares_memory(arrays[index], arrays[other]):
            raise bad_argument(
                f"input {other} of `{owner}`: it overlaps input {index}, which is written, "
                "and one of the two is converted for the device; pass a copy"
            )
    return taken, [(arrays[index], copies[index]) for index in written if index in copies]

"""Whatever a caller passes, as an array of the host."""

from typing import Any

import numpy as np

from . import _dlpack
from ._elements import Array, DType, convert, dtype_of, element_of, is_raw, is_small_type, range_of
from ._errors import bad_argument


def is_literal(value: Any) -> bool:
    """Whether it is made of Python's own numbers, which have no width of their own."""
    if isinstance(value, list | tuple | range):
        return all(map(is_literal, value))
    return isinstance(value, int | float) and not isinstance(value, np.generic)


def as_array(value: Any) -> Array:
    """A view of the memory of `value`, or else a read-only copy, since writes to that are lost."""
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray and np.ma.is_masked(value):
            raise bad_argument("its mask would be lost; pass `x.filled(...)`")
        return np.asarray(value)
    if isinstance(value, bytes | bytearray):
        return np.frombuffer(value, "V1")
    if hasattr(value, "__dlpack__"):
        return _dlpack.to_numpy(value)
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise bad_argument(f"it is no array: {error}") from error
    if array.dtype.kind in "OUS":
        problem = "has a number too large" if is_literal(value) else "is no number and no array"
        raise bad_argument(f"this {type(value).__name__} {problem}")
    # What `__array__` gives may be a view of a copy, so only the buffer protocol is trusted.
    if not isinstance(array.base, memoryview):
        array = array.view()
        array.flags.writeable = False
    return array


def as_elements(value: Any, array: Array, element: str) -> Array:
    """`array`, which `as_array` made of `value`, as a dense array of `element`."""
    is_plain = is_literal(value)
    if array.dtype != np.float64 or not (is_plain or isinstance(value, list | tuple)):
        return convert(array, element)
    # NumPy has made floats of all, and may have rounded the integers among them.
    given = np.array(value, dtype=object)
    if not is_plain:
        given.flat[:] = [
            it.item() if isinstance(it, np.generic | np.ndarray) else it for it in given.flat
        ]
    if (integers := range_of(element)) is None:
        converted = convert(array, element, rounds=is_plain)
        pairs = zip(given.flat, converted.astype(np.float64).ravel().tolist(), strict=True)
        misfits = [old for old, new in pairs if isinstance(old, int) and old != new]
    else:
        misfits = [it for it in given.flat if it % 1 != 0 or int(it) not in integers]
        converted = array if misfits else given.astype(dtype_of(element))
    if misfits:
        raise bad_argument(f"{misfits[0]} would change as {element}")
    return converted


def may_overlap_itself(array: Array) -> bool:
    """Whether two of its elements may be in one place, as after `as_strided`."""
    extent = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and stride < extent:
            return array.size > 0
        extent += stride * (size - 1)
    return False


def as_it_is(array: Array) -> tuple[Array, str]:
    """A dense array of the same values, and their element type. That of records is bytes."""
    if is_raw(array.dtype):
        if array.dtype.hasobject:
            raise bad_argument("its records hold Python objects")
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        return np.asarray(array, order="C"), "i8"
    element = element_of(array.dtype)
    return convert(array, element), element


def stored(dense: Array) -> Array:
    """The same memory as the extension takes it."""
    return dense.reshape(-1).view(np.uint8) if is_raw(dense.dtype) else dense


def class_of(dtype: DType) -> type[Array]:
    """The class of the arrays that are given to the caller."""
    return _dlpack.SmallFloatArray if is_small_type(dtype) else np.ndarray

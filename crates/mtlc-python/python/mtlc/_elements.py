"""mtlc's element types as NumPy's, and conversions that keep every value.

An element type is named as in MLIR: `f32`, `i1`, `index`, `i8` (no sign), `si8`, `ui4`, `f8E5M2`.
"""

import functools
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import bad_argument

Array = NDArray[Any]
DType = np.dtype[Any]

NAMED = {"i1": "bool", "index": "int32", "f16": "float16", "f32": "float32", "f64": "float64"}
INTEGER = re.compile(r"(?P<sign>[su]?)i(?P<bits>\d+)")
# The floats that NumPy has only through ml_dtypes, by their names there.
SMALL_FLOATS = {"bf16": "bfloat16"} | {
    element: f"float{element[1]}_{element[2:].lower()}"
    for element in "f8E5M2 f8E4M3 f8E3M4 f8E4M3FN f8E5M2FNUZ f8E4M3FNUZ f8E4M3B11FNUZ".split()
    + "f8E8M0FNU f6E2M3FN f6E3M2FN f4E2M1FN".split()
}


def small_type(name: str) -> DType:
    """A type of ml_dtypes, which is imported only by programs that have one."""
    import ml_dtypes

    dtype: DType = np.dtype(getattr(ml_dtypes, name))
    return dtype


def is_small_type(dtype: DType) -> bool:
    return dtype.type.__module__.startswith("ml_dtypes")


def is_raw(dtype: DType) -> bool:
    """Whether the elements are records or plain bytes, and not numbers."""
    return dtype.kind == "V" and not is_small_type(dtype)


@functools.cache
def dtype_of(element: str) -> DType:
    """The type of the arrays that hold `element`. A narrow integer takes the next width."""
    if element in SMALL_FLOATS:
        return small_type(SMALL_FLOATS[element])
    if element not in NAMED and (integer := INTEGER.fullmatch(element)):
        width = next(width for width in (8, 16, 32, 64) if width >= int(integer["bits"]))
        return np.dtype(f"{'u' if integer['sign'] == 'u' else ''}int{width}")
    return np.dtype(NAMED[element])


@functools.cache
def element_of(dtype: DType) -> str:
    """The element type that a GPU would read an array of `dtype` as."""
    if dtype.kind in "iu":
        return f"{'u' if dtype.kind == 'u' else ''}i{8 * dtype.itemsize}"
    for element, name in (NAMED | SMALL_FLOATS).items():
        if dtype.name == name and element != "f64":
            return element
    advice = "; use `dtype=np.float32`, or `astype(np.float32)`" if dtype.name == "float64" else ""
    raise bad_argument(f"Metal has no {dtype}{advice}")


@functools.cache
def range_of(element: str) -> range | None:
    """The values of an integer type. One without a sign counts as signed."""
    integer = INTEGER.fullmatch({"i1": "ui1", "index": "i32"}.get(element, element))
    if not integer:
        return None
    count = 1 << int(integer["bits"])
    return range(count) if integer["sign"] == "u" else range(-count // 2, count // 2)


def is_narrow(element: str) -> bool:
    """Whether its arrays can hold numbers that it cannot."""
    values, dtype = range_of(element), dtype_of(element)
    return values is not None and dtype.kind != "b" and values.stop <= np.iinfo(dtype).max


def convert(array: Array, element: str, *, rounds: bool = False) -> Array:
    """`array` as a dense one of `element`, unless a value would change.

    With `rounds`, floats go to the nearest of a narrower type, if that is neither infinite nor 0.
    """
    dtype, given = dtype_of(element), array.dtype
    if given == dtype and not is_narrow(element):
        return np.asarray(array, order="C")
    if is_small_type(given):
        array = array.astype(np.int16 if "int" in given.name else np.float32)
    if array.dtype.kind not in "biuf":
        raise bad_argument(f"expected {dtype}, got {given}")
    with np.errstate(all="ignore"):
        converted = array.astype(dtype, order="C")
        kept = is_kept(array, converted, range_of(element), rounds)
    if np.all(kept):
        return converted
    misfit = array[~np.asarray(kept)][0]
    wanted = element if is_narrow(element) else dtype
    advice = f"; if that is meant, pass `x.astype('{dtype}')`" if array.ndim else ""
    raise bad_argument(f"the {given} {misfit} would change as {wanted}{advice}")


def is_kept(array: Array, converted: Array, integers: range | None, rounds: bool) -> Any:
    """For each element, whether the two arrays have the same number."""
    if array.dtype.kind == "b":
        array = array.astype(np.uint8)
    if integers is not None:
        if array.dtype.kind != "f":
            return (array >= integers.start) & (array < integers.stop)
        # Both bounds are powers of two or 0, and so are exact as wide floats.
        wide = array.astype(np.promote_types(array.dtype, np.float64))
        is_inside = (wide >= float(integers.start)) & (wide < float(integers.stop))
        return is_inside & (wide == np.trunc(wide))
    after = converted.astype(np.float64)
    if array.dtype.kind != "f":
        # NumPy would compare them as floats, and a cast out of range may saturate.
        limits = np.iinfo(array.dtype)
        is_inside = (after >= float(limits.min)) & (after < float(limits.max + 1))
        return is_inside & (after.astype(array.dtype) == array)
    is_same = (after == array) | (np.isnan(after) & np.isnan(array))
    return is_same | (np.isfinite(after) & np.isfinite(array) & (after != 0)) if rounds else is_same

"""DLPack in both directions, through NumPy.

NumPy refuses bfloat16 and 8-bit floats. Such a tensor passes it as unsigned integers: the code of
its type is changed in the capsule, before NumPy takes that or after NumPy has made it.
"""

from typing import Any

import numpy as np

from . import _native
from ._elements import Array, small_type
from ._errors import bad_argument

CPU = (1, 0)
UNSIGNED = 1
# DLPack's codes of types, and their names in ml_dtypes.
SMALL_TYPES = {
    4: "bfloat16",
    7: "float8_e3m4",
    8: "float8_e4m3",
    9: "float8_e4m3b11fnuz",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
    14: "float8_e8m0fnu",
}
CODES = {name: code for code, name in SMALL_TYPES.items()}


class Disguised:
    """A producer whose small floats come as unsigned integers."""

    def __init__(self, producer: Any) -> None:
        self.producer = producer
        self.small_type: str | None = None

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.producer.__dlpack__(**options)
        self.small_type = SMALL_TYPES.get(_native.dlpack_type(capsule))
        if self.small_type:
            _native.dlpack_type(capsule, UNSIGNED)
        return capsule


def to_numpy(producer: Any) -> Array:
    """A view of the producer's memory; or a read-only copy, if that is not the host's."""
    if hasattr(producer, "resolve_neg"):
        # PyTorch refuses to export a tensor with a gradient, and would drop a pending negation.
        is_copy = producer.is_neg() or not producer.is_cpu
        producer = producer.detach().resolve_neg().cpu()
    else:
        is_copy = producer.__dlpack_device__()[0] != CPU[0]
    disguised = Disguised(producer)
    try:
        array: Array = np.from_dlpack(disguised, device="cpu" if is_copy else None)
    except (BufferError, RuntimeError, TypeError) as error:
        raise bad_argument(f"cannot take it through DLPack: {error}") from error
    if is_copy:
        array.flags.writeable = False
    return array.view(small_type(disguised.small_type)) if disguised.small_type else array


def to_capsule(array: Array, **options: Any) -> Any:
    if array.dtype.name not in CODES:
        return array.__dlpack__(**options)
    capsule = array.view(f"u{array.itemsize}").__dlpack__(**options)
    _native.dlpack_type(capsule, CODES[array.dtype.name])
    return capsule


class SmallFloatArray(np.ndarray[Any, np.dtype[Any]]):
    """A result of bfloat16 or 8-bit floats, which a plain array would not pass through DLPack."""

    def __dlpack__(self, /, **options: Any) -> Any:
        return to_capsule(self.view(np.ndarray), **options)

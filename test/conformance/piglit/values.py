"""The values of a kernel's arguments, as piglit's tests write them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

ELEMENTS = {
    **{"char": "i1", "short": "i2", "int": "i4", "long": "i8", "half": "f2", "float": "f4"},
    **{"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8"},
}
SYNTAX = re.compile(
    r"(?P<buffer>buffer\s+)?(?P<element>[a-z]+)(?P<lanes>\d*)(\[(?P<length>\d+)\])?\s+"
    r"(?P<repeat>repeat\s)?(?P<numbers>.*?)(\stolerance\s+(?P<tolerance>\S+)(?P<ulp>\s+ulp)?)?"
)


@dataclass(frozen=True)
class Values:
    is_buffer: bool
    # The buffer is `__local`: it has a size and no contents.
    is_local: bool
    # A row for each vector. That of three lanes has a fourth, which is not compared.
    rows: Array
    lanes: int
    tolerance: float
    in_ulp: bool

    @staticmethod
    def parse(text: str) -> "Values":
        found = SYNTAX.fullmatch(text.strip())
        if found is None:
            raise ValueError(f"cannot read the argument `{text[:80]}`")
        ty, lanes = np.dtype(ELEMENTS[found["element"]]), int(found["lanes"] or 1)
        rows = np.zeros((int(found["length"] or 1), 4 if lanes == 3 else lanes), ty)
        is_local = found["numbers"].strip() == "NULL"
        if not is_local:
            numbers, shape = _numbers(found["numbers"].split(), ty), (len(rows), lanes)
            rows[:, :lanes] = (
                np.resize(numbers, shape) if found["repeat"] else numbers.reshape(shape)
            )
        tolerance = float(found["tolerance"] or 0)
        return Values(bool(found["buffer"]), is_local, rows, lanes, tolerance, bool(found["ulp"]))

    @property
    def bytes(self) -> Array:
        return self.rows.reshape(-1).view(np.int8)

    def difference(self, actual: Array) -> str | None:
        """Where the bytes `actual` stray from these values, if they do."""
        got = actual.view(self.rows.dtype).reshape(self.rows.shape)[:, : self.lanes].ravel()
        wanted = self.rows[:, : self.lanes].ravel()
        if wanted.dtype.kind == "f":
            with np.errstate(all="ignore"):
                unit = np.spacing(np.abs(wanted)).astype(np.float64) if self.in_ulp else 1
                agrees = np.abs(got.astype(np.float64) - wanted) <= self.tolerance * unit
            agrees |= (got == wanted) | (np.isnan(got) & np.isnan(wanted))
        else:
            agrees = np.abs(got.astype(object) - wanted.astype(object)) <= self.tolerance
        if agrees.all():
            return None
        # Each kind of difference shows, so that a known one hides no other.
        pairs = dict.fromkeys(f"{got[at]}, not {wanted[at]}" for at in np.flatnonzero(~agrees))
        return f"from element {agrees.argmin()} on has [{'; '.join(list(pairs)[:4])}]"


def _numbers(words: list[str], ty: np.dtype[Any]) -> Array:
    if ty.kind == "f":
        floats = [float.fromhex(word) if "x" in word.lower() else float(word) for word in words]
        with np.errstate(over="ignore"):
            return np.array(floats).astype(ty)
    integers = [int(word, 16 if "x" in word.lower() else 10) % 2**64 for word in words]
    return np.array(integers, np.uint64).astype(ty)

"""Arrays of f32 results, each element with a bound on its error that holds for any order of sums."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The largest relative error of one rounding. A ULP is at most twice that.
ROUNDING = 2.0**-24
# A device may flush what is smaller to zero.
LEAST_NORMAL = 2.0**-126


@dataclass(frozen=True)
class Bounded:
    """What a device computes is within `error` of `value`. Both are float64."""

    value: Array
    error: Array

    @staticmethod
    def exactly(array: Array) -> "Bounded":
        return Bounded(array.astype(np.float64), np.zeros(array.shape))

    @property
    def largest(self) -> Array:
        return np.asarray(np.abs(self.value) + self.error)

    @property
    def least(self) -> Array:
        """Negative where the sign is in doubt."""
        return np.asarray(np.abs(self.value) - self.error)

    def moved(self, move: Callable[[Array], Array]) -> "Bounded":
        return Bounded(move(self.value), move(self.error))

    def rounded(self, ulps: float | Array = 0.5) -> "Bounded":
        return Bounded(self.value, self.error + 2 * ulps * ROUNDING * self.largest + LEAST_NORMAL)

    def as_half(self) -> "Bounded":
        """Rounded to f16, whose denormals may be flushed too."""
        return Bounded(self.value, self.error + 2.0**-11 * self.largest + 2.0**-14)

    def rising(self, function: Callable[[Array], Array]) -> "Bounded":
        """The exact values of a function that never falls."""
        low, value, high = (function(self.value + sign * self.error) for sign in [-1, 0, 1])
        return Bounded(value, np.maximum(high - value, value - low))

    def __neg__(self) -> "Bounded":
        return Bounded(-self.value, self.error)

    def __add__(self, other: "Bounded") -> "Bounded":
        return Bounded(self.value + other.value, self.error + other.error).rounded()

    def __sub__(self, other: "Bounded") -> "Bounded":
        return self + -other

    def __mul__(self, other: "Bounded") -> "Bounded":
        error = self.error * other.largest + np.abs(self.value) * other.error
        return Bounded(self.value * other.value, error).rounded()

    def __truediv__(self, other: "Bounded") -> "Bounded":
        """`other` must be clear of zero. Vulkan allows 2.5 ULP."""
        value = self.value / other.value
        return Bounded(value, (self.error + np.abs(value) * other.error) / other.least).rounded(2.5)

    def maximum(self, other: "Bounded") -> "Bounded":
        low, high = (
            np.maximum(self.value + sign * self.error, other.value + sign * other.error)
            for sign in [-1, 1]
        )
        value = np.maximum(self.value, other.value)
        return Bounded(value, np.maximum(high - value, value - low))

    def exp(self) -> "Bounded":
        """Metal allows 4 ULP, and Vulkan 3 + 2|x|."""
        return self.rising(np.exp).rounded(4 + 2 * self.largest)

    def tanh(self) -> "Bounded":
        """mtlc's bound is 4 ULP, and Vulkan's `exp` and division add to that."""
        return self.rising(np.tanh).rounded(8)

    def sqrt(self) -> "Bounded":
        """Of a number that is not negative. Vulkan allows a division by a root of 2 ULP."""
        return self.rising(lambda x: np.sqrt(np.maximum(x, 0))).rounded(4.5)

    def max(self, axes: tuple[int, ...]) -> "Bounded":
        low, value, high = ((self.value + sign * self.error).max(axes) for sign in [-1, 0, 1])
        return Bounded(np.asarray(value), np.asarray(np.maximum(high - value, value - low)))

    def sum(self, axes: tuple[int, ...]) -> "Bounded":
        count = int(np.prod([self.value.shape[axis] for axis in axes]))
        error = self.error.sum(axes) + _of_sum(count, self.largest.sum(axes))
        return Bounded(np.asarray(self.value.sum(axes)), np.asarray(error))

    def __matmul__(self, other: "Bounded") -> "Bounded":
        inherited = self.error @ other.largest + np.abs(self.value) @ other.error
        own = _of_sum(self.value.shape[-1] + 1, self.largest @ other.largest)
        return Bounded(self.value @ other.value, inherited + own)


def _of_sum(roundings: int, magnitudes: Array) -> Array:
    """In whatever order a sum is taken, no term passes through more than `roundings`."""
    growth = (1 + ROUNDING) ** roundings - 1
    return np.asarray(growth * magnitudes + 2 * roundings * LEAST_NORMAL)

"""Prints the coefficients that mtlc-expand-math and mtlc-expand-builtins use, lowest degree first.

Each polynomial minimises the largest weighted error on its interval. Coefficients are rounded to
f32 one at a time, and the rest are fitted again to make up for it.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

erf = np.vectorize(math.erf)
erfc = np.vectorize(math.erfc)
gamma = np.vectorize(math.gamma)


def minimax(matrix: Array, target: Array) -> Array:
    """Lawson's iteration: least squares, with more weight wherever the error is large."""
    emphasis = np.ones(len(target))
    for _ in range(400):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(matrix * root[:, None], target * root, rcond=None)[0]
        emphasis *= np.abs(matrix @ solution - target) + 1e-30
        emphasis /= emphasis.sum()
    return np.asarray(solution)


def fit(name: str, count: int, variable: Array, target: Array, weight: Array) -> None:
    """Fits `count` coefficients, so that `weight * (P(variable) - target)` is small."""
    matrix = np.vander(variable, count, increasing=True) * weight[:, None]
    rest = target * weight
    coefficients = []
    for degree in range(count):
        coefficients.append(np.float32(minimax(matrix[:, degree:], rest)[0]))
        rest = rest - matrix[:, degree] * float(coefficients[-1])
    listed = ", ".join(str(coefficient) for coefficient in coefficients)
    print(f"{name}: [{listed}], error {np.abs(rest).max():.1e}")


def points(low: float, high: float) -> Array:
    """Chebyshev nodes, which leave out both ends."""
    angles = np.pi * (np.arange(1000) + 0.5) / 1000
    return np.asarray(low + (high - low) * (1 - np.cos(angles)) / 2)


def main() -> None:
    x = points(1e-3, 0.92)
    fit("ERF_SMALL", 6, x * x, erf(x) / x - 1, x / erf(x))
    x = points(1e-3, 1)
    fit("SINH_SMALL", 3, x * x, (np.sinh(x) - x) / x**3, x**3 / np.sinh(x))
    x = points(0.92, 4)
    fit("ERF_LARGE", 6, x, np.log2(erfc(x)), erfc(x) * math.log(2))
    x = points(0, 4)
    fit("ERF_FAST", 5, x, np.log2(erfc(x)) / x, x * erfc(x) * math.log(2))
    x = points(0, 10.1)
    u, scaled = x / (x + 2), erfc(x) * np.exp(x * x) * (1 + 2 * x)
    fit("ERFC_SCALED", 9, u, (scaled - 1) / u, u / scaled)
    x = points(1e-3, 0.625)
    fit("TANH_SMALL", 5, x * x, (np.tanh(x) - x) / x**3, x**3 / np.tanh(x))
    x = points(-0.35, 0.35)
    fit("EXPM1_REDUCED", 5, x, (np.expm1(x) - x) / x**2, x**2 / np.abs(np.expm1(x)))
    x = points(1e-3, 1 / 3)
    fit("LOG_SERIES", 4, x * x, 2 * (np.arctanh(x) - x) / x**3, x**3 / (2 * np.arctanh(x)))
    x = points(1e-3, 1)
    fit("ATAN_PI", 9, x * x, np.arctan(x) / np.pi / x, np.pi * x / np.arctan(x))
    x = points(1e-3, 0.25)
    sine, cosine = np.sin(np.pi * x), np.cos(np.pi * x)
    fit("SIN_PI", 4, x * x, (sine - float(np.float32(np.pi)) * x) / x, x / sine)
    fit("COS_PI", 4, x * x, (cosine - 1) / x**2, x**2 / cosine)
    x = points(1e-3, 0.79)
    fit("TAN_REDUCED", 7, x * x, (np.tan(x) - x) / x**3, x**3 / np.tan(x))
    x = points(-0.5, 0.5)
    fit("RECIPROCAL_GAMMA", 8, x, (1 / gamma(1 + x) - 1) / x, np.ones_like(x))
    x = 1 / points(1 / 64, 1 / 2.5)
    stirling = (x - 0.5) * np.log(x) - x + math.log(2 * math.pi) / 2
    fit("STIRLING", 4, 1 / x**2, (np.log(gamma(x)) - stirling) * x, 1 / x)


if __name__ == "__main__":
    main()

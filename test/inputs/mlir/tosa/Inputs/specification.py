"""TOSA 1.0's operators in NumPy. Integers are computed without bounds, and floats in float64."""

import math

import numpy as np


def is_float(x):
    return x.dtype.kind == "f"


def wide(x):
    return x.astype(np.float64 if is_float(x) else object)


def narrow(x, dtype):
    """Floats are rounded, and integers keep their low bits."""
    x, dtype = np.asarray(x), np.dtype(dtype)
    if dtype.kind in "fb":
        return x.astype(dtype)
    return np.asarray(x.astype(object) % 2**64).astype(np.uint64).astype(dtype)


def saturate(x, dtype):
    return narrow(np.clip(x, np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)


def exactly(function):
    return lambda *xs: narrow(function(*map(wide, xs)), xs[0].dtype)


def extreme(keeps_first):
    def choose(a, b, ignore=False):
        chosen = np.where(keeps_first(a, b), a, b)
        if not is_float(chosen):
            return chosen
        without_nan = np.where(np.isnan(a), b, np.where(np.isnan(b), a, chosen))
        return without_nan if ignore else np.where(np.isnan(a) | np.isnan(b), np.nan, chosen)

    return choose


maximum, minimum = extreme(np.greater_equal), extreme(np.less)
erf = exactly(np.vectorize(math.erf))
clz = np.vectorize(lambda x: np.int32(32 - (int(x) % 2**32).bit_length()))
intdiv = exactly(lambda a, b: abs(a) // abs(b) * np.where((a < 0) == (b < 0), 1, -1))


def clamp(x, low, high, ignore=False):
    return minimum(maximum(x, x.dtype.type(low), ignore), x.dtype.type(high), ignore)


def logical_right_shift(a, b):
    return narrow(wide(a) % 256**a.itemsize >> wide(b), a.dtype)


def rounded_shift(a, b):
    return a + (2**b >> 1) >> b


def negate(x, before, after):
    return -x if is_float(x) else saturate(wide(before) - wide(x) + wide(after), x.dtype)


def cast(x, dtype):
    if np.dtype(dtype).kind in "fb":
        return x.astype(dtype)
    if not is_float(x):
        return narrow(x.astype(object) * 1, dtype)
    nearest = np.rint(np.nan_to_num(wide(x)).clip(-(2.0**70), 2.0**70))
    return saturate(np.vectorize(int, [object])(nearest), dtype)


def rescale(x, multiplier, shift, before, after, dtype, twice=False):
    value, shift = wide(x) - wide(before.view(x.dtype)), wide(shift)
    away = np.where(value < 0, -(2**30), 2**30) * (twice & (shift > 31))
    scaled = rounded_shift(value * wide(multiplier) + away, shift)
    return saturate(scaled + wide(after.view(dtype)), dtype)


def table(x, entries):
    place = x.astype(np.int64) - np.iinfo(x.dtype).min
    if x.itemsize == 1:
        return entries[place]
    base, following = (entries[(place >> 7) + step].astype(np.int32) for step in [0, 1])
    return (base * 128 + (following - base) * (place & 127)).astype(np.int32)


def reduce(x, axis, combine):
    parts = np.split(x, x.shape[axis], axis)
    for part in parts[1:]:
        parts[0] = combine(parts[0], part)
    return parts[0]


def argmax(x, axis, ignore=False):
    def search(row):
        best = 0
        for index, value in enumerate(row):
            if np.isnan(value) != np.isnan(row[best]):
                best = index if np.isnan(value) != ignore else best
            elif value > row[best]:
                best = index
        return np.int32(best)

    return np.apply_along_axis(search, axis, x)


def scatter(old, indices, updates):
    new = old.copy()
    np.put_along_axis(new, indices[..., None], updates, 1)
    return new


def windows(x, kernel, stride, pad, dilation=None):
    """The sizes of the result, and for each of its places the taps that are inside, with their pixels."""
    dilation = np.array(dilation or [1] * len(kernel))
    inner = np.array(x.shape[1:-1])
    sizes = (inner + pad[::2] + pad[1::2] - (np.array(kernel) - 1) * dilation - 1) // stride + 1
    taps = {}
    for place in np.ndindex(*sizes):
        at = {k: np.multiply(place, stride) - pad[::2] + k * dilation for k in np.ndindex(*kernel)}
        taps[place] = {k: x[:, *i] for k, i in at.items() if ((i >= 0) & (i < inner)).all()}
    return sizes, taps


def slide(x, combine, **window):
    sizes, taps = windows(x, **window)
    results = np.stack([combine(inside) for inside in taps.values()], 1)
    return results.reshape(len(x), *sizes, -1)


def max_pool(x, ignore=False, **window):
    def largest(taps):
        return reduce(np.stack([*taps.values()]), 0, lambda a, b: maximum(a, b, ignore))[0]

    return slide(x, largest, **window)


def avg_pool(x, before, after, **window):
    def mean(taps):
        total, count = sum(taps.values()), len(taps)
        if is_float(x):
            return total / count
        bits = (count - 1).bit_length()
        return rounded_shift(total * (((2**30 + 1) << bits) // count), 30 + bits) + wide(after)

    means = slide(wide(x) - wide(before), mean, **window)
    return narrow(means, x.dtype) if is_float(x) else saturate(means, x.dtype)


def convolve(x, w, bias, x_zero, w_zero, depthwise=False, **window):
    x, w = wide(x) - wide(x_zero.view(x.dtype)), wide(w) - wide(w_zero.view(w.dtype))

    def product(pixel, tap):
        return (
            (pixel[..., None] * w[tap]).reshape(len(x), -1) if depthwise else pixel @ w[:, *tap].T
        )

    def total(taps):
        return sum((product(v, k) for k, v in taps.items()), np.zeros((len(x), channels), x.dtype))

    kernel = w.shape[:2] if depthwise else w.shape[1:-1]
    channels = w.shape[2] * w.shape[3] if depthwise else len(w)
    return narrow(slide(x, total, kernel=kernel, **window) + wide(bias), bias.dtype)


def transpose_conv(x, w, bias, x_zero, w_zero, stride, out_pad):
    x, w = wide(x) - wide(x_zero.view(x.dtype)), wide(w) - wide(w_zero.view(w.dtype))
    sizes = (np.array(x.shape[1:3]) - 1) * stride + out_pad[::2] + out_pad[1::2] + w.shape[1:3]
    result = np.zeros((len(x), *sizes, len(w)), x.dtype)
    for pixel in np.ndindex(x.shape[1:3]):
        for tap in np.ndindex(w.shape[1:3]):
            place = np.multiply(pixel, stride) + out_pad[::2] + tap
            if ((place >= 0) & (place < sizes)).all():
                result[:, *place] += x[:, *pixel] @ w[:, *tap].T
    return narrow(result + wide(bias), bias.dtype)


def resize(x, scale, offset, border, bilinear):
    def neighbours(axis):
        """For each result along the axis, the indices that it reads, with their weights."""
        (n, d), last = scale[2 * axis :][:2], x.shape[axis + 1] - 1
        for place in range((last * n - offset[axis] + border[axis]) // d + 1):
            index, rest = divmod(place * d + offset[axis], n)
            both = [max(index, 0), min(index + 1, last)]
            weights = [1 - rest / n, rest / n] if is_float(x) else [n - rest, rest]
            yield [*zip(both, weights, strict=True)] if bilinear else [(both[2 * rest >= n], 1)]

    def blend(rows, columns):
        terms = [wide(x[:, i, j]) * a * b for i, a in rows for j, b in columns]
        return sum(terms[1:], terms[0])

    pixels = [np.stack([blend(r, c) for c in neighbours(1)], 1) for r in neighbours(0)]
    return narrow(np.stack(pixels, 1), np.int32 if bilinear and not is_float(x) else x.dtype)

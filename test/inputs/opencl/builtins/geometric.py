# The geometric functions, also where the squares of the lanes overflow or vanish.
#
# REQUIRES: numpy
# RUN: %python %s %t

import numpy as np
from builtin_cases import call
from sweep import F32, check

COUNT = 1024
RANDOM = np.random.default_rng(0)


def length(*p):
    return np.sqrt(np.sum(np.square(p), 0))


def distance(*lanes):
    return length(*np.subtract(*np.split(np.array(lanes), 2)))


def normalize(*p):
    p = np.array(p)
    p = np.where(np.isinf(p).any(0), np.where(np.isinf(p), np.sign(p), 0 * p), p)
    return np.where((p == 0).all(0), p, p / length(*p))


def cases(lanes):
    ty = f"float{lanes}" if lanes > 1 else "float"
    plain = F32.round(RANDOM.uniform(-9, 9, (2 * lanes, COUNT)))
    scaled = F32.round(plain * 2.0 ** RANDOM.integers(-100, 123, COUNT))
    whole = np.rint(plain * 10) + 0.5
    for p in [scaled[:lanes], F32.samples(COUNT, lanes)]:
        yield call("length", [ty], "float", p, length, 3)
        for lane in {0, lanes - 1}:
            yield call("normalize", [ty], ty, p, lambda *p, i=lane: normalize(*p)[i], 4, lane=lane)
    yield call("fast_length", [ty], "float", plain[:lanes], length, 3)
    with_zero = np.append(plain[:lanes], np.zeros((lanes, 1)), 1)
    yield call("fast_normalize", [ty], ty, with_zero, lambda *p: normalize(*p)[0], 4)
    if lanes > 3:
        # The harsh judge tries every mix of flushed operands, which is slow for eight.
        scaled, plain, whole = scaled[:, :64], plain[:, :64], whole[:, :64]
    yield call("distance", [ty, ty], "float", scaled, distance, 4)
    yield call("fast_distance", [ty, ty], "float", plain, distance, 4)
    dot = lambda *x: np.sum(np.multiply(x[:lanes], x[lanes:]), 0)  # noqa: E731
    yield call("dot", [ty, ty], "float", whole, dot)
    for lane in range(lanes if lanes > 2 else 0):

        def cross(*x, lane=lane):
            return [*np.cross(x[:3], x[lanes:][:3], axis=0), np.zeros_like(x[0])][lane]

        yield call("cross", [ty, ty], ty, whole, cross, lane=lane)


check([case for lanes in [1, 2, 3, 4] for case in cases(lanes)])

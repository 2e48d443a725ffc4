# The integer functions of every type, and those that choose among lanes, against Python's integers.
#
# REQUIRES: numpy
# RUN: %python %s %t

from builtin_cases import INTEGERS, TYPES, call, integers, limits
from sweep import check, width

COUNT = 256


def functions(ty):
    bits, (low, high) = width(TYPES[ty]), limits(ty)

    def saturate(x):
        return min(max(x, low), high)

    def digits(x):
        return f"{x % 2**bits:0{bits}b}"

    table = {
        "abs": lambda x: abs(x),
        "clz": lambda x: (digits(x) + "1").index("1"),
        "ctz": lambda x: (digits(x)[::-1] + "1").index("1"),
        "popcount": lambda x: digits(x).count("1"),
        "abs_diff": lambda x, y: abs(x - y),
        "add_sat": lambda x, y: saturate(x + y),
        "sub_sat": lambda x, y: saturate(x - y),
        "hadd": lambda x, y: (x + y) >> 1,
        "rhadd": lambda x, y: (x + y + 1) >> 1,
        "max": lambda x, y: max(x, y),
        "min": lambda x, y: min(x, y),
        "mul_hi": lambda x, y: x * y >> bits,
        "rotate": lambda x, n: int(digits(x)[n % bits :] + digits(x)[: n % bits], 2),
        "clamp": lambda x, low, high: min(max(x, low), high),
        "mad_hi": lambda x, y, z: (x * y >> bits) + z,
        "mad_sat": lambda x, y, z: saturate(x * y + z),
        "bitselect": lambda x, y, mask: x & ~mask | y & mask,
        "select": lambda x, y, choice: y if choice else x,
    }
    operands = {arity: integers(ty, COUNT, arity) for arity in [1, 2, 3]}
    for name, reference in table.items():
        arity = reference.__code__.co_argcount
        yield call(name, [ty] * arity, ty, operands[arity], reference)
    if bits < 64:
        wider, unsigned = INTEGERS[INTEGERS.index(ty) + 2], "u" + ty.removeprefix("u")
        join = lambda high, low: high << bits | low % 2**bits  # noqa: E731
        yield call("upsample", [ty, unsigned], wider, operands[2], join)
    if bits == 32:
        short = [[x >> 8 for x in column] for column in operands[3]]
        yield call("mul24", [ty] * 2, ty, short[:2], lambda x, y: x * y)
        yield call("mad24", [ty] * 3, ty, short, lambda x, y, z: x * y + z)


def vectors(ty):
    three, pair = integers(ty, COUNT, 3), f"{ty}2"
    x, y, z = three
    yield call("any", [f"{ty}3"], "int", three, lambda *lanes: any(x < 0 for x in lanes))
    yield call("all", [f"{ty}3"], "int", three, lambda *lanes: all(x < 0 for x in lanes))
    yield call("any", [ty], "int", [x], lambda x: x < 0)
    yield call("max", [pair, ty], pair, three, lambda _, x, y: max(x, y), lane=1)
    # In a vector only the top bit chooses.
    chosen = lambda _a, a, _b, b, _c, c: b if c < 0 else a  # noqa: E731
    yield call("select", [pair] * 3, pair, [y, x, z, y, x, z], chosen, lane=1)
    operands, mask = [x, y, z, x[::-1], y[::-1], z[::-1]], f"u{pair}"
    picked = lambda *lanes: lanes[lanes[5] % 4]  # noqa: E731
    yield call("shuffle", [f"{ty}4", mask], pair, operands, picked, lane=1)
    yield call("shuffle2", [pair, pair, mask], pair, operands, picked, lane=1)


cases = [case for ty in INTEGERS for case in functions(ty)]
check(cases + [case for ty in INTEGERS[::2] for case in vectors(ty)])

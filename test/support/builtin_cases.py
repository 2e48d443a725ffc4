"""Cases for sweep.py that call OpenCL's built-in functions, in the form that the front end writes."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from sweep import OPERAND_NAMES, Case, Numbers, width

INTEGERS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
TYPES = {name: f"i{8 << number // 2}" for number, name in enumerate(INTEGERS)}
TYPES |= {"half": "f16", "float": "f32"}

_symbols = itertools.count()


def limits(ty: str) -> tuple[int, int]:
    bits = width(TYPES[ty])
    return (0, 2**bits - 1) if ty[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def integers(ty: str, count: int, arity: int = 1) -> list[list[int]]:
    """Operands: all tuples of the type's edges, and then numbers of any length."""
    random, (low, high), bits = np.random.default_rng(0), limits(ty), width(TYPES[ty])
    edges = sorted({low, low + 1, max(low, -1), 0, 1, high // 2 + 1, high - 1, high})
    columns = [list(column) for column in zip(*itertools.product(edges, repeat=arity), strict=True)]
    for column in columns:
        for _ in range(count):
            anything = int.from_bytes(random.bytes(8)) % 2**bits + low
            column.append(anything >> int(random.integers(bits) * random.integers(2)))
    return columns


def _split(ty: str) -> tuple[str, int]:
    """The element type and the lanes of a type such as `uint4`."""
    element = ty.rstrip("0123456789")
    return element, int(ty[len(element) :] or 1)


def _mlir(ty: str) -> str:
    element, lanes = _split(ty)
    return TYPES[element] if lanes == 1 else f"vector<{lanes}x{TYPES[element]}>"


def call(
    name: str,
    parameters: Sequence[str],
    results: str | Sequence[str],
    operands: Sequence[Numbers],
    reference: Callable[..., Numbers],
    bound: float = 0,
    *,
    result: int = 0,
    lane: int = 0,
) -> Case:
    """Judges one lane of one result. A vector parameter takes one operand for each lane."""
    results = [results] if isinstance(results, str) else results
    lines, arguments, types = [], [], list[str]()
    for number, (element, lanes) in enumerate(map(_split, parameters)):
        names = ", ".join(f"%{letter}" for letter in OPERAND_NAMES[len(types) :][:lanes])
        types += [TYPES[element]] * lanes
        if lanes > 1:
            lines.append(f"%v{number} = vector.from_elements {names} : {_mlir(parameters[number])}")
        arguments.append(names if lanes == 1 else f"%v{number}")
    signature = f"({', '.join(map(_mlir, parameters))}) -> ({', '.join(map(_mlir, results))})"
    symbol, (element, lanes) = f"@{name}_{next(_symbols)}", _split(results[result])
    values = [f"%r{number}" for number in range(len(results))]
    values[result] = "%r" if lanes == 1 else "%whole"
    lines.append(f"{', '.join(values)} = func.call {symbol}({', '.join(arguments)}) : {signature}")
    if lanes > 1:
        whole = _mlir(results[result])
        lines.append(f"%r = vector.extract %whole[{lane}] : {TYPES[element]} from {whole}")
    unsigned = ", ".join(str(ty[0] == "u").lower() for ty in parameters)
    attributes = f'mtlc.builtin = "{name}", mtlc.unsigned = array<i1: {unsigned}>'
    return Case(
        f"{name}({', '.join(parameters)})" + (f", result {result}" if result else ""),
        "\n".join(lines),
        types,
        TYPES[element],
        list(operands),
        reference,
        bound,
        declaration=f"func.func private {symbol}{signature} attributes {{{attributes}}}",
    )

# The emitter holds every integer unsigned and narrow ones widened. Signs and widths must survive.
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

import itertools

import numpy as np
from kernel_runs import DTYPES, Array, as_signed, as_unsigned, assert_same, run

INTEGERS = ["i1", "i8", "i16", "i32", "i64"]


def pairs(values: list[float], element: str) -> tuple[Array, Array]:
    a, b = np.array(list(itertools.product(values, values)), DTYPES[element]).T
    return a.copy(), b.copy()


def check(a: Array, b: Array, cases: dict[str, Array]) -> None:
    """Each case is an op on `%x` and `%y`, and its results."""
    body = "%x = memref.load %a[%thread] : $a\n%y = memref.load %b[%thread] : $b"
    rows: dict[str, list[str]] = {}
    for number, (op, expected) in enumerate(cases.items()):
        name = f"out_{expected.dtype}"
        body += f"""
            %r{number} = {op}
            affine.store %r{number}, %{name}[{len(rows.setdefault(name, []))}, symbol(%thread)] : ${name}"""
        rows[name].append(op)
    outputs = {name: np.zeros_like([cases[op] for op in ops]) for name, ops in rows.items()}
    for result in run(body, {"a": a, "b": b, **outputs}, [len(a)]):
        for name, ops in rows.items():
            for op, actual in zip(ops, result[name], strict=True):
                assert_same(actual, cases[op], op)


for element in ["f16", "f32"]:
    a, b = pairs([-np.inf, -1.5, -0.0, 0.0, 2.0, np.inf, np.nan], element)
    unordered = np.isnan(a) | np.isnan(b)
    relations = {"eq": a == b, "gt": a > b, "ge": a >= b, "lt": a < b, "le": a <= b, "ne": a != b}
    predicates = {"ord": ~unordered, "uno": unordered}
    for name, holds in relations.items():
        predicates |= {f"o{name}": holds & ~unordered, f"u{name}": holds | unordered}
    check(a, b, {f"arith.cmpf {name}, %x, %y : {element}": v for name, v in predicates.items()})

for element in ["i32", "i64"]:
    limits = np.iinfo(DTYPES[element])
    a, b = pairs([limits.min, limits.min + 1, -7, -2, 1, 3, 2**24, limits.max], element)
    ua, ub = as_unsigned(a), as_unsigned(b)
    remainder = np.fmod(a, b)
    results = {
        "addi": a + b,
        "muli": a * b,
        "divsi": (a - remainder) // b,
        "remsi": remainder,
        "divui": ua // ub,
        "remui": ua % ub,
        "minsi": np.minimum(a, b),
        "maxui": np.maximum(ua, ub),
    }
    cases = {f"arith.{name} %x, %y : {element}": v.astype(a.dtype) for name, v in results.items()}
    cases[f"arith.cmpi slt, %x, %y : {element}"] = a < b
    cases[f"arith.cmpi ult, %x, %y : {element}"] = ua < ub
    cases[f"arith.sitofp %x : {element} to f32"] = a.astype(np.float32)
    cases[f"arith.uitofp %x : {element} to f32"] = ua.astype(np.float32)
    check(a, b, cases)

for position, element in enumerate(INTEGERS):
    a = np.array([0, 1, -1, 2, 127, -128, 0x1234, -(2**15), 2**31, -(2**63), 2**63 - 1])
    a = a.astype(DTYPES[element])
    cases = {}
    for wider in INTEGERS[position + 1 :]:
        cases[f"arith.extsi %x : {element} to {wider}"] = as_signed(a).astype(DTYPES[wider])
        cases[f"arith.extui %x : {element} to {wider}"] = as_unsigned(a).astype(DTYPES[wider])
    for narrower in INTEGERS[:position]:
        cut = a & 1 if narrower == "i1" else a
        cases[f"arith.trunci %x : {element} to {narrower}"] = cut.astype(DTYPES[narrower])
    check(a, a, cases)

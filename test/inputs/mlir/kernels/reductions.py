# Every kind of reduction on every type, over SIMD groups, their clusters and threadgroups.
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

import numpy as np
from kernel_runs import (
    DTYPES,
    SIMD_WIDTH,
    Array,
    as_signed,
    as_unsigned,
    assert_same,
    random_integers,
    run,
)

INTEGER_KINDS = ["add", "mul", "minui", "minsi", "maxui", "maxsi", "and", "or", "xor"]
FLOAT_KINDS = ["add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf"]


def reduce(kind: str, values: Array) -> Array:
    if values.dtype.kind == "f":
        functions = [np.add, np.multiply, np.fmin, np.fmax, np.minimum, np.maximum]
        return np.array(functions[FLOAT_KINDS.index(kind)].reduce(values), values.dtype)
    numbers = as_signed(values) if kind.endswith("si") else as_unsigned(values)
    function = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}.get(
        kind[:3]
    ) or getattr(np, f"bitwise_{kind}")
    total = np.array(function.reduce(numbers))
    return (total & 1 if values.dtype == np.bool_ else total).astype(values.dtype)


def inputs(element: str, kind: str, threads: int) -> Array:
    """Floats are chosen so that no order of evaluation rounds."""
    random = np.random.default_rng(threads)
    if element[0] == "i":
        values = random_integers(element, threads, threads)
        if kind == "mul":
            return values | DTYPES[element](1)
        if element == "i64":
            # Equal high words leave the decision to the low ones.
            values[::2] = values[0] >> 32 << 32 | values[::2] & 0xFFFFFFFF
        return values
    if kind == "mul":
        values = random.choice([1.0, -1.0], threads)
        values[::17] *= 2
    else:
        values = random.integers(1, 9, threads) * random.choice([1.0, -1.0], threads)
    if kind not in ("add", "mul"):
        values[[3, 9]] = np.nan, -np.inf
        values[32:40] = np.nan
    return values.astype(DTYPES[element])


def check(element: str, size: tuple[int, ...], *flags: str) -> None:
    threads = int(np.prod(size))
    thread = np.arange(threads)
    lane, everyone = thread % SIMD_WIDTH, np.full(threads, True)
    # The op, a number that the threads of one reduction share, and the threads that take part.
    forms = [
        ("subgroup_reduce {} %x", thread // SIMD_WIDTH, everyone),
        ("subgroup_reduce {} %x cluster(size = 4)", thread // 4, everyone),
        (
            f"subgroup_reduce {{}} %x cluster(size = {SIMD_WIDTH // 4}, stride = 2)",
            thread // (SIMD_WIDTH // 2) * 2 + lane % 2,
            everyone,
        ),
        ("all_reduce {} %x {{}}", thread * 0, everyone),
        ("subgroup_reduce {} %x", thread // SIMD_WIDTH, thread % 3 != 0),
        ("subgroup_reduce {} %x cluster(size = 8)", thread // 8, thread % 3 != 0),
    ]
    kinds = INTEGER_KINDS if element[0] == "i" else FLOAT_KINDS
    values = np.stack([inputs(element, kind, threads) for kind in kinds])
    expected = np.zeros((len(kinds), len(forms), threads), values.dtype)
    body = """%three = arith.constant 3 : index
              %zero = arith.constant 0 : index
              %rest = arith.remui %thread, %three : index
              %some = arith.cmpi ne, %rest, %zero : index"""
    for row, kind in enumerate(kinds):
        for column, (op, group, active) in enumerate(forms):
            body += f"""
              {"scf.execute_region" if active.all() else "scf.if %some"} {{
                %row = arith.constant {row} : index
                %column = arith.constant {column} : index
                %x = memref.load %in[%row, %thread] : $in
                %r = gpu.{op.format(kind)} : ({element}) -> {element}
                memref.store %r, %out[%row, %column, %thread] : $out
                scf.yield
              }}"""
            for number in np.unique(group[active]):
                members = active & (group == number)
                expected[row, column, members] = reduce(kind, values[row, members])
    for result in run(body, {"in": values, "out": np.zeros_like(expected)}, size, *flags):
        for row, kind in enumerate(kinds):
            for column, (op, _, _) in enumerate(forms):
                what = (element, size, flags, column, op.format(kind))
                assert_same(result["out"][row, column], expected[row, column], what)


def check_signed_zeros() -> None:
    body = """%x = memref.load %low[%thread] : $low
              %least = gpu.subgroup_reduce minimumf %x : (f32) -> f32
              %most = gpu.subgroup_reduce maximumf %x : (f32) -> f32
              memref.store %least, %low[%thread] : $low
              memref.store %most, %high[%thread] : $high"""
    zeros = np.array([0.0, -0.0, 0.0, -0.0], np.float32)
    for result in run(body, {"low": zeros, "high": zeros}, [4]):
        assert_same(result["low"], -np.abs(zeros), "minimumf")
        assert_same(result["high"], np.abs(zeros), "maximumf")


def check_region(threads: int, *flags: str) -> None:
    """A region with branches, in a loop, so that its threadgroup memory is used again."""
    body = """affine.for %round = 0 to 3 {
                %x = memref.load %data[%round, %thread] : $data
                %r = gpu.all_reduce %x {
                ^entry(%a: i32, %b: i32):
                  %less = arith.cmpi slt, %a, %b : i32
                  cf.cond_br %less, ^done(%b : i32), ^done(%a : i32)
                ^done(%larger: i32):
                  gpu.yield %larger : i32
                } : (i32) -> i32
                memref.store %r, %data[%round, %thread] : $data
              }"""
    data = random_integers("i32", (3, threads))
    data[1, -1] = 2**31 - 1
    for result in run(body, {"data": data}, [threads], *flags):
        expected = np.repeat(data.max(axis=1, keepdims=True), threads, axis=1)
        assert_same(result["data"], expected, (threads, flags))


for element in DTYPES:
    check(element, (8, 3, 2) if SIMD_WIDTH == 8 else (5, 3, 3))
for element in ["i64", "f32"]:
    check(element, (128,))
    check(element, (77,), "--gpu-family=mac2")
check_signed_zeros()
for threads in [1, 7, 33, 96, 1024]:
    check_region(threads)
check_region(100, "--gpu-family=mac2")

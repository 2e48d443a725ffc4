# Every kind of atomic update, on every type and in every memory space.
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

from collections.abc import Callable

import numpy as np
from kernel_runs import DTYPES, Array, as_signed, as_unsigned, assert_same, random_integers, run

Update = Callable[[Array, Array], Array]


def on(view: Callable[[Array], Array], function: Update) -> Update:
    def update(old: Array, value: Array) -> Array:
        new = function(view(old), view(value))
        return (new & 1 if old.dtype == np.bool_ else new).astype(old.dtype)

    return update


INTEGER_KINDS: dict[str, Update] = {
    "addi": on(as_unsigned, np.add),
    "muli": on(as_unsigned, np.multiply),
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "mins": on(as_signed, np.minimum),
    "maxs": on(as_signed, np.maximum),
    "minu": on(as_unsigned, np.minimum),
    "maxu": on(as_unsigned, np.maximum),
    "assign": lambda _, value: value,
    "subi": on(as_unsigned, np.subtract),
}
FLOAT_KINDS: dict[str, Update] = {
    "addf": np.add,
    "mulf": np.multiply,
    "minimumf": np.minimum,
    "maximumf": np.maximum,
    "minnumf": np.fmin,
    "maxnumf": np.fmax,
    "assign": lambda _, value: value,
    "subf": np.subtract,
}
SPACES = {"device": "", "workgroup": ", 3", "private": ", 5"}


def atomic(kind: str, element: str, place: str, memref: str) -> str:
    """An op that updates `place` with `%x`. `memref.atomic_rmw` cannot subtract."""
    if not kind.startswith("sub"):
        return f"memref.atomic_rmw {kind} %x, {place} : ({element}, {memref}) -> {element}"
    return f"""memref.generic_atomic_rmw {place} : {memref} {{
               ^entry(%current: {element}):
                 %new = arith.{kind} %current, %x : {element}
                 memref.atomic_yield %new : {element}
               }}"""


def check_values(element: str, *flags: str) -> None:
    """Each thread updates an element of its own, so both old and new values are known."""
    threads = 13
    kinds = INTEGER_KINDS if element[0] == "i" else FLOAT_KINDS
    if element[0] == "i":
        start, values = (random_integers(element, threads, seed) for seed in (1, 2))
    else:
        start, values = (
            random_integers("i8", threads, seed).astype(DTYPES[element]) for seed in (1, 2)
        )
        start[[0, 1]], values[[1, 2, 3]] = np.nan, [np.nan, np.nan, np.inf]
    body = """%initial = memref.load %start[%thread] : $start
               %x = memref.load %values[%thread] : $values"""
    for row, kind in enumerate(kinds):
        for column, (space, suffix) in enumerate(SPACES.items()):
            shape = f"{len(kinds)}x{threads}x{element}"
            memory = "%cells" if space == "device" else "%local"
            allocate = "alloc" if space == "workgroup" else "alloca"
            place, memref = f"{memory}[%row, %thread]", f"memref<{shape}{suffix}>"
            body += f"""
              scf.execute_region {{
                %row = arith.constant {row} : index
                %column = arith.constant {column} : index
                {"" if space == "device" else f"%local = memref.{allocate}() : {memref}"}
                memref.store %initial, {place} : {memref}
                gpu.barrier
                %before = {atomic(kind, element, place, memref)}
                gpu.barrier
                %after = memref.load {place} : {memref}
                memref.store %before, %old[%row, %column, %thread] : $old
                memref.store %after, %updated[%row, %column, %thread] : $updated
                scf.yield
              }}"""
    blank = np.zeros((len(kinds), len(SPACES), threads), start.dtype)
    arrays = {
        "start": start,
        "values": values,
        "cells": blank[:, 0],
        "old": blank,
        "updated": blank,
    }
    for result in run(body, arrays, [threads], *flags):
        for row, (kind, update) in enumerate(kinds.items()):
            for column, space in enumerate(SPACES):
                what = (element, kind, space, flags)
                assert_same(result["old"][row, column], start, what)
                assert_same(result["updated"][row, column], update(start, values), what)


def check_contention(element: str, kind: str, *flags: str) -> None:
    """Threadgroups on several cores count on neighbouring elements, and each count is seen once."""
    groups, threads, counters = 64, 64, 4
    body = f"""%group = gpu.block_id x
               %counters = arith.constant {counters} : index
               %slot = arith.remui %thread, %counters : index
               %x = arith.constant {"1.0" if element[0] == "f" else "1"} : {element}
               %old = {atomic(kind, element, "%totals[%slot]", "$totals")}
               memref.store %old, %seen[%group, %thread] : $seen"""
    dtype, count = DTYPES[element], groups * threads // counters
    step = -1 if kind.startswith("sub") else 1
    arrays = {"totals": np.zeros(counters, dtype), "seen": np.zeros((groups, threads), dtype)}
    for result in run(body, arrays, [threads], f"--threadgroups={groups}", *flags):
        assert_same(result["totals"], np.full(counters, step * count, dtype), (element, kind))
        for seen in result["seen"].reshape(-1, counters).T:
            assert_same(
                np.sort(seen), np.sort(step * np.arange(count)).astype(dtype), (element, kind)
            )


for element in ["i1", "i8", "i16", "i32", "f16", "f32"]:
    check_values(element)
check_values("f32", "--msl-version=2.4")
for element, kind in [
    ("i32", "addi"),
    ("i32", "subi"),
    ("i16", "addi"),
    ("f16", "addf"),
    ("f32", "addf"),
]:
    check_contention(element, kind)
check_contention("f32", "addf", "--msl-version=2.4")

# RUN: %python %s
"""Threadgroup arrays that fit only if they share memory, by their values.

In a body, `FILL a n` stores `data + n` in all of array `%a`, and `DRAIN a` adds its elements, in
reverse, to `data`'s copy `out`. So each thread reads what others wrote.
"""

import re
import subprocess
import sys

import numpy as np
from kernel_runs import run

THREADS = 64
SPACE = "#gpu.address_space<workgroup>"
WIDTHS = {"i8": 1, "i16": 2, "f16": 2, "bf16": 2, "i32": 4, "f32": 4, "i64": 8}
BYTES = 24 << 10
DATA = (np.arange(BYTES) * 7 % 50).astype(np.int32)
NAMES = iter(range(sys.maxsize))


def convert(value, source, target):
    if source == target:
        return f"arith.ori {value}, {value} : i32"
    if "f" in source + target:
        op = "fptosi" if "f" in source else "sitofp"
    else:
        op = "extsi" if WIDTHS[target] > WIDTHS[source] else "trunci"
    return f"arith.{op} {value} : {source} to {target}"


def expand(body, elements):
    def step(match):
        verb, name, *rest = match[0].split()
        element = elements[name]
        count, n = BYTES // WIDTHS[element], next(NAMES)
        array = f"memref<{count}x{element}, {SPACE}>"
        if verb == "NEW":
            return f"%{name} = memref.alloc() : {array}"
        if verb == "FILL":
            work = f"""%x = memref.load %data[%i] : $data
              %add = arith.constant {rest[0]} : i32
              %y = arith.addi %x, %add : i32
              %z = {convert("%y", "i32", element)}
              memref.store %z, %{name}[%i] : {array}"""
        else:
            work = f"""%last = arith.constant {count - 1} : index
              %j = arith.subi %last, %i : index
              %x = memref.load %{name}[%j] : {array}
              %y = {convert("%x", element, "i32")}
              %old = memref.load %out[%i] : $out
              %z = arith.addi %old, %y : i32
              memref.store %z, %out[%i] : $out"""
        return f"""%end{n} = arith.constant {count} : index
            scf.for %i = %thread to %end{n} step %threads {{\n{work}\n}}"""

    prologue = f"""%threads = arith.constant {THREADS} : index
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c3 = arith.constant 3 : index
        %flag = memref.load %flags[%c0] : $flags
        """
    body = re.sub(r"(NEW|DRAIN) \w|FILL \w \d+", step, body)
    return prologue + body.replace("SYNC", "gpu.barrier").replace(";", "\n")


def results(body, elements, flag=True):
    arrays = {"data": DATA, "out": np.zeros_like(DATA), "flags": np.array([flag])}
    return [result["out"] for result in run(expand(body, elements), arrays, [THREADS])]


def check(body, drained, a="f32", b="f32", flag=True):
    """`drained` lists, for each DRAIN that runs, the array and what its FILL added."""
    elements, expected = {"a": a, "b": b}, np.zeros_like(DATA)
    for name, added in drained:
        count = BYTES // WIDTHS[elements[name]]
        expected[:count] += DATA[:count][::-1] + added
    for out in results(body, elements, flag):
        np.testing.assert_array_equal(out, expected, err_msg=f"{body} with {a}, {b}")


def refused(body):
    try:
        results(body, {"a": "f32", "b": "f32"})
    except subprocess.CalledProcessError as error:
        assert "the kernel needs 49152 bytes of threadgroup memory" in error.stderr, error.stderr
    else:
        raise AssertionError(f"{body} was accepted")


BOTH = "NEW a; NEW b;"
A, B = "FILL a 1; SYNC; DRAIN a;", "FILL b 20; SYNC; DRAIN b;"
ONCE = [("a", 1), ("b", 20)]
THRICE = "scf.for %round = %c0 to %c3 step %c1"

for a, b in [("f32", "f32"), ("f32", "i32"), ("f16", "f32"), ("i8", "i64"), ("bf16", "i16")]:
    check(f"{BOTH} {A} SYNC; {B}", ONCE, a, b)
refused(f"{BOTH} FILL a 1; FILL b 20; SYNC; DRAIN a; DRAIN b")
refused(f"{BOTH} {A} {B}")
refused(f"{BOTH} FILL a 1; SYNC; {B} SYNC; DRAIN a")

# Only a barrier that every path has separates.
refused(f"{BOTH} {A} scf.if %flag {{ SYNC }}; {B}")
check(f"{BOTH} {A} scf.if %flag {{ SYNC }} else {{ SYNC }}; {B}", ONCE)
for flag, drained in zip([True, False], ONCE, strict=True):
    check(f"{BOTH} scf.if %flag {{ {A} }} else {{ {B} }}", [drained], flag=flag)

# In a loop, an array must be new in each iteration, or be overwritten whole.
check(f"{THRICE} {{ {BOTH} {A} SYNC; {B} SYNC }}", ONCE * 3)
check(f"{BOTH} {THRICE} {{ {A} SYNC; {B} SYNC }}", ONCE * 3, "f32", "i32")
refused(f"{THRICE} {{ {BOTH} {A} SYNC; {B} }}")
refused(f"{BOTH} {THRICE} {{ scf.if %flag {{ FILL a 1 }}; SYNC; DRAIN a; SYNC; {B} SYNC }}")
refused(f"{BOTH} FILL a 1; {THRICE} {{ SYNC; DRAIN a; SYNC; {B} }}")
check(f"{BOTH} {A} SYNC; {B} SYNC; FILL a 5; SYNC; DRAIN a", [*ONCE, ("a", 5)])

# REQUIRES: numpy
# RUN: %python %s
"""Random kernels with branches, loops and barriers compute what they would if no array shared.

A thread stores its own element of an array, and adds its opposite's element to its sum. Programs
that race, or read what was never written, are thrown away.
"""

import json
import random
import tempfile
from pathlib import Path

import runs

THREADS, ARRAYS, KERNELS = 4, 4, 48
TILE = f"memref<{THREADS}xi32, 3>"
RNG = random.Random(1)


class UndefinedError(Exception):
    pass


def block(depth, is_uniform=True):
    """Statements: (kind, argument, blocks). Bit `n` of the kernel's argument decides `if n`."""
    statements = []
    for _ in range(RNG.randint(1, 3 + depth)):
        array = RNG.randrange(ARRAYS)
        kinds = ["store", "load", *["use", "use", "barrier"] * is_uniform]
        kind = RNG.choice(kinds + ["if", "odd", "for", "while"] * (depth > 0))
        if kind == "use":
            steps = ["store", "barrier", "load", "barrier"][: RNG.randint(3, 4)]
            statements += [(step, array, []) for step in steps]
        else:
            count = {"if": 2, "odd": 2, "for": 1, "while": 2}.get(kind, 0)
            inner = [block(depth - 1, is_uniform and kind != "odd") for _ in range(count)]
            statements.append((kind, array, inner))
    return statements


def simulate(program, flags):
    memory, sums, accessed = {}, list(range(THREADS)), {}

    def run(statements, threads):
        for kind, n, inner in statements:
            if kind == "barrier":
                accessed.clear()
            elif kind in ["store", "load"]:
                if accessed.setdefault(n, kind) != kind:
                    raise UndefinedError
                for t in threads:
                    if kind == "store":
                        memory[n, t] = sums[t] + n
                    elif (n, THREADS - 1 - t) not in memory:
                        raise UndefinedError
                    else:
                        sums[t] = (sums[t] * 3 + memory[n, THREADS - 1 - t]) % 9973
            elif kind == "if":
                run(inner[0 if flags >> n & 1 else 1], threads)
            elif kind == "odd":
                run(inner[0], [t for t in threads if t % 2])
                run(inner[1], [t for t in threads if t % 2 == 0])
            else:
                for _ in range(2 * (flags >> n & 1)):
                    run(sum(inner, []), threads)
                run(inner[0] if kind == "while" else [], threads)

    run(program, range(THREADS))
    return sums


def text(statements, path=""):
    lines = []
    for position, (kind, n, inner) in enumerate(statements):
        v = f"%v{path}_{position}"
        first, second, *_ = [text(b, f"{path}_{position}_{k}") for k, b in enumerate(inner)] + 2 * [
            ""
        ]
        own = f"{v}s = memref.load %sums[%t] : memref<?xi32>"
        flag = f"""{v}n = arith.constant {n} : i32
            {v}f = arith.shrui %flags, {v}n : i32
            {v}c = arith.trunci {v}f : i32 to i1
            {v}trips = arith.select {v}c, %c2, %c0 : index"""
        templates = {
            "barrier": "gpu.barrier",
            "store": f"""{own}
                {v}n = arith.constant {n} : i32
                {v}x = arith.addi {v}s, {v}n : i32
                memref.store {v}x, %a{n}[%t] : {TILE}""",
            "load": f"""{own}
                {v}x = memref.load %a{n}[%opposite] : {TILE}
                {v}y = arith.muli {v}s, %three : i32
                {v}z = arith.addi {v}y, {v}x : i32
                {v}r = arith.remui {v}z, %prime : i32
                memref.store {v}r, %sums[%t] : memref<?xi32>""",
            "if": f"{flag}\nscf.if {v}c {{\n{first}\n}} else {{\n{second}\n}}",
            "odd": f"scf.if %is_odd {{\n{first}\n}} else {{\n{second}\n}}",
            "for": f"{flag}\nscf.for {v}i = %c0 to {v}trips step %c1 {{\n{first}\n}}",
            "while": f"""{flag}
                {v}w = scf.while ({v}i = %c0) : (index) -> index {{\n{first}
                  {v}go = arith.cmpi ult, {v}i, {v}trips : index
                  scf.condition({v}go) {v}i : index
                }} do {{ ^body({v}j: index):\n{second}
                  {v}next = arith.addi {v}j, %c1 : index
                  scf.yield {v}next : index
                }}""",
        }
        lines.append(templates[kind])
    return "\n".join(lines)


def kernel(name, program):
    arrays = "\n".join(f"%a{n} = memref.alloc() : {TILE}" for n in range(ARRAYS))
    return f"""func.func @{name}(%sums: memref<?xi32>, %flags: i32)
        attributes {{gpu.kernel, known_block_size = array<i32: {THREADS}, 1, 1>}} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %three = arith.constant 3 : i32
      %prime = arith.constant 9973 : i32
      %last = arith.constant {THREADS - 1} : index
      %t = gpu.thread_id x
      %opposite = arith.subi %last, %t : index
      %is_odd = arith.index_cast %t : index to i1
      {arrays}
      {text(program)}
      return
    }}"""


cases = []
while len(cases) < KERNELS:
    program, flags = block(2), RNG.randrange(2**ARRAYS)
    try:
        sums = simulate(program, flags)
    except UndefinedError:
        continue
    if sum(kind == "load" or bool(inner) for kind, _, inner in program) >= 3:
        cases.append((f"k{len(cases)}", program, flags, sums))

with tempfile.TemporaryDirectory() as name:
    source = Path(name, "k.mlir")
    source.write_text("\n".join(kernel(name, program) for name, program, _, _ in cases))
    files = runs.compiled(source, Path(name), "--partition=module")
    frames = [
        k["frame"] for k in json.loads(next(Path(name).glob("*.json")).read_text())["kernels"]
    ]
    sharing = sum(any(field["shared"] for field in frame["fields"]) for frame in frames)
    assert sharing >= KERNELS // 4, sharing
    for name, program, flags, sums in cases:
        inputs = [f"{THREADS}xi32={','.join(map(str, range(THREADS)))}", f"i32={flags}"]
        call = [f"--function={name}", "--threadgroups=1"]
        for device, [found] in runs.run(files, inputs, *call, after=[0]):
            assert found.tolist() == list(sums), (program, flags, device.name, found)

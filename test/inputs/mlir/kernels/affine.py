# Affine expressions have Python's values wherever they stand. MLIR's parser would take
# `d + ((d floordiv 4) * 4 - 1)` for `d mod 4`, so the random ones are full of such parts.
# REQUIRES: numpy
# RUN: %python %s

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
POINTS = [(7, 3, 4), (9, -5, 2), (2, 11, 3), (-13, 0, 5), (100, 41, 1), (-64, -27, 7)]
MISREAD = "d0 + ((d0 floordiv 4) * 4 - 1)"
RANDOM = random.Random(0)


def expression(depth):
    if depth == 0:
        return RANDOM.choice(["d0", "d0", "d1", "s0", str(RANDOM.randint(-4, 9))])
    a, b = (f"({expression(RANDOM.randrange(depth))})" for _ in range(2))
    k, q = RANDOM.choice("1234"), RANDOM.choice(["2", "3", "4", "s0"])
    rounded = RANDOM.choice([f"({a} floordiv {q}) * {q}", f"{q} * ({a} floordiv {q})"])
    shapes = [f"{a} + {b}", f"{a} - {b}", f"-{a} * {k}", f"{a} * s0", f"{a} - {rounded}"]
    shapes += [f"{a} {name} {q}" for name in ["floordiv", "ceildiv", "mod"]]
    shapes += [f"{a} + ({rounded} - 1)", f"{a} + {k} + (-1 + {rounded})", f"{rounded} - 1 + {a}"]
    shapes += [f"{a} + ({rounded} * {k} - {k}) floordiv {k}", f"{a} - -({rounded} - 1)"]
    shapes += [f"({a} * {k} + ({rounded} - 1) * {k}) floordiv {k}", f"{a} + ({rounded} + {b})"]
    return RANDOM.choice(shapes)


class Ceiling(int):
    """A divisor by which `@` rounds up."""

    def __rmatmul__(self, dividend):
        return -(-dividend // int(self))


def value(text, point):
    text = re.sub(r"ceildiv (-?\w+)", r"@ Ceiling(\1)", text)
    text = text.replace("floordiv", "//").replace("mod", "%")
    return eval(text, {"Ceiling": Ceiling, **dict(zip(["d0", "d1", "s0"], point, strict=True))})


def check_parser(folder):
    texts = [MISREAD, *(expression(RANDOM.randint(1, 3)) for _ in range(COUNT))]
    source = (
        f"module attributes {{test.map = affine_map<(d0, d1)[s0] -> ({', '.join(texts)})>}} {{}}"
    )
    (folder / "map.mlir").write_text(source)
    printed = subprocess.check_output(["mtlc-opt", folder / "map.mlir"], text=True)
    read = re.search(r"-> \((.*)\)>", printed)[1].split(", ")
    for text, result in zip(texts, read, strict=True):
        assert all(value(text, p) == value(result, p) for p in POINTS), (
            f"{text} is read as {result}"
        )


def with_operands(text):
    return text.replace("d0", "%a").replace("d1", "%b").replace("s0", "symbol(%s)")


def uses(number, text):
    """Ops that give the value of `text` as `%r<number>`, in each syntax in turn."""
    r, map_, operands = f"%r{number}", f"affine_map<(d0, d1)[s0] -> ({text})>", "(%a, %b)[%s]"
    count = f"iter_args(%n = %zero) -> index {{ {r}_ = arith.addi %n, %one : index\n affine.yield {r}_ : index }}"
    return [
        f"{r} = affine.apply {map_}{operands}",
        f"{r} = affine.min affine_map<(d0, d1)[s0] -> ({text}, 100000)>{operands}",
        f"{r} = affine.load %table[{with_operands(text)} + 1000] : memref<2000xindex>",
        f"{r}n = affine.for %i = -1000 to {map_}{operands} {count}\n"
        f"{r} = arith.subi {r}n, %thousand : index",
    ][number % 4]


def check_kernel(folder):
    texts = [MISREAD] * 4 + ["d1 + ((d1 floordiv s0) * s0 - 1)", "s0 + (s0 floordiv 2 * 2 - 1)"] * 2
    while len(texts) < 48:
        text = expression(2)
        texts += [text] * all(abs(value(text, point)) < 1000 for point in POINTS)
    lines = [uses(number, text) for number, text in enumerate(texts)]
    # A set, and a bound that is misread only if it is composed with its operand's map.
    lines += [
        """%r48 = affine.if #positive(%a) -> index { affine.yield %one : index } else { affine.yield %zero : index }
        %part = affine.apply affine_map<(d0) -> (d0 floordiv 4 * 4 - 1)>(%a)
        %r49 = affine.for %i = 0 to affine_map<(d0, d1) -> (d0 + d1)>(%a, %part) iter_args(%n = %zero) -> index {
          %more = arith.addi %n, %one : index
          affine.yield %more : index
        }"""
    ]
    wanted = [[value(text, p) for text in texts] for p in POINTS]
    wanted = [[*row, row[0] >= 5, max(row[0], 0)] for row in wanted]
    lines += [f"affine.store %r{n}, %out[%row, {n}] : !out" for n in range(50)]
    body = "\n".join(lines)
    (folder / "kernel.mlir").write_text(f"""
      #positive = affine_set<(d0) : ({MISREAD} - 5 >= 0)>
      !out = memref<{len(POINTS)}x50xindex>
      func.func @k(%points: memref<{len(POINTS)}x3xindex>, %table: memref<2000xindex>, %out: !out)
          attributes {{gpu.kernel, gpu.known_block_size = array<i32: 1, 1, 1>}} {{
        %row = gpu.block_id x
        %zero = arith.constant 0 : index
        %one = arith.constant 1 : index
        %thousand = arith.constant 1000 : index
        %a = affine.load %points[%row, 0] : memref<{len(POINTS)}x3xindex>
        %b = affine.load %points[%row, 1] : memref<{len(POINTS)}x3xindex>
        %s = affine.load %points[%row, 2] : memref<{len(POINTS)}x3xindex>
        {body}
        return
      }}""")
    subprocess.check_call(
        ["mtlc-opt", "kernel.mlir", "--emit-bytecode", "-o", "bytes.mlir"], cwd=folder
    )
    for name, array in dict(points=POINTS, table=range(-1000, 1000), wanted=wanted).items():
        np.save(folder / name, np.array(array, np.int32))
    arguments = f"--threadgroups {len(POINTS)} --input points.npy --input table.npy"
    arguments += f" --input {len(POINTS)}x50xi32=0 --expect 2=wanted.npy"
    for source in ["kernel.mlir", "bytes.mlir"]:
        subprocess.check_call(["run-exactly", source, *arguments.split()], cwd=folder)


def check_indexing_map(folder):
    (folder / "map.mlir").write_text(f"""
      func.func @f(%x: tensor<10xi32>) -> tensor<6xi32> {{
        %empty = tensor.empty() : tensor<6xi32>
        %r = linalg.generic {{iterator_types = ["parallel"],
            indexing_maps = [affine_map<(d0) -> ({MISREAD} + 1)>, affine_map<(d0) -> (d0)>]}}
            ins(%x : tensor<10xi32>) outs(%empty : tensor<6xi32>) {{
        ^bb0(%a: i32, %b: i32):
          linalg.yield %a : i32
        }} -> tensor<6xi32>
        return %r : tensor<6xi32>
      }}""")
    arguments = ["--input", "10xi32=0,1,2,3,4,5,6,7,8,9", "--expect", "6xi32=0,1,2,3,8,9"]
    subprocess.check_call(["run-exactly", "map.mlir", *arguments], cwd=folder)


with tempfile.TemporaryDirectory() as name:
    for check in [check_parser, check_kernel, check_indexing_map]:
        check(Path(name))

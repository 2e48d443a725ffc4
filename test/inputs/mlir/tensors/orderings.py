# Each way in which a scan, a sort, a top-k or a scatter runs gives NumPy's result, and has no race.
#
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

import json
import tempfile
from pathlib import Path

import devices
from fuzz import differences
from fuzz.functions.orderings import Function, scan, scatter, sort, topk
from fuzz.program import Draws

FIXED, DYNAMIC = 0, 1
UP, DOWN = ("f32", "ole"), ("f32", "oge")
# The schedules that each must have, its sizes, and what to generate.
CASES = [
    ("scan", FIXED, scan, [3, 2500], 1, "f16", "add"),
    ("scan", FIXED, scan, [2, 100, 40], 1, "i64", "max", False),
    ("partial_scan", FIXED, scan, [700, 99], 0, "i32", "add"),
    ("partial_scan", FIXED, scan, [70001], 0, "i8", "add"),
    ("partial_scan", DYNAMIC, scan, [1, 13000], 1, "f32", "add"),
    ("general_scan", FIXED, scan, [70, 9], 1, "i8", "sub"),
    ("sort", FIXED, sort, [20, 7], 0, [("i64", "ult"), UP]),
    ("merge", FIXED, sort, [1, 2500], 1, [DOWN]),
    ("merge", DYNAMIC, sort, [40, 33], 1, [("f16", "olt")]),
    ("sort", FIXED, sort, [5000], 0, [DOWN], 300),
    ("sort", DYNAMIC, sort, [2, 2500], 1, [UP], 5),
    ("elementwise", FIXED, sort, [3, 7], 1, [("i8", "ne")]),
    ("sort", FIXED, topk, [3, 40], 1, ("i32", "sgt"), 50, "indexed"),
    ("elementwise", FIXED, topk, [9, 2], 0, ("f32", "olt"), 3, "continued"),
    ("scatter", FIXED, scatter, [21, 8], [0], 40, "f16", "set"),
    ("scatter_claim", DYNAMIC, scatter, [3, 50], [1], 1100, "i8", "tensor"),
    ("scatter", FIXED, scatter, [8, 3], [1, 0], 300, "i32", "add"),
    ("sort", FIXED, scatter, [21, 3], [0], 300, "f32", "sub"),
]

programs = []
for number, (_, dynamic, generate, *parameters) in enumerate(CASES):
    function = Function(Draws(number, frozenset()), dynamic)
    programs.append(function.program(f"f{number}", *generate(function, *parameters)))
answers = [program.answers for program in programs]
for kind in devices.kinds("check"):
    for device in devices.KINDS[kind]:
        with tempfile.TemporaryDirectory() as folder:
            found = differences.failures("mtlc", [device], programs, answers, Path(folder))
            wrong = [
                (case, message) for case, [message] in zip(CASES, found, strict=True) if message
            ]
            assert not wrong, (device.name, wrong)
            kernels = json.loads(Path(folder, "all.mtl1.json").read_text())["kernels"]
        for program, (schedule, *_) in zip(programs, CASES, strict=True):
            own = [it["schedule"] for it in kernels if it["name"].startswith(f"{program.name}_")]
            assert schedule in own, (program.source, own)

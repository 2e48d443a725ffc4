"""Runs ONNX's operator tests through mtlc, and compares the outcomes with those that are known."""

import os
from concurrent.futures import ThreadPoolExecutor

import devices

from . import cases, command
from .outcomes import judge
from .verdicts import Verdict

VERDICTS = [verdict for verdict in Verdict if verdict not in [Verdict.DISPUTED, Verdict.LEFT_OUT]]


def main(words: list[str]) -> int:
    parser = command.parser("[onnx]", __doc__, "test/conformance/onnx.toml")
    parser.add_argument(
        "--operator", action="append", default=[], help="run this operator's tests, as in Gemm"
    )
    arguments = parser.parse_args(words)
    tally = command.Tally(arguments)
    every = cases.collect(command.ROOT / "target/conformance")
    operators = {op: [c.name for c in every if c.operator == op] for op in arguments.operator}
    chosen = command.select([case.name for case in every], arguments, operators)
    selected = [case for case in every if case.name in chosen]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        device = devices.KINDS[arguments.device][0]
        outcomes = pool.map(lambda case: judge(case, arguments.mtlc, device), selected)
        for case, outcome in zip(selected, outcomes, strict=True):
            tally.add(case.name, outcome)
    hint = f"each test's program and data are under {os.path.relpath(selected[0].folder.parent)}"
    return tally.conclude(VERDICTS, "converted tests give ONNX's outputs", hint)

"""Runs ONNX's operator tests through mtlc, and compares the outcomes with those that are known."""

import fnmatch
import os
from concurrent.futures import ThreadPoolExecutor

import devices

from . import cases, command
from .forms import FORMS
from .outcomes import Judge
from .verdicts import Verdict

VERDICTS = [verdict for verdict in Verdict if verdict.counts]


def main(words: list[str]) -> int:
    parser = command.parser("[onnx]", __doc__, "test/conformance/onnx.toml")
    parser.add_argument(
        "--operator", action="append", default=[], help="run this operator's tests, as in Gemm"
    )
    parser.add_argument(
        "--form", choices=FORMS, default="written", help="restate the tests; see forms.py"
    )
    parser.add_argument(
        "--skip", action="append", default=[], metavar="PATTERN", help="leave such tests out"
    )
    arguments = parser.parse_args(words)
    tally = command.Tally(arguments)
    every = cases.collect(command.ROOT / "target/conformance")
    operators = {op: [c.name for c in every if c.operator == op] for op in arguments.operator}
    chosen = command.select([case.name for case in every], arguments, operators)
    chosen -= {name for pattern in arguments.skip for name in fnmatch.filter(chosen, pattern)}
    selected = [case for case in every if case.name in chosen]
    judge = Judge(arguments.mtlc, devices.KINDS[arguments.device][0], arguments.form)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for case, outcome in zip(selected, pool.map(judge, selected), strict=True):
            tally.add(case.name, outcome)
    hint = f"each test's model and data are under {os.path.relpath(every[0].folder.parent)}"
    return tally.conclude(VERDICTS, "tests give ONNX's outputs", hint)

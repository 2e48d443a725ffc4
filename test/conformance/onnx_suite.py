"""Runs ONNX's operator tests through mtlc, and compares the outcomes with those that are known."""

import fnmatch
import os
import shutil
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
    parser.add_argument(
        "--batch", type=int, default=1, metavar="N", help="compile and run N tests together"
    )
    arguments = parser.parse_args(words)
    tally = command.Tally(arguments)
    every = cases.collect(command.ROOT / "target/conformance")
    operators = {op: [c.name for c in every if c.operator == op] for op in arguments.operator}
    chosen = command.select([case.name for case in every], arguments, operators)
    chosen -= {name for pattern in arguments.skip for name in fnmatch.filter(chosen, pattern)}
    selected = [case for case in every if case.name in chosen]
    mtlc = os.path.abspath(shutil.which(arguments.mtlc) or arguments.mtlc)
    judge = Judge(mtlc, devices.KINDS[arguments.device][0], arguments.form)
    # A test that is known to fail would only break its batch up.
    listed = {c.name for c in selected if any(entry.names(c.name) for entry in tally.entries)}
    others, size = [case for case in selected if case.name not in listed], max(1, arguments.batch)
    batches = [others[first : first + size] for first in range(0, len(others), size)]
    batches += [[case] for case in selected if case.name in listed]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for batch, outcomes in zip(batches, pool.map(judge, batches), strict=True):
            for case, outcome in zip(batch, outcomes, strict=True):
                tally.add(case.name, outcome)
    hint = f"each test's model and data are under {os.path.relpath(every[0].folder.parent)}"
    return tally.conclude(VERDICTS, "tests give ONNX's outputs", hint)

"""Runs piglit's OpenCL program tests through mtlc, and compares the outcomes with those known.

Patterns and the sample choose whole files, by names such as `execute/calls`.
"""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import devices

from .. import command
from ..verdicts import Verdict
from . import programs
from .outcomes import Tools, judge

PIGLIT = command.ROOT / "target/piglit"
VERDICTS = [Verdict.PASSED, Verdict.REFUSED, Verdict.DISPUTED, Verdict.WRONG, Verdict.LEFT_OUT]


def main(words: list[str]) -> int:
    parser = command.parser("piglit", __doc__, "test/conformance/piglit.toml")
    parser.add_argument(
        "--cpu-mode", choices=["exact", "harsh"], default="harsh", help="(default: harsh)"
    )
    arguments = parser.parse_args(words)
    tally, files = command.Tally(arguments), programs.collect(PIGLIT)
    if not files:
        sys.exit("error: piglit's tests are missing; run `cargo xtask setup` where there is apt")
    chosen = command.select(list(files), arguments)
    selected = [programs.read(name, path) for name, path in files.items() if name in chosen]
    mtlc = os.path.abspath(shutil.which(arguments.mtlc) or arguments.mtlc)
    is_harsh = (arguments.device, arguments.cpu_mode) == ("cpu", "harsh")
    tools = Tools(mtlc, devices.HARSH if is_harsh else devices.KINDS[arguments.device][0], PIGLIT)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = pool.map(lambda program: judge(program, tools), selected)
        for program, outcomes in zip(selected, results, strict=True):
            for name, outcome in zip(program.test_names, outcomes, strict=True):
                tally.add(name, outcome)
    hint = f"the tests are under {os.path.relpath(PIGLIT)}"
    return tally.conclude(VERDICTS, "tests give piglit's outputs", hint)

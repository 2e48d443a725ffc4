"""Runs the test programs of Debian's clblast-tests on mtlc's platform. They compare with CBLAS.

Patterns choose by the names of routines, such as `gemm`; the default is GEMM, GEMV and all of
level 1. Each case counts, in real and complex single precision, unless CBLAS has no answer to it.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import command
from .verdicts import RUN_SECONDS, Outcome, Verdict

PROGRAMS = Path("/usr/bin/clblast_test_x")
LEVEL_1 = ["amax", "asum", "axpy", "copy", "dot", "dotc", "dotu", "nrm2", "scal", "swap"]
VERDICTS = [Verdict.PASSED, Verdict.REFUSED, Verdict.WRONG, Verdict.LEFT_OUT]
# A program prints one of these in color for each case, after a legend that has them too.
MARKS = {
    ":": Outcome(Verdict.PASSED),
    ".": Outcome(Verdict.PASSED),
    "X": Outcome(Verdict.WRONG, "a case has wrong results"),
    "/": Outcome(Verdict.WRONG, "a case has a wrong error code"),
    "\\": Outcome(Verdict.REFUSED, "a kernel did not compile"),
    "o": Outcome(Verdict.LEFT_OUT),
    "-": Outcome(Verdict.LEFT_OUT),
}
MARK = re.compile(r"\x1b\[\d+m(.)\x1b\[0m(?! ->)")
START = re.compile(r"Starting tests for the \S*'(\w+)'")
# The names of routines in half precision, which each program tests last.
HALF = re.compile(r"i?H")


def judge(routine: str, environment: dict[str, str]) -> list[tuple[str, Outcome]]:
    """The outcome of each case, under its routine and precision, such as `CGEMM`."""
    words = ["timeout", str(RUN_SECONDS), "stdbuf", "-oL", f"{PROGRAMS}{routine}"]
    cases: list[tuple[str, Outcome]] = []
    name = routine
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=environment, text=True) as program:
        for line in program.stdout or []:
            if start := START.search(line):
                name = start[1]
            if HALF.match(name):
                program.terminate()
                break
            cases += [(name, MARKS[mark]) for mark in MARK.findall(line)]
        else:
            if program.wait() != 0:
                cases.append((name, Outcome(Verdict.WRONG, f"status {program.returncode}")))
    return cases or [(routine, Outcome(Verdict.WRONG, "it ran no case"))]


def main(words: list[str]) -> int:
    arguments = command.platform_parser("clblast", __doc__, os.devnull).parse_args(words)
    programs = PROGRAMS.parent.glob(f"{PROGRAMS.name}*")
    routines = [program.name.removeprefix(PROGRAMS.name) for program in programs]
    if not routines:
        sys.exit(f"error: there is no {PROGRAMS}gemm; install Debian's package clblast-tests")
    if not arguments.names and not arguments.sample:
        arguments.names = ["gemm", "gemv", *LEVEL_1]
    environment = os.environ | command.platform_variables(arguments)
    tally, chosen = command.Tally(arguments), sorted(command.select(routines, arguments))
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for cases in pool.map(lambda it: judge(it, environment), chosen):
            for name, outcome in cases:
                tally.add(name, outcome)
            passed = Counter(name for name, outcome in cases if outcome.verdict.is_good)
            print(", ".join(f"{name}: {n} passed" for name, n in passed.items()), flush=True)
    return tally.conclude(VERDICTS, "cases pass on the platform", f"run {PROGRAMS}NAME -verbose")

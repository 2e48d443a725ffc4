"""Runs piglit's own OpenCL programs on mtlc's platform, and compares the outcomes with those known.

Patterns and the sample choose by piglit's names, such as `api@clbuildprogram`. As in piglit, each
subtest counts, and one that it skips does not.
"""

import ast
import gzip
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from .. import command
from ..verdicts import RUN_SECONDS, Outcome, Verdict

VERDICTS = [Verdict.PASSED, Verdict.REFUSED, Verdict.DISPUTED, Verdict.WRONG, Verdict.LEFT_OUT]
# What piglit prints for a wrong value or code, and what mtlc prints for a failed command or build.
WRONG_VALUE = re.compile(r"^Expecting ")
WRONG_ANSWER = re.compile(r"^Failed|: failed, ")
REFUSAL = re.compile(r"^mtlc: |(^|: )error: ")


def collect(root: Path) -> dict[str, list[str]]:
    """The command of each test of piglit's profile `cl`."""
    commands = {}
    with gzip.open(root / "tests/cl.xml.gz") as profile:
        for test in ElementTree.parse(profile).getroot():
            value = ast.literal_eval(test[0].attrib["value"])
            words = value if isinstance(value, list) else ["cl-program-tester", str(root / value)]
            commands[test.attrib["name"]] = [str(root / "bin" / words[0]), *words[1:]]
    return commands


def outcome(result: str, lines: list[str]) -> Outcome:
    """`lines` are what the test has printed before its result."""
    if result in ["pass", "skip"]:
        return Outcome(Verdict.PASSED if result == "pass" else Verdict.LEFT_OUT)
    values, answers, refusals = (
        [*filter(pattern.search, lines)] for pattern in [WRONG_VALUE, WRONG_ANSWER, REFUSAL]
    )
    if refusals and not values:
        return Outcome(Verdict.REFUSED, refusals[0])
    return Outcome(Verdict.WRONG, "; ".join(values or answers or lines[-6:]))


def judge(name: str, words: list[str], environment: dict[str, str]) -> list[tuple[str, Outcome]]:
    # It would need OpenGL's libraries to start, and then skip itself.
    if name.startswith("interop@"):
        return [(name, Outcome(Verdict.LEFT_OUT, "the platform shares nothing with OpenGL"))]
    try:
        done = subprocess.run(
            words,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            errors="replace",
            timeout=RUN_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return [(name, Outcome(Verdict.WRONG, "it did not finish"))]
    outcomes: list[tuple[str, Outcome]] = []
    lines: list[str] = []
    for line in done.stdout.splitlines():
        if not line.startswith("PIGLIT: "):
            lines.append(line.strip())
            continue
        report = json.loads(line.removeprefix("PIGLIT: "))
        for subtest, result in report.get("subtest", {}).items():
            outcomes.append((f"{name}: {subtest}", outcome(result, lines)))
            lines = []
        if "result" in report:
            whole = outcome(report["result"], lines)
            is_explained = any(it.verdict.counts and not it.verdict.is_good for _, it in outcomes)
            has_failed = whole.verdict.counts and not whole.verdict.is_good
            if not outcomes or (has_failed and not is_explained):
                outcomes.append((name, whole))
            return outcomes
    return [*outcomes, (name, Outcome(Verdict.WRONG, f"it ended with status {done.returncode}"))]


def main(words: list[str]) -> int:
    parser = command.platform_parser("platform", __doc__, "test/conformance/platform.toml")
    add = parser.add_argument
    add("--piglit", type=Path, default=command.ROOT / "target/piglit", help="its top folder")
    arguments = parser.parse_args(words)
    root = arguments.piglit.absolute()
    if not (root / "bin").exists():
        sys.exit("error: piglit's programs are missing; run `cargo xtask setup` where there is apt")
    variables = command.platform_variables(arguments) | {"LD_LIBRARY_PATH": str(root / "lib")}
    environment = os.environ | variables
    tally, commands = command.Tally(arguments), collect(root)
    chosen = sorted(command.select(list(commands), arguments))
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for outcomes in pool.map(lambda name: judge(name, commands[name], environment), chosen):
            for name, result in outcomes:
                tally.add(name, result)
    hint = f"the tests are under {os.path.relpath(root)}"
    return tally.conclude(VERDICTS, "tests pass on the platform", hint)

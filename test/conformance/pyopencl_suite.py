"""Runs PyOpenCL's own tests on mtlc's platform, and compares the outcomes with those known.

Patterns and the sample choose by names such as `test_array.py::test_stack[shape0]`. Those that
PyOpenCL skips do not count. The tests run one at a time.
"""

import argparse
import os
import re
import sys
from pathlib import Path

import pytest

from . import command
from .verdicts import RUN_SECONDS, Outcome, Verdict

VERDICTS = [Verdict.PASSED, Verdict.REFUSED, Verdict.DISPUTED, Verdict.WRONG, Verdict.LEFT_OUT]
# It names the device, with an address that differs from run to run.
CONTEXT = re.compile(r"<context factory for .*?>>-?")
REFUSAL = re.compile(r"^E +(\S+: error: .*)", re.M)


def name_of(node: str) -> str:
    return CONTEXT.sub("", node).replace("[]", "")


def outcome(report: pytest.TestReport) -> Outcome:
    if report.passed:
        return Outcome(Verdict.PASSED)
    if report.skipped:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "it expects to fail"
        return Outcome(Verdict.LEFT_OUT, reason)
    if refusals := REFUSAL.findall(report.longreprtext):
        return Outcome(Verdict.REFUSED, "; ".join(refusals))
    errors = re.findall(r"^E +(.+)", report.longreprtext, re.M)
    return Outcome(Verdict.WRONG, "; ".join([*errors[-6:], *report.capstderr.splitlines()[:3]]))


class Plugin:
    """Chooses pytest's tests, and tallies their outcomes."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.tally = arguments, command.Tally(arguments)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        chosen = command.select([name_of(item.nodeid) for item in items], self.arguments)
        items[:] = [item for item in items if name_of(item.nodeid) in chosen]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            self.tally.add(name_of(report.nodeid), outcome(report))

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str]:
        """Keeps pytest's dots out of the tally's lines."""
        return report.outcome, "", ""


def main(words: list[str]) -> int:
    parser = command.platform_parser("pyopencl", __doc__, "test/conformance/pyopencl.toml")
    text = "the folder test/ of PyOpenCL's source archive, in the version that is installed"
    parser.add_argument("--tests", type=Path, required=True, help=text)
    arguments = parser.parse_args(words)
    if not (arguments.tests / "test_wrapper.py").exists():
        sys.exit(f"error: {arguments.tests} has no test_wrapper.py; --tests must be {text}")
    os.environ |= command.platform_variables(arguments) | {"PYOPENCL_TEST": "0"}
    flags = ["-qq", "--tb=short", "--no-summary", "-Wignore", "-pno:cacheprovider"]
    flags += [f"-ofaulthandler_timeout={RUN_SECONDS}", "-ofaulthandler_exit_on_timeout=true"]
    flags += [f"--rootdir={arguments.tests}", f"--config-file={os.devnull}"]
    plugin = Plugin(arguments)
    status = pytest.main([*flags, str(arguments.tests)], [plugin])
    if status not in [pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED]:
        sys.exit(
            f"error: pytest ended with status {status}; run it on {arguments.tests} to see why"
        )
    hint = "--platform /etc/OpenCL/vendors/pocl.icd runs them on PoCL"
    return plugin.tally.conclude(VERDICTS, "tests pass on the platform", hint)

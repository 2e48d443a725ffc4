"""The list of tests that are known not to pass."""

import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from .verdicts import Outcome, Verdict


@dataclass(frozen=True)
class Known:
    """Tests that end in `verdict`, with `message` in what is said about them."""

    verdict: Verdict
    reason: str
    tests: list[str]
    message: str = ""

    def names(self, test: str) -> bool:
        return any(fnmatchcase(test, pattern) for pattern in self.tests)

    def explains(self, test: str, outcome: Outcome) -> bool:
        seen = Verdict.WRONG if self.verdict == Verdict.DISPUTED else self.verdict
        found = Verdict.REFUSED if outcome.verdict == Verdict.DEMOTED else outcome.verdict
        return found == seen and self.message in outcome.detail and self.names(test)


def read(path: Path) -> list[Known]:
    """There is no table for wrong results: none may be known and stay.

    A disputed test is itself at fault. It looks wrong, in just the way that `message` describes.
    """
    tables = tomllib.loads(path.read_text())
    return [
        Known(verdict, **entry)
        for verdict in [Verdict.REFUSED, Verdict.DISPUTED]
        for entry in tables.get(verdict.value, [])
    ]

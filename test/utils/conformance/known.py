"""The list of tests that are known not to pass."""

import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from .outcomes import Outcome, Verdict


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
        is_alike = outcome.verdict == self.verdict and self.message in outcome.detail
        return is_alike and self.names(test)


def read(path: Path) -> list[Known]:
    """There is no table for wrong results: none may be known and stay."""
    tables = tomllib.loads(path.read_text())
    return [
        Known(verdict, **entry)
        for verdict in [Verdict.REFUSED, Verdict.MISCONVERTED]
        for entry in tables.get(verdict.value, [])
    ]

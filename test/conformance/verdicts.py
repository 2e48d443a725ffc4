"""How a test of any suite can end."""

import subprocess
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

RUN_SECONDS = 600


class Verdict(Enum):
    PASSED = "passed"
    DEMOTED = "refused without --demote-f64"
    REFUSED = "refused"
    DISPUTED = "disputed"
    WRONG = "wrong"
    LEFT_OUT = "left out"

    @property
    def is_good(self) -> bool:
        return self == Verdict.PASSED

    @property
    def counts(self) -> bool:
        return self != Verdict.LEFT_OUT


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    detail: str = ""


class Failure(Exception):
    def __init__(self, verdict: Verdict, detail: str) -> None:
        self.outcome = Outcome(verdict, detail)


def call(command: list[str], folder: Path | None = None) -> None:
    """Runs mtlc. An error message is a refusal; a crash or a hang is wrong."""
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=RUN_SECONDS, cwd=folder
        )
    except subprocess.TimeoutExpired:
        raise Failure(Verdict.WRONG, f"`mtlc {command[1]}` did not finish") from None
    if done.returncode == 0:
        return
    lines = [line.strip() for line in done.stderr.splitlines()]
    detail = "; ".join(line for line in lines if "error" in line or "help:" in line)
    is_refusal = done.returncode == 1 and "internal compiler error" not in done.stderr
    verdict = Verdict.REFUSED if is_refusal else Verdict.WRONG
    raise Failure(verdict, detail or f"status {done.returncode}: {done.stderr[:300]}")

"""What the commands of all suites share: flags, the choice of tests, and the tally."""

import argparse
import os
import shutil
import sys
import zlib
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import devices

from . import known
from .verdicts import Outcome, Verdict

ROOT = Path(__file__).resolve().parents[2]


def parser(suite: str, description: str | None, known_path: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"cargo xtask conformance {suite}",
        description=description,
        epilog="The suites are onnx (default), piglit, platform, pyopencl, clblast and darktable.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="PATTERN", help="run the tests of such names, as in '*conv*'")
    add("--sample", type=int, metavar="N", help="run a fixed sample of one test in N")
    [usual] = devices.kinds("cpu")
    add("--device", choices=devices.KINDS, default=usual, help=f"default: {usual}")
    add("--jobs", "-j", type=int, default=os.cpu_count(), help="tests at a time")
    add("--verbose", "-v", action="store_true", help="print the outcome of every test")
    add("--mtlc", default=str(ROOT / "target/release/mtlc"), help="the compiler to test")
    add("--known", type=Path, default=ROOT / known_path, help="the known failures")
    return parser


def platform_parser(suite: str, text: str | None, known_path: str) -> argparse.ArgumentParser:
    """For a suite whose programs use OpenCL's loader."""
    usual = parser(suite, text, known_path)
    usual.add_argument("--platform", help="an .icd file or a library (default: beside --mtlc)")
    return usual


def platform_variables(arguments: argparse.Namespace) -> dict[str, str]:
    """The environment in which the loader finds the chosen platform alone."""
    mtlc = Path(shutil.which(arguments.mtlc) or arguments.mtlc).absolute()
    return {
        "MTLC": str(mtlc),
        "MTLC_DEVICE": arguments.device,
        "OCL_ICD_VENDORS": arguments.platform or str(mtlc.with_name("libmtlc_opencl.so")),
    }


def select(
    every: list[str], arguments: argparse.Namespace, more: dict[str, list[str]] | None = None
) -> set[str]:
    """The names that any filter selects, or all if there is no filter."""
    groups = {p: [name for name in every if fnmatchcase(name, p)] for p in arguments.names}
    groups |= more or {}
    if arguments.sample:
        groups["the sample"] = [n for n in every if zlib.crc32(n.encode()) % arguments.sample == 0]
    for name, group in groups.items():
        if not group:
            sys.exit(f"error: no test matches {name}")
    return {name for group in groups.values() for name in group} if groups else set(every)


class Tally:
    """Counts outcomes, and prints those that disagree with the list of known failures."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.entries = arguments, known.read(arguments.known)
        self.counts: Counter[Verdict] = Counter()
        self.surprises = 0

    def add(self, name: str, outcome: Outcome) -> None:
        entry = next((e for e in self.entries if e.explains(name, outcome)), None)
        is_disputed = entry is not None and entry.verdict == Verdict.DISPUTED
        verdict = Verdict.DISPUTED if is_disputed else outcome.verdict
        self.counts[verdict] += 1
        line = f"{name}: {verdict.value}"
        if verdict.is_good and any(e.names(name) for e in self.entries):
            print(f"UNEXPECTED {line}, but {self.arguments.known.name} lists it", flush=True)
            self.surprises += 1
        elif verdict.counts and not verdict.is_good and entry is None:
            print(f"UNEXPECTED {line}: {outcome.detail}", flush=True)
            self.surprises += 1
        elif self.arguments.verbose:
            reason = entry.reason if entry else outcome.detail
            print(f"{line}: {reason}" if reason else line, flush=True)

    def conclude(self, verdicts: Sequence[Verdict], what_good_ones_do: str, hint: str) -> int:
        """Prints the totals, and gives the exit status."""
        print(", ".join(f"{self.counts[verdict]} {verdict.value}" for verdict in verdicts))
        total = sum(count for verdict, count in self.counts.items() if verdict.counts)
        if total:
            good = sum(count for verdict, count in self.counts.items() if verdict.is_good)
            print(f"{good / total:.1%} of {total} {what_good_ones_do}")
        if self.surprises:
            print(f"{self.surprises} unexpected; {hint}")
        return 1 if self.surprises else 0

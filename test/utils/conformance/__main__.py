"""Runs ONNX's operator tests through mtlc, and compares the outcomes with those that are known."""

import argparse
import os
import sys
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

from . import cases, known
from .outcomes import Verdict, judge

ROOT = Path(__file__).resolve().parents[3]
GOOD = [Verdict.PASSED, Verdict.DEMOTED]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask conformance", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="PATTERN", help="run the tests of such names, as in 'conv_*'")
    add("--operator", action="append", default=[], help="run this operator's tests, as in Gemm")
    add("--sample", type=int, metavar="N", help="run a fixed sample of one test in N")
    add("--device", default="cpu", help="where kernels run (default: cpu)")
    add("--jobs", "-j", type=int, default=os.cpu_count(), help="tests at a time")
    add("--verbose", "-v", action="store_true", help="print the outcome of every test")
    add("--mtlc", default=str(ROOT / "target/release/mtlc"), help="the compiler to test")
    add("--known", type=Path, default=ROOT / "test/onnx/known.toml", help="the known failures")
    return parser.parse_args()


def select(every: list[cases.Case], arguments: argparse.Namespace) -> list[cases.Case]:
    """The tests that any filter selects, or all if there is no filter."""
    groups = {p: [c for c in every if fnmatchcase(c.name, p)] for p in arguments.names}
    groups |= {op: [c for c in every if c.operator == op] for op in arguments.operator}
    if arguments.sample:
        sample = [c for c in every if zlib.crc32(c.name.encode()) % arguments.sample == 0]
        groups["the sample"] = sample
    for name, group in groups.items():
        if not group:
            sys.exit(f"error: no test matches {name}")
    chosen = {case.name for group in groups.values() for case in group}
    return [case for case in every if not groups or case.name in chosen]


def main() -> int:
    arguments = parse_arguments()
    entries = known.read(arguments.known)
    selected = select(cases.collect(ROOT / "target/conformance"), arguments)
    counts: Counter[Verdict] = Counter()
    surprises = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        flags = ["--device", arguments.device]
        outcomes = pool.map(lambda case: judge(case, arguments.mtlc, flags), selected)
        for case, outcome in zip(selected, outcomes, strict=True):
            counts[outcome.verdict] += 1
            entry = next((e for e in entries if e.explains(case.name, outcome)), None)
            line = f"{case.name}: {outcome.verdict.value}"
            if outcome.verdict in GOOD and any(e.names(case.name) for e in entries):
                print(f"UNEXPECTED {line}, but {arguments.known.name} lists it", flush=True)
                surprises += 1
            elif outcome.verdict not in [*GOOD, Verdict.UNCONVERTED] and entry is None:
                print(f"UNEXPECTED {line}: {outcome.detail}", flush=True)
                surprises += 1
            elif arguments.verbose:
                print(f"{line}: {entry.reason}" if entry else line, flush=True)

    print(", ".join(f"{counts[verdict]} {verdict.value}" for verdict in Verdict))
    converted = len(selected) - counts[Verdict.UNCONVERTED]
    if converted:
        share = sum(counts[verdict] for verdict in GOOD) / converted
        print(f"{share:.1%} of {converted} converted tests give ONNX's outputs")
    if surprises:
        home = os.path.relpath(selected[0].folder.parent)
        print(f"{surprises} unexpected; each test's program and data are under {home}")
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main())

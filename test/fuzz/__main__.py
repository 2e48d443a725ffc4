"""Compares mtlc's devices with independent references, on generated programs."""

import argparse
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import devices

from . import known_faults, trials
from .trials import BATCH, Failure

ROOT = Path(__file__).resolve().parents[2]
# With a larger share of programs skipped, the run shows too little.
MOST_SKIPPED = 0.05
# Shaders cannot share a library, so each costs several times what another program does.
SHARES = {"wgsl": 0.5, "glsl": 0.5, "spirv": 0.5, "edges": 0.5, "textures": 0.5}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask fuzz programs", description=__doc__)
    add = parser.add_argument
    add("--kind", action="append", choices=trials.KINDS, help="generate these (default: all)")
    add("--device", action="append", choices=devices.KINDS, help="default: cpu and vulkan")
    add("--first", type=int, default=0, metavar="SEED", help="the first seed (default: 0)")
    size = parser.add_mutually_exclusive_group().add_argument
    size("--count", type=int, metavar="N", help="programs of each kind")
    size("--total", type=int, default=3000, metavar="N", help="programs in all (default: 3000)")
    add("--jobs", "-j", type=int, default=os.cpu_count(), help="batches at a time")
    add("--shrink", type=int, default=3, metavar="N", help="failures to shrink (default: 3)")
    add("--tests", type=Path, default=ROOT / "target/fuzz", metavar="DIR", help="for shrunk tests")
    add("--known", type=Path, default=known_faults.LIST, metavar="FILE", help="faults of drivers")
    add("--mtlc", default=str(ROOT / "target/release/mtlc"), help="the compiler to test")
    return parser.parse_args()


def choose_seeds(arguments: argparse.Namespace) -> dict[str, range]:
    shares = {kind: SHARES.get(kind, 1) for kind in arguments.kind or trials.KINDS}
    each = arguments.total / sum(shares.values())
    counts = {kind: arguments.count or math.ceil(each * share) for kind, share in shares.items()}
    return {kind: range(arguments.first, arguments.first + n) for kind, n in counts.items()}


def judge(failure: Failure, known: Path) -> tuple[str, str]:
    """`FAILED`, `SKIPPED` or `KNOWN`, and a remark."""
    if failure.is_skipped:
        return "SKIPPED", ""
    if not failure.fingerprint:
        return "FAILED", ""
    driver, name = known_faults.driver(), f"{failure.kind}_{failure.seed}"
    if reason := known_faults.reason(known, driver, name, failure.fingerprint):
        return "KNOWN", f"\n  a fault of {driver}: {reason}"
    entry = f'{name} = "{failure.fingerprint}"'
    return "FAILED", f'\n  the CPU device is right; if "{driver}" is at fault, list {entry}'


def main() -> int:
    arguments = parse_arguments()
    seeds, mtlc = choose_seeds(arguments), os.path.abspath(arguments.mtlc)
    kinds = arguments.device or devices.kinds("cpu", "vulkan")
    batches = [
        (kind, own[n : n + BATCH]) for kind, own in seeds.items() for n in range(0, len(own), BATCH)
    ]
    batches.sort(key=lambda batch: batch[1].start)
    failed: dict[tuple[str, int], Failure] = {}
    skipped: dict[tuple[str, int], Failure] = {}
    known: dict[tuple[str, int], Failure] = {}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = pool.map(lambda batch: trials.try_seeds(mtlc, kinds, *batch), batches)
        for number, (found, (_, batch)) in enumerate(zip(outcomes, batches, strict=True), 1):
            for failure in found:
                verdict, remark = judge(failure, arguments.known)
                print(f"{verdict} {failure}{remark}", flush=True)
                tally = {"FAILED": failed, "SKIPPED": skipped, "KNOWN": known}[verdict]
                tally.setdefault((failure.kind, failure.seed), failure)
            if number % (2 * len(seeds)) == 0:
                print(f"up to seed {batch[-1]}: {len(failed)} failed", flush=True)
    count = sum(map(len, seeds.values()))
    summary = f"{count} programs, {len(failed)} failed, {len(skipped)} skipped"
    print(f"{summary}, {len(known)} known faults of the Vulkan driver", flush=True)
    for failure in list(failed.values())[: arguments.shrink]:
        program, share = trials.shrink(mtlc, failure)
        test = trials.write_test(program, failure, arguments.tests)
        print(f"Wrote {test}, with {share:.0%} of the program")
    return 1 if failed or len(skipped) > MOST_SKIPPED * count else 0


if __name__ == "__main__":
    sys.exit(main())

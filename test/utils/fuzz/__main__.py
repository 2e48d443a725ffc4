"""Compares mtlc's devices with independent references, on generated programs."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import trials
from .trials import BATCH, Failure

ROOT = Path(__file__).resolve().parents[3]
# With a larger share of programs skipped, the run shows too little.
MOST_SKIPPED = 0.05


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask fuzz programs", description=__doc__)
    add = parser.add_argument
    add("--kind", action="append", choices=trials.KINDS, help="generate these (default: all)")
    add("--device", action="append", choices=trials.DEVICES, help="default: cpu and vulkan")
    add("--first", type=int, default=0, metavar="SEED", help="the first seed (default: 0)")
    add("--count", type=int, default=600, help="programs of each kind (default: 600)")
    add("--jobs", "-j", type=int, default=os.cpu_count(), help="batches at a time")
    add("--shrink", type=int, default=3, metavar="N", help="failures to shrink (default: 3)")
    add("--tests", type=Path, default=ROOT / "target/fuzz", metavar="DIR", help="for shrunk tests")
    add("--mtlc", default=str(ROOT / "target/release/mtlc"), help="the compiler to test")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    seeds = range(arguments.first, arguments.first + arguments.count)
    kinds, mtlc = arguments.kind or trials.KINDS, os.path.abspath(arguments.mtlc)
    devices = arguments.device or trials.USUAL_DEVICES
    batches = [(kind, seeds[n : n + BATCH]) for n in range(0, len(seeds), BATCH) for kind in kinds]
    failed: dict[tuple[str, int], Failure] = {}
    skipped: dict[tuple[str, int], Failure] = {}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = pool.map(lambda batch: trials.try_seeds(mtlc, devices, *batch), batches)
        for number, (found, (_, batch)) in enumerate(zip(outcomes, batches, strict=True), 1):
            for failure in found:
                print(f"{'SKIPPED' if failure.is_excused else 'FAILED'} {failure}", flush=True)
                tally = skipped if failure.is_excused else failed
                tally.setdefault((failure.kind, failure.seed), failure)
            if number % (5 * len(kinds)) == 0:
                print(f"up to seed {batch[-1]}: {len(failed)} failed", flush=True)
    count = len(seeds) * len(kinds)
    print(f"{count} programs, {len(failed)} failed, {len(skipped)} skipped", flush=True)
    for failure in list(failed.values())[: arguments.shrink]:
        program, share = trials.shrink(mtlc, failure)
        test = trials.write_test(program, failure, arguments.tests)
        print(f"Wrote {test}, with {share:.0%} of the program")
    return 1 if failed or len(skipped) > MOST_SKIPPED * count else 0


if __name__ == "__main__":
    sys.exit(main())

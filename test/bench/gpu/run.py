"""Checks and times the kernels of mtlc, IREE and PyTorch on this machine's GPU."""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from . import programs, pytorch, report, tuning
from .programs import Program
from .pytorch import Problem

BUNDLE = Path(__file__).resolve().parents[1]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python3 {BUNDLE.name}", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="PROGRAM", help="run only these programs")
    add("--variants", type=Path, metavar="DIR", help="rank the PROGRAM@VARIANT.mtl1 files of DIR")
    add("--tune", type=float, metavar="S", help="measure what S seconds of tuning each gain")
    add("--show-held-out", action="store_true", help="print the held-out programs' rows too")
    add("--seconds", type=float, help="for each timing (default: 0.3, or 0.05 with --variants)")
    add("--timeout", type=float, default=10, help="seconds for one call (default: 10)")
    add("--torch-device", choices=["cuda", "cpu"], default="cuda", help="cpu suits lavapipe")
    return parser.parse_args()


class Bench:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.seconds: float = arguments.seconds or (0.05 if arguments.variants else 0.3)
        self.timeout: float = arguments.timeout
        self.torch_device: str = arguments.torch_device
        self.pytorch = pytorch.start(self.torch_device)
        self.vulkan_device = "no device"

    def measure(self, program: Program, files: list[Path]) -> tuple[list[float], float]:
        """The seconds for each executable, and for PyTorch. One that fails says why, and is NaN."""
        problem = Problem.of(program, self.torch_device)
        flags = ["--device=vulkan", "--benchmark=json", f"--function={program.name}"]
        flags += [f"--benchmark-time={self.seconds}", f"--timeout={self.timeout}"]
        with tempfile.TemporaryDirectory() as folder:
            flags += problem.save(Path(folder))
            command = [str(path) for path in [BUNDLE / "mtlc-run", *files]] + flags
            ran = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if ran.returncode < 0:
            print(
                f"error: {program.name}: signal {-ran.returncode} ended mtlc-run", file=sys.stderr
            )
        seconds = {}
        for timing in map(json.loads, ran.stdout.splitlines()):
            seconds[Path(timing["file"])] = timing["seconds"]
            self.vulkan_device = timing["device"]
        return [seconds.get(file, math.nan) for file in files], problem.time(self.seconds)


def compare(bench: Bench, chosen: list[Program], show_held_out: bool) -> bool:
    print(report.HEADER, flush=True)
    rows = []
    for program in chosen:
        files = [program.executable(BUNDLE, compiler) for compiler in ["mtlc", "iree"]]
        (ours, theirs), torch_seconds = bench.measure(program, files)
        rows.append(report.Row(program, ours, theirs, torch_seconds))
        if show_held_out or not program.is_held_out:
            print(rows[-1], flush=True)
    return print_verdicts(report.goals(rows))


def tune(bench: Bench, chosen: list[Program], limit: float) -> bool:
    print(tuning.HEADER, flush=True)
    rows = []
    for program in chosen:
        rows.append(tuning.measure(BUNDLE, program, limit, lambda *it: bench.measure(*it)[0]))
        print(rows[-1], flush=True)
    return print_verdicts(tuning.goals(rows, limit))


def print_verdicts(goals: list[tuple[bool, str]]) -> bool:
    print()
    for is_met, text in goals:
        print(f"{'PASS' if is_met else 'FAIL'}: {text}")
    return all(is_met for is_met, _ in goals)


def rank_variants(bench: Bench, chosen: list[Program], variants: list[Path]) -> bool:
    """The bundle's own build of each program takes part, as `(default)`."""
    are_right = True
    for program in chosen:
        files = {
            file.stem.partition("@")[2]: file
            for file in variants
            if file.stem.partition("@")[0] == program.name
        }
        if not files:
            continue
        files["(default)"] = program.executable(BUNDLE, "mtlc")
        times, torch_seconds = bench.measure(program, list(files.values()))
        print(f"{program.name}: PyTorch takes {torch_seconds * 1e6:.1f} us")
        ranked = sorted(zip(times, files, strict=True), key=lambda row: (math.isnan(row[0]), row))
        for seconds, name in ranked:
            figure = "FAILED" if math.isnan(seconds) else f"{seconds * 1e6:.1f}"
            print(f"{figure:>9} {name}", flush=True)
        are_right &= not any(map(math.isnan, times))
    return are_right


def main() -> int:
    arguments = parse_arguments()
    known = programs.read_list(BUNDLE)
    variants = sorted(arguments.variants.glob("*.mtl1")) if arguments.variants else []
    if arguments.variants and not variants:
        sys.exit(f"error: {arguments.variants} has no .mtl1 file")
    named = {*arguments.names, *(file.stem.partition("@")[0] for file in variants)}
    if unknown := named - {program.name for program in known}:
        sys.exit(f"error: the bundle has no program {', '.join(sorted(unknown))}")
    chosen = [
        program for program in known if not arguments.names or program.name in arguments.names
    ]

    if arguments.tune and not (BUNDLE / "tuning").is_dir():
        sys.exit("error: --tune needs a bundle that was prepared with --tuning")

    bench = Bench(arguments)
    if variants:
        is_good = rank_variants(bench, chosen, variants)
    elif arguments.tune:
        is_good = tune(bench, chosen, arguments.tune)
    else:
        is_good = compare(bench, chosen, arguments.show_held_out)
    print(f"\nVulkan on {bench.vulkan_device}; {bench.pytorch}.")
    if bench.torch_device == "cuda" and not bench.pytorch.endswith(bench.vulkan_device):
        sys.exit("error: Vulkan and PyTorch did not use the same GPU")
    return 0 if is_good else 1

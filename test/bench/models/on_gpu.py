"""Checks a bundle's models on this machine's GPU, and times them against IREE's Apple profile."""

import argparse
import json
import statistics
import subprocess
import tarfile
import tempfile
from pathlib import Path

from .cases import check, input_flags

BUNDLE = Path(__file__).resolve().parents[1]
LEAST_SPEEDUP = {"minilm": 1.5}


def time_mtlc(run: list[str], case: Path) -> float:
    timing = json.loads(
        subprocess.check_output(
            [*run, *input_flags(case), "--benchmark=json", "--benchmark-time=1"]
        )
    )
    print(
        f"  mtlc: {timing['latency_seconds'] * 1e6:.0f} us, "
        f"of which {timing['seconds'] * 1e6:.0f} on {timing['device']}"
    )
    return float(timing["latency_seconds"])


def time_iree(flags: list[str], case: Path) -> float:
    command = [str(BUNDLE / "iree-benchmark-module"), *flags, *input_flags(case, "@")]
    command += ["--benchmark_format=json", "--time_unit=us"]
    command += ["--benchmark_repetitions=5", "--benchmark_min_time=0.2s"]
    runs = json.loads(subprocess.check_output(command))["benchmarks"]
    median = statistics.median(run["real_time"] for run in runs if run["run_type"] == "iteration")
    print(f"  IREE: {median:.0f} us")
    return float(median) / 1e6


def measure(folder: Path, case: Path) -> bool:
    name, module = folder.name, folder / "apple.vmfb"
    run = [str(BUNDLE / "mtlc-run"), str(folder / "model.mtl1"), "--device=vulkan"]
    if not check(name, case, run):
        return False
    ours = time_mtlc(run, case)
    if not module.exists():
        return True
    flags = [f"--module={module}", "--device=vulkan", "--function=main"]
    if not check(f"IREE's {name}", case, [str(BUNDLE / "iree-run-module"), *flags], "@"):
        return name not in LEAST_SPEEDUP
    speedup, goal = time_iree(flags, case) / ours, LEAST_SPEEDUP.get(name, 0)
    print(f"  mtlc is {speedup:.2f} times as fast" + (f" (goal {goal})" if goal else ""))
    return speedup >= goal


def main() -> int:
    argparse.ArgumentParser(prog=f"python3 {BUNDLE.name}", description=__doc__).parse_args()
    outcomes = []
    for path in sorted(BUNDLE.glob("*.tar.xz")):
        with tempfile.TemporaryDirectory() as parent, tarfile.open(path) as archive:
            archive.extractall(parent, filter="data")
            [folder] = Path(parent).iterdir()
            outcomes += [measure(folder, case) for case in sorted(folder.glob("cases/*"))]
    is_good = bool(outcomes) and all(outcomes)
    print("PASS" if is_good else "FAIL")
    return 0 if is_good else 1

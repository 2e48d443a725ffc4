"""Checks and times hand-written kernels through mtlc, and against the same source without it."""

import argparse
import hashlib
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import opencl, report
from .builds import VENDOR, Build
from .trial import Trial

BUNDLE = Path(__file__).resolve().parents[1]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python3 {BUNDLE.name}", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="KERNEL", help="run only these kernels, in this order")
    add("--show-held-out", action="store_true", help="print the held-out kernels' rows too")
    add("--seconds", type=float, default=0.05, help="for each timing (default: %(default)s)")
    add(
        "--data", type=Path, metavar="DIR", help="keep inputs and verdicts on values for later runs"
    )
    add("--check-only", action="store_true", help="check the values, and time nothing")
    add("--small", action="store_true", help="use tiny inputs, for a trial without a GPU")
    add("--opencl-device", choices=["gpu", "cpu"], default="gpu", help="cpu suits PoCL")
    return parser.parse_args()


def fingerprint(arguments: argparse.Namespace) -> str:
    """Verdicts hold only for the same bundle, sizes and device."""
    digest = hashlib.blake2b(f"{arguments.small} {arguments.opencl_device}".encode(), digest_size=8)
    files = [BUNDLE / "mtlc-run", *BUNDLE.glob("builds/**/*"), *BUNDLE.glob("handwritten/**/*")]
    for file in sorted(files):
        if file.is_file() and file.suffix != ".pyc":
            digest.update(file.read_bytes())
    return digest.hexdigest()


def compare(arguments: argparse.Namespace, data: Path) -> bool:
    builds = Build.all_in(BUNDLE)
    known = [build.kernel for build in sorted(builds, key=lambda build: build.is_held_out)]
    if unknown := set(arguments.names) - set(known):
        sys.exit(f"error: the bundle has no kernel {', '.join(sorted(unknown))}")
    trials = []
    for kernel in dict.fromkeys(arguments.names or known):
        own = {it for build in builds if build.kernel == kernel for it in [build, build.peer]}
        trials.append(Trial(kernel, sorted(own), BUNDLE, data / kernel))
    needs_vendor = any(build.form == VENDOR for trial in trials for build in trial.builds)
    vendor = opencl.Device(arguments.opencl_device) if needs_vendor else None

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        are_right = list(pool.map(lambda trial: trial.check(vendor, arguments.small), trials))
    if arguments.check_only:
        print(f"{sum(are_right)} of {len(trials)} kernels are right in every form")
        return all(are_right)

    print(report.HEADER, flush=True)
    rows = []
    for trial in trials:
        times = trial.time(vendor, arguments.seconds)
        for build in trial.builds:
            if build != build.peer:
                rows.append(report.Row(build, times[build], times[build.peer]))
                if arguments.show_held_out or not build.is_held_out:
                    print(rows[-1], flush=True)
    print()
    goals = report.goals(rows)
    for is_met, text in goals:
        print(f"{'PASS' if is_met else 'FAIL'}: {text}")

    vulkan = max(trial.vulkan_device for trial in trials) or "no device"
    print(
        f"\nVulkan on {vulkan}"
        + (f"; OpenCL on {vendor.name}, {vendor.driver}." if vendor else ".")
    )
    if vendor and arguments.opencl_device == "gpu" and vendor.name != vulkan:
        sys.exit("error: Vulkan and OpenCL did not use the same GPU")
    return all(is_met for is_met, _ in goals)


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        data = arguments.data / fingerprint(arguments) if arguments.data else Path(folder)
        try:
            return 0 if compare(arguments, data) else 1
        except opencl.Error as error:
            sys.exit(f"error: {error}")

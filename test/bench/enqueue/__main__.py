"""Times the launch of a tiny kernel on mtlc's OpenCL platform and on another, in turns."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
MEASURES = [
    "Setting the arguments and enqueueing",
    "A launch in a long chain",
    "A launch and a wait",
]
# On a GPU, against its vendor's platform.
MOST_RATIO = 2.0


def microseconds(host: Path, platform: str, device: str) -> list[float]:
    environment = os.environ | {"OCL_ICD_VENDORS": platform, "MTLC_DEVICE": device}
    return [*map(float, subprocess.check_output([host], env=environment).split())]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.enqueue", description=__doc__)
    add = parser.add_argument
    add("--peer", default="/etc/OpenCL/vendors/pocl.icd", help="its .icd file (default: PoCL's)")
    add("--device", default="cpu", help="mtlc's device (default: cpu)")
    add("--tools", type=Path, default=ROOT / "target/release", help="the folder of the platform")
    add("--runs", type=int, default=5)
    arguments = parser.parse_args()
    platforms = [str(arguments.tools.absolute() / "libmtlc_opencl.so"), arguments.peer]
    with tempfile.TemporaryDirectory() as folder:
        host, shared = Path(folder, "host"), ROOT / "test/runtime/opencl/Inputs"
        source = Path(__file__).with_name("host.c")
        subprocess.check_call(["cc", "-O2", "-I", shared, source, "-lOpenCL", "-o", host])
        runs = [
            [microseconds(host, platform, arguments.device) for platform in platforms]
            for _ in range(arguments.runs)
        ]
    print("| Microseconds | mtlc | Peer | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for index, measure in enumerate(MEASURES):
        ours, theirs = (statistics.median(run[side][index] for run in runs) for side in [0, 1])
        ratios.append(ours / theirs)
        print(f"| {measure} | {ours:.2f} | {theirs:.2f} | {ratios[-1]:.2f} |")
    if arguments.device != "cpu" and ratios[0] > MOST_RATIO:
        sys.exit(f"error: enqueueing may cost at most {MOST_RATIO:g} times the vendor's")
    return 0


if __name__ == "__main__":
    sys.exit(main())

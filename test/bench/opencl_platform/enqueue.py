"""Times the launch of a tiny kernel on two platforms, in turns."""

import os
import statistics
import subprocess
from pathlib import Path

KERNEL = Path(__file__).with_name("kernels") / "add"
MEASURES = [
    "Setting the arguments and enqueueing",
    "A launch in a long chain",
    "A launch and a wait",
]
MOST_RATIO = 2.0


def microseconds(host: Path, vendors: str, form: str) -> list[float]:
    environment = os.environ | {"OCL_ICD_VENDORS": vendors}
    printed = subprocess.check_output([host, KERNEL.with_suffix(form)], env=environment)
    return [*map(float, printed.split())]


def compare(host: Path, ours: str, peer: str, count: int) -> bool:
    """`ours` and `peer` are values of OCL_ICD_VENDORS."""
    runs = [
        [microseconds(host, ours, ".binary"), microseconds(host, peer, ".cl")] for _ in range(count)
    ]
    print("| Microseconds | mtlc | Peer | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for index, measure in enumerate(MEASURES):
        own, other = (statistics.median(run[side][index] for run in runs) for side in [0, 1])
        ratios.append(own / other)
        print(f"| {measure} | {own:.2f} | {other:.2f} | {ratios[-1]:.2f} |")
    verdict = "PASS" if ratios[0] <= MOST_RATIO else "FAIL"
    print(f"\n{verdict}: enqueueing takes {ratios[0]:.2f} of the peer's time (goal {MOST_RATIO})")
    return verdict == "PASS"

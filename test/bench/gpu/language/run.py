"""Checks and times the kernels of language models on this machine's GPU."""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import report
from .catalog import CASES, select

BUNDLE = Path(__file__).resolve().parents[3]
# For each program, the seconds of each peer.
Times = dict[str, dict[str, float]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python3 {BUNDLE.name}", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="PROGRAM", help="run only these programs; * matches any text")
    add("--data", type=Path, metavar="DIR", help="keep the inputs and expected results there")
    add("--prepare", action="store_true", help="time nothing; fill --data, and warm the caches")
    add("--peers", choices=["both", "eager", "none"], default="both", help="the peers to time")
    add("--peer-times", type=Path, metavar="FILE", help="reuse the times in FILE, and add to it")
    add("--show-held-out", action="store_true", help="print the held-out programs' rows too")
    add("--seconds", type=float, default=0.2, help="for each timing (default: 0.2)")
    add("--torch-device", choices=["cuda", "cpu"], default="cuda", help="cpu suits lavapipe")
    return parser.parse_args()


def run_mtlc(name: str, data: Path, *flags: str) -> list[str]:
    """Checks the program's executable and each `PROGRAM@VARIANT.mtl1`, and gives what is printed."""
    files = [BUNDLE / "mtlc" / f"{name}.mtl1", *sorted(BUNDLE.glob(f"mtlc/{name}@*.mtl1"))]
    values = json.loads((data / name / "flags.json").read_text())
    command = [*map(str, [BUNDLE / "mtlc-run", *files]), "--device=vulkan", "--timeout=10"]
    command += [*values, *flags]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def time_peers(arguments: argparse.Namespace, names: list[str], gpu: str) -> Times:
    path = arguments.peer_times
    stored: dict[str, Times] = json.loads(path.read_text()) if path and path.exists() else {}
    times = stored.setdefault(gpu, {})
    compiles = arguments.peers == "both"
    # A program with dynamic sizes has the peers of the one with fixed sizes.
    twins = {name: CASES[name].fixed or name for name in names}
    needed = "compiled" if compiles else "eager"
    missing = [it for it in dict.fromkeys(twins.values()) if needed not in times.get(it, {})]
    if missing and arguments.peers != "none":
        from . import peers

        settings = [arguments.torch_device, compiles, arguments.seconds]
        for description, found in peers.in_parallel(peers.time_share, missing, *settings):
            if arguments.torch_device == "cuda" and not description.endswith(gpu):
                sys.exit(f"error: Vulkan used {gpu}, but the peer is {description}")
            times |= found
        print(f"The peer is {description}.")
        if path:
            path.write_text(json.dumps(stored, indent=1))
    return {name: times.get(twin, {}) for name, twin in twins.items()}


def measure(arguments: argparse.Namespace, names: list[str], data: Path) -> bool:
    shown = [name for name in names if arguments.show_held_out or not CASES[name].is_held_out]
    seconds, gpu = {}, "no device"
    for name in names:
        flags = ["--benchmark=json", f"--benchmark-time={arguments.seconds}"]
        for timing in map(json.loads, run_mtlc(name, data, *flags)):
            stem, gpu = Path(timing["file"]).stem, timing["device"]
            seconds[stem] = timing["seconds"]
            if name in shown:
                print(f"{stem}: {seconds[stem] * 1e6:.1f} us", flush=True)
    times = time_peers(arguments, names, gpu)
    rows = {name: report.Row(seconds.get(name, math.nan), **times[name]) for name in names}
    print(f"\nVulkan on {gpu}.\n\n{report.HEADER}")
    print(*(rows[name].text(name) for name in shown), "", sep="\n")
    goals = report.goals(rows)
    for is_met, text in goals:
        print(f"{'PASS' if is_met else 'FAIL'}: {text}")
    return all(is_met for is_met, _ in goals)


def main() -> int:
    arguments = parse_arguments()
    built = [name for name in CASES if (BUNDLE / "mtlc" / f"{name}.mtl1").exists()]
    names = select(arguments.names, built)
    with tempfile.TemporaryDirectory() as temporary:
        data = (arguments.data or Path(temporary)).resolve()
        missing = [name for name in names if not (data / name / "flags.json").exists()]
        # Importing PyTorch takes seconds, which a run on stored data and times is spared.
        if missing or arguments.prepare:
            from . import peers
        if missing:
            peers.in_parallel(peers.save_share, missing, arguments.torch_device, data)
        if not arguments.prepare:
            return 0 if measure(arguments, names, data) else 1
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda name: run_mtlc(name, data), names))
        if arguments.peers == "both":
            twins = list(dict.fromkeys(CASES[name].fixed or name for name in names))
            peers.in_parallel(peers.warm_share, twins, arguments.torch_device)
    return 0

"""Times calls from Python and from C in turns, and watches memory and results over many calls.

Usage: python -m bench.python [TOOLS]

TOOLS is the folder of the build, by default target/release. MTLC_DEVICE chooses the device.
"""

import ctypes
import importlib
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import python_package

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
MOST_EXTRA_MICROSECONDS = 10
ROUNDS, CALLS_PER_ROUND = 100, 20
MANY_CALLS, MOST_GROWTH_KIB = 100_000, 1024
THREADS = 8


def load_in_c(executable: Path, tools: Path) -> Callable[[int], int]:
    """Gives the function that times one call from C."""
    library = executable.with_name("calls.so")
    flags = [f"-I{ROOT}/crates/mtlc-capi/include", f"-L{tools}", f"-Wl,-rpath,{tools}", "-lmtlc"]
    subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", HERE / "calls.c", "-o", library, *flags], check=True
    )
    loaded = ctypes.CDLL(str(library))
    loaded.load(bytes(executable))
    loaded.time_call.restype = ctypes.c_int64
    return loaded.time_call


def time_in_python(call: Callable[[], object]) -> int:
    start = time.perf_counter_ns()
    call()
    return time.perf_counter_ns() - start


def compare_calls(module: Any, time_in_c: Callable[[int], int]) -> bool:
    x, y = np.arange(1, 5, dtype=np.float32), np.arange(5, 9, dtype=np.float32)
    kept = module.device.array(x)
    # In the order of calls.c.
    calls: dict[str, Callable[[], object]] = {
        "A function that launches nothing": lambda: module.same(x),
        "A function on two host arrays": lambda: module.add(x, y),
        "The same, all on the device": lambda: module.add(kept, kept, on_device=True),
        "A kernel on a host array and a number": lambda: module.scale(x, 1.0, threadgroups=1),
        "The same on a device array": lambda: module.scale(kept, 1.0, threadgroups=1),
    }
    print(f"| Call on {module.device.name} | From C, us | From Python | More |\n|---|--:|--:|--:|")
    extras = []
    for index, (name, call) in enumerate(calls.items()):
        in_c, in_python = [], []
        for _ in range(ROUNDS):
            in_c += [time_in_c(index) for _ in range(CALLS_PER_ROUND)]
            in_python += [time_in_python(call) for _ in range(CALLS_PER_ROUND)]
        c, python = statistics.median(in_c) / 1000, statistics.median(in_python) / 1000
        print(f"| {name} | {c:.1f} | {python:.1f} | {python - c:.1f} |")
        extras.append(python - c)
    return max(extras) <= MOST_EXTRA_MICROSECONDS


def peak_kibibytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak // 1024 if sys.platform == "darwin" else peak


def count_wrong(module: Any, numbers: range) -> int:
    """Makes a call for each number, with results of changing sizes."""
    wrong = 0
    for number in numbers:
        x = np.arange(number, number + 1 + number % 200, dtype=np.float32)
        wrong += not np.array_equal(module.add(x, x, on_device=number % 2 == 0), 2 * x)
    return wrong


def watch_memory(module: Any) -> bool:
    wrong = count_wrong(module, range(1000))
    before = peak_kibibytes()
    wrong += count_wrong(module, range(MANY_CALLS))
    growth = peak_kibibytes() - before
    print(f"\n{MANY_CALLS} calls with dynamic results: {wrong} wrong, {growth} KiB more memory")
    return wrong == 0 and growth <= MOST_GROWTH_KIB


def share_between_threads(module: Any) -> bool:
    shares = [range(first, 1000 * THREADS, THREADS) for first in range(THREADS)]
    with ThreadPoolExecutor(THREADS) as pool:
        wrong = sum(pool.map(lambda numbers: count_wrong(module, numbers), shares))
    print(f"{THREADS} threads with 1000 calls each: {wrong} wrong")
    return wrong == 0


def main() -> None:
    tools = Path(sys.argv[1]).absolute() if len(sys.argv) > 1 else ROOT / "target/release"
    with tempfile.TemporaryDirectory() as folder:
        python_package.lay_out(Path(folder), tools)
        sys.path.insert(0, folder)
        mtlc = importlib.import_module("mtlc")
        executable = Path(folder, "program.mtl1")
        module = mtlc.compile(HERE / "program.mlir", output=executable, gpu_family="mac2")
        goals = {
            f"a call costs at most {MOST_EXTRA_MICROSECONDS} us more than from C": compare_calls(
                module, load_in_c(executable, tools)
            ),
            f"results are right, and memory grows by at most {MOST_GROWTH_KIB} KiB": watch_memory(
                module
            ),
            "threads get right results": share_between_threads(module),
        }
    if missed := [goal for goal, is_met in goals.items() if not is_met]:
        sys.exit(f"missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()

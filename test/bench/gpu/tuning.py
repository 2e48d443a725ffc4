"""Measures what `mtlc tune` gains on each program, with values checked and times taken in turns."""

import dataclasses
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from .programs import Program

LEAST_GAINS = {"matmul_ragged": 0.15, "weight_gradient": 0.15}
# Two timings of one executable differ by up to this much.
NOISE = 0.02
TURNS = 3
HEADER = (
    "| Program         | Search s | Default us | Tuned us | Time saved |\n"
    "|-----------------|---------:|-----------:|---------:|-----------:|"
)


@dataclasses.dataclass(frozen=True)
class Row:
    """All in seconds. NaN stands for a failure or a wrong result, and meets no goal."""

    name: str
    search: float
    default: float
    tuned: float

    @property
    def gain(self) -> float:
        return 1 - self.tuned / self.default

    def __str__(self) -> str:
        return (
            f"| {self.name:<15} | {self.search:8.1f} | {self.default * 1e6:10.1f} "
            f"| {self.tuned * 1e6:8.1f} | {self.gain:10.1%} |"
        )


def measure(
    bundle: Path,
    program: Program,
    limit: float,
    timings: Callable[[Program, list[Path]], list[float]],
) -> Row:
    folder = bundle / "tuning"
    source, tuning = folder / f"{program.name}.mlir", folder / f"{program.name}.tuning"
    flags = (folder / "flags").read_text().split()
    inputs = [f"--input={'x'.join(map(str, shape))}x{program.element}" for shape in program.shapes]
    tuning.unlink(missing_ok=True)
    start = time.monotonic()
    search = ["tune", str(source), *inputs, "--device=vulkan", f"--seconds={limit}", f"-o={tuning}"]
    subprocess.run([folder / "mtlc", *search, *flags], check=True, stdout=subprocess.DEVNULL)
    seconds = time.monotonic() - start

    tuned = program.executable(bundle, "tuning")
    build = ["compile", str(source), "-q", f"--tuning={tuning}", f"-o={tuned}"]
    build += ["--metallib=never", f"--emit=spirv={tuned.with_suffix('')}"]
    subprocess.run([folder / "mtlc", *build, *flags], check=True)
    # A file is known by its path, so each turn has a spelling of its own.
    files = [program.executable(bundle, "mtlc"), tuned]
    turns = [
        bundle.joinpath(*["tuning/.."] * n, f.parent.name, f.name)
        for n in range(TURNS)
        for f in files
    ]
    times = timings(program, turns)
    # The sum is NaN if any turn failed.
    default, best = (statistics.median(times[side::2]) + 0 * sum(times) for side in [0, 1])
    return Row(program.name, seconds, default, best)


def goals(rows: list[Row], limit: float) -> list[tuple[bool, str]]:
    slower = [row.name for row in rows if not row.gain >= -NOISE]
    late = [row.name for row in rows if row.search > limit + 1]
    found = [
        (not slower, f"slower after tuning: {', '.join(slower) or 'none'}"),
        (not late, f"searches over {limit:g} s: {', '.join(late) or 'none'}"),
    ]
    for row in rows:
        if least := LEAST_GAINS.get(row.name):
            text = f"{row.name} takes {row.gain:.1%} less time (goal {least:.0%})"
            found.append((row.gain >= least, text))
    return found

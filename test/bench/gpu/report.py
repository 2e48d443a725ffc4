"""The benchmark's table, and its goals."""

import dataclasses
import math
import statistics
from collections.abc import Iterable

from .programs import Program

LEAST_MEAN_SPEEDUP = 3.0
LEAST_SPEEDUP = 0.95
LEAST_HELD_OUT_SPEEDUP = 2.0
MEMORY_BOUND = ["add", "matvec", "softmax", "sum", "transpose", "bias_gelu"]
MOST_OF_PYTORCH = {**dict.fromkeys(MEMORY_BOUND, 1.15), "matmul": 1.4}

HEADER = (
    "| Program         |  mtlc us |  IREE us | PyTorch us | IREE / mtlc | mtlc / PyTorch |\n"
    "|-----------------|---------:|---------:|-----------:|------------:|---------------:|"
)


@dataclasses.dataclass(frozen=True)
class Row:
    """Seconds for one call. NaN stands for a failure or a wrong result, and meets no goal."""

    program: Program
    mtlc: float
    iree: float
    pytorch: float

    @property
    def speedup(self) -> float:
        return self.iree / self.mtlc

    @property
    def of_pytorch(self) -> float:
        return self.mtlc / self.pytorch

    def __str__(self) -> str:
        return (
            f"| {self.program.name:<15} | {self.mtlc * 1e6:8.1f} | {self.iree * 1e6:8.1f} "
            f"| {self.pytorch * 1e6:10.1f} | {self.speedup:11.2f} | {self.of_pytorch:14.2f} |"
        )


def goals(rows: list[Row]) -> list[tuple[bool, str]]:
    """Whether each goal that concerns `rows` is met, and its figures."""
    tuned = [row for row in rows if not row.program.is_held_out]
    held_out = [row for row in rows if row.program.is_held_out]
    found = []
    if tuned:
        mean = geometric_mean(row.speedup for row in tuned)
        slow = [row.program.name for row in tuned if not row.speedup >= LEAST_SPEEDUP]
        text = (
            f"against IREE, the geometric mean of {len(tuned)} is {mean:.2f} "
            f"(goal {LEAST_MEAN_SPEEDUP}); under {LEAST_SPEEDUP}: {', '.join(slow) or 'none'}"
        )
        found.append((mean >= LEAST_MEAN_SPEEDUP and not slow, text))
    if bounded := [row for row in tuned if row.program.name in MOST_OF_PYTORCH]:
        mean = geometric_mean(row.of_pytorch for row in bounded)
        slow = [
            f"{row.program.name} {row.of_pytorch:.2f} (goal {most})"
            for row in bounded
            if not row.of_pytorch <= (most := MOST_OF_PYTORCH[row.program.name])
        ]
        text = (
            f"of PyTorch's time, the geometric mean of {len(bounded)} is {mean:.2f}; "
            f"over their goals: {', '.join(slow) or 'none'}"
        )
        found.append((not slow, text))
    if held_out:
        mean = geometric_mean(row.speedup for row in held_out)
        # One shape that suits IREE very badly can carry the mean.
        median = math.nan if math.isnan(mean) else statistics.median(r.speedup for r in held_out)
        text = (
            f"held out, against IREE, the geometric mean of {len(held_out)} is {mean:.2f} "
            f"(goal {LEAST_HELD_OUT_SPEEDUP}), and the median is {median:.2f}"
        )
        found.append((mean >= LEAST_HELD_OUT_SPEEDUP, text))
    return found


def geometric_mean(ratios: Iterable[float]) -> float:
    return math.exp(statistics.fmean(map(math.log, ratios)))

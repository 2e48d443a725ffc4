"""The table of the language-model kernels, and their goals."""

import math
from dataclasses import dataclass

from ..report import geometric_mean
from .catalog import CASES, LEAST_OF_F16_BANDWIDTH, MOST_HELD_OUT, MOST_OF_FIXED

HEADER = (
    "| Program            |  mtlc us | PyTorch us | torch.compile us | mtlc / better |\n"
    "|--------------------|---------:|-----------:|-----------------:|--------------:|"
)


@dataclass(frozen=True)
class Row:
    """Seconds for one call. NaN stands for a failure or no timing, and meets no goal."""

    mtlc: float
    eager: float = math.nan
    compiled: float = math.nan

    @property
    def of_better(self) -> float:
        return self.mtlc / (self.compiled if self.compiled < self.eager else self.eager)

    def text(self, name: str) -> str:
        return (
            f"| {name:<18} | {self.mtlc * 1e6:8.1f} | {self.eager * 1e6:10.1f} "
            f"| {self.compiled * 1e6:16.1f} | {self.of_better:13.2f} |"
        )


def goals(rows: dict[str, Row]) -> list[tuple[bool, str]]:
    """Whether each goal that concerns `rows` is met, and its figures."""
    found = []
    for name, row in rows.items():
        case = CASES[name]
        if math.isnan(row.mtlc):
            found.append((False, f"{name} failed"))
            continue
        if (most := case.most_of_pytorch) and not math.isnan(row.eager):
            ratio = row.mtlc / row.eager
            found.append((ratio <= most, f"{name}: {ratio:.2f} of PyTorch's time (goal {most})"))
        if case.fixed and case.fixed in rows:
            ratio = row.mtlc / rows[case.fixed].mtlc
            text = f"{name}: {ratio:.2f} of the time with fixed sizes (goal {MOST_OF_FIXED})"
            found.append((ratio <= MOST_OF_FIXED, text))
        if (wide := case.unquantized) and wide in rows:
            ratio = (case.input_bytes / row.mtlc) / (CASES[wide].input_bytes / rows[wide].mtlc)
            text = f"{name}: {ratio:.2f} of the bandwidth with f16 (goal {LEAST_OF_F16_BANDWIDTH})"
            found.append((ratio >= LEAST_OF_F16_BANDWIDTH, text))
    if held_out := [row for name, row in rows.items() if CASES[name].is_held_out]:
        has_both = not any(math.isnan(row.compiled) for row in held_out)
        mean = geometric_mean(row.of_better for row in held_out)
        text = (
            f"held out, of {'the better peer' if has_both else 'PyTorch alone'}, "
            f"the geometric mean of {len(held_out)} is {mean:.2f} (goal {MOST_HELD_OUT})"
        )
        found.append((has_both and mean <= MOST_HELD_OUT, text))
    return found

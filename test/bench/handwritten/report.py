"""The benchmark's table, and its goals."""

import dataclasses
import math
import statistics

from .builds import LANGUAGES, Build

MOST_MEAN_OF_VENDOR = 1.05
MOST_OF_VENDOR = 1.5
MOST_OF_UNCHECKED = 1.15

HEADER = (
    "| Kernel          | Form                 |  mtlc us |  Peer us | mtlc / peer |\n"
    "|-----------------|----------------------|---------:|---------:|------------:|"
)


@dataclasses.dataclass(frozen=True)
class Row:
    """Seconds for one call. NaN stands for a failure or a wrong result, and meets no goal."""

    build: Build
    mtlc: float
    peer: float

    @property
    def ratio(self) -> float:
        return self.mtlc / self.peer

    def __str__(self) -> str:
        form = f"{LANGUAGES.get(self.build.form, self.build.form)} {self.build.variant}"
        return (
            f"| {self.build.kernel:<15} | {form:<20} | {self.mtlc * 1e6:8.1f} "
            f"| {self.peer * 1e6:8.1f} | {self.ratio:11.2f} |"
        )


def goals(rows: list[Row]) -> list[tuple[bool, str]]:
    """Whether each goal that concerns `rows` is met, and its figures. Variants need only be right."""
    own = [row for row in rows if not row.build.variant]
    found = []
    if opencl := [row for row in own if row.build.form == "cl"]:
        text = f"of the vendor's time, the geometric mean of {len(opencl)} is {mean(opencl):.2f}"
        text += f" (goal {MOST_MEAN_OF_VENDOR})"
        if held_out := [row for row in opencl if row.build.is_held_out]:
            text += f", and of the {len(held_out)} held out {mean(held_out):.2f}"
        found.append((mean(opencl) <= MOST_MEAN_OF_VENDOR, text))
        found.append(none_over(opencl, MOST_OF_VENDOR, "the vendor's time"))
    if shaders := [row for row in own if row.build.form != "cl"]:
        found.append(none_over(shaders, MOST_OF_UNCHECKED, "the time of unchecked SPIR-V"))
    if failed := [str(row.build) for row in rows if row.build.variant and math.isnan(row.ratio)]:
        found.append((False, f"variants without a time: {', '.join(failed)}"))
    return found


def mean(rows: list[Row]) -> float:
    return math.exp(statistics.fmean(math.log(row.ratio) for row in rows))


def none_over(rows: list[Row], most: float, peer: str) -> tuple[bool, str]:
    slow = [row.build for row in rows if not row.ratio <= most]
    names = ["one held out" if build.is_held_out else str(build) for build in slow]
    return not slow, f"of {len(rows)}, over {most} times {peer}: {', '.join(names) or 'none'}"

"""The benchmark's table, and its goals."""

import dataclasses
import math
import statistics

LEAST_MEAN_SPEEDUP = 1.25

HEADER = (
    "| Decoder          | Dispatches | Token us | llama.cpp us | torch.compile us "
    "| Prompt ms | llama.cpp ms |\n"
    "|------------------|-----------:|---------:|-------------:|-----------------:"
    "|----------:|-------------:|"
)


@dataclasses.dataclass(frozen=True)
class Row:
    """Seconds by the host's clock. NaN stands for a wrong result or no timing, and meets no goal."""

    name: str
    dispatches: int
    token: float
    llama_token: float
    torch_token: float
    prompt: float
    llama_prompt: float

    def __str__(self) -> str:
        return (
            f"| {self.name:<16} | {self.dispatches:10} | {self.token * 1e6:8.0f} "
            f"| {self.llama_token * 1e6:12.0f} | {self.torch_token * 1e6:16.0f} "
            f"| {self.prompt * 1e3:9.1f} | {self.llama_prompt * 1e3:12.1f} |"
        )


def goals(rows: list[Row]) -> list[tuple[bool, str]]:
    """Whether each goal is met, and its figures."""
    mean = math.exp(statistics.fmean(math.log(row.llama_token / row.token) for row in rows))
    tokens = [row.name for row in rows if not row.token <= row.llama_token]
    prompts = [row.name for row in rows if not row.prompt <= row.llama_prompt]
    speedup = f"a token is {mean:.2f} times as fast as llama.cpp's (goal {LEAST_MEAN_SPEEDUP})"
    return [
        (
            mean >= LEAST_MEAN_SPEEDUP and not tokens,
            f"{speedup}; slower: {', '.join(tokens) or 'none'}",
        ),
        (not prompts, f"prompts slower than llama.cpp's: {', '.join(prompts) or 'none'}"),
    ]

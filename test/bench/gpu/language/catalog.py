"""The programs, their inputs and their goals."""

import dataclasses
import fnmatch
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass

from . import sources
from .sources import Size

MOST_OF_FIXED = 1.25
LEAST_OF_F16_BANDWIDTH = 0.6
MOST_HELD_OUT = 0.9
BYTES = {"f32": 4, "f16": 2, "bytes": 1, "shares": 4, "rows": 8, "distinct rows": 8}


@dataclass(frozen=True)
class Input:
    """`kind` is a key of BYTES. Floats are normal, shares sum to about 1, and rows are indices."""

    kind: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Case:
    # The function of `peers.FUNCTIONS` that computes the same.
    peer: str
    source: str
    inputs: list[Input]
    # Its arguments after the inputs.
    settings: tuple[int, ...] = ()
    # Of an element's own size plus the typical one.
    tolerance: float = 1e-4
    # The most time that it may take, as a multiple of that of PyTorch's eager ops.
    most_of_pytorch: float | None = None
    # The same program with fixed sizes, or with weights in f16.
    fixed: str | None = None
    unquantized: str | None = None
    is_held_out: bool = False

    @property
    def input_bytes(self) -> int:
        return sum(BYTES[it.kind] * math.prod(it.shape) for it in self.inputs)


def on_rows(source: Callable[[Size, Size], str], rows: int, length: int, dynamic: bool) -> Case:
    text = source("?", "?") if dynamic else source(rows, length)
    inputs = [Input("shares" if source is sources.cumsum else "f32", (rows, length))]
    inputs += [Input("f32", (length,))] if source is sources.rms_norm else []
    return Case(source.__name__, text, inputs)


def argmax(rows: int, length: int, dynamic: bool = False) -> Case:
    return dataclasses.replace(on_rows(sources.argmax, rows, length, dynamic), most_of_pytorch=1.5)


def cumsum(rows: int, length: int, dynamic: bool = False) -> Case:
    return dataclasses.replace(on_rows(sources.cumsum, rows, length, dynamic), most_of_pytorch=1.5)


def softmax(rows: int, length: int, dynamic: bool = False) -> Case:
    return on_rows(sources.softmax, rows, length, dynamic)


def rms_norm(rows: int, length: int, dynamic: bool = False) -> Case:
    return on_rows(sources.rms_norm, rows, length, dynamic)


def sort(rows: int, length: int) -> Case:
    inputs = [Input("f32", (rows, length))]
    return Case("sort", sources.sort(rows, length), inputs, most_of_pytorch=3)


def topk(rows: int, length: int, kept: int) -> Case:
    inputs = [Input("f32", (rows, length))]
    return Case("topk", sources.sort(rows, length, kept), inputs, (kept,), most_of_pytorch=1.5)


def scatter(rows: int, width: int, updates: int, adds: bool = False) -> Case:
    indices = Input("rows" if adds else "distinct rows", (updates, 1))
    inputs = [Input("f32", (rows, width)), indices, Input("f32", (updates, 1, width))]
    source = sources.scatter(rows, width, updates, adds)
    return Case("scatter", source, inputs, (adds,), most_of_pytorch=1.5)


def linear(rows: int, columns: int, depth: int, dynamic: bool = False) -> Case:
    inputs = [Input("f16", (rows, depth)), Input("f16", (columns, depth))]
    return Case("linear", sources.linear("?" if dynamic else rows, columns, depth), inputs)


def linear_q4(rows: int, columns: int, depth: int, unquantized: str | None = None) -> Case:
    weights = [Input("bytes", (columns, depth // 2)), Input("f16", (columns, depth // 32))]
    inputs = [Input("f16", (rows, depth)), *weights]
    # The source rounds each weight to f16.
    source = sources.linear_q4(rows, columns, depth)
    return Case("linear_q4", source, inputs, tolerance=2e-3, unquantized=unquantized)


def attention(heads: int, queries: int, keys: int, width: int) -> Case:
    inputs = [Input("f32", (heads, length, width)) for length in [queries, keys, keys]]
    source = sources.attention(heads, queries, keys, width)
    return Case("attention", source, inputs, most_of_pytorch=1.1)


def both(name: str, case: Callable[..., Case], *sizes: int) -> dict[str, Case]:
    """A program with fixed sizes, and the same with dynamic ones."""
    dynamic = dataclasses.replace(case(*sizes, dynamic=True), fixed=name)
    return {name: case(*sizes), f"{name}_dynamic": dynamic}


TUNED = {
    **both("argmax", argmax, 1, 49152),
    "argmax_batch": argmax(64, 128256),
    **both("cumsum", cumsum, 1, 49152),
    "cumsum_batch": cumsum(64, 128256),
    "topk": topk(1, 49152, 50),
    "topk_batch": topk(32, 128256, 40),
    "topk_experts": topk(4096, 64, 8),
    "sort": sort(1, 49152),
    "sort_short": sort(1, 4096),
    "sort_batch": sort(16, 128256),
    "scatter": scatter(16384, 1024, 512),
    "scatter_scalars": scatter(1 << 22, 1, 1 << 16),
    "scatter_add": scatter(49152, 576, 2048, adds=True),
    **both("softmax", softmax, 4, 128256),
    **both("rms_norm", rms_norm, 2, 65536),
    **both("matvec", linear, 1, 4096, 4096),
    **both("skinny", linear, 8, 4096, 4096),
    **both("prompt", linear, 512, 2048, 2048),
    "matvec_large": linear(1, 14336, 4096),
    "matvec_q4": linear_q4(1, 4096, 4096, unquantized="matvec"),
    "matvec_large_q4": linear_q4(1, 14336, 4096, unquantized="matvec_large"),
    "attention_causal": attention(16, 4096, 4096, 64),
    "attention_token": attention(32, 1, 16384, 64),
}

# No schedule is tuned on these, so the report shows only their mean unless it is asked for more.
HELD_OUT = {
    "held_argmax": argmax(3, 151936),
    "held_cumsum": cumsum(8, 50257),
    "held_topk": topk(4, 32000, 100),
    "held_sort": sort(2, 32000),
    "held_scatter": scatter(8192, 768, 300),
    "held_softmax": softmax(2, 262144, dynamic=True),
    "held_rms_norm": rms_norm(5, 12288, dynamic=True),
    "held_matvec": linear(1, 11008, 2560, dynamic=True),
    "held_skinny": linear(3, 3072, 8192, dynamic=True),
    "held_q4": linear_q4(1, 8960, 1536),
    "held_causal": attention(12, 1536, 1536, 128),
    "held_token": attention(24, 1, 6000, 128),
}

CASES = TUNED | {
    name: dataclasses.replace(case, most_of_pytorch=None, is_held_out=True)
    for name, case in HELD_OUT.items()
}


def select(patterns: list[str], names: list[str]) -> list[str]:
    """Those of `names` that match any of `patterns`, or all if there are none."""
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            sys.exit(f"error: no program matches {pattern}; there are {', '.join(names)}")
    return [it for it in names if any(fnmatch.fnmatch(it, pattern) for pattern in patterns or "*")]

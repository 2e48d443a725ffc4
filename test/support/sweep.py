"""Runs many scalar ops in one kernel, and judges their results.

Every value crosses the kernel's boundary as its bits in a 64-bit integer, so all types travel alike.
"""

import itertools
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import runs

np.seterr(all="ignore")

# A number, or a list or array of them, of any type.
Numbers = Any

OPERAND_NAMES = "abcdefgh"


@dataclass(frozen=True)
class Format:
    """A float type. Its values are held as float64."""

    name: str
    width: int
    digits: int
    max_exponent: int

    @property
    def least_normal(self) -> float:
        return 2.0 ** (2 - self.max_exponent)

    @property
    def overflow(self) -> float:
        return 2.0**self.max_exponent

    def ulp(self, x: Numbers) -> Numbers:
        exponent = np.frexp(np.maximum(np.abs(x), self.least_normal))[1]
        return np.ldexp(1.0, exponent - self.digits)

    def round(self, x: Numbers, to_integer: Callable[[Numbers], Numbers] = np.rint) -> Numbers:
        rounded = np.copysign(to_integer(x / self.ulp(x)) * self.ulp(x), x)
        return np.where(np.abs(rounded) >= self.overflow, np.copysign(np.inf, x), rounded)

    def flush(self, x: Numbers) -> Numbers:
        return np.where(np.abs(x) < self.least_normal, np.copysign(0.0, x), x)

    def encode(self, x: Numbers) -> Numbers:
        x = self.round(np.asarray(x, np.float64))
        if self.name == "f16":
            return x.astype(np.float16).view(np.uint16).astype(np.uint64)
        return x.astype(np.float32).view(np.uint32).astype(np.uint64) >> (32 - self.width)

    def decode(self, bits: Numbers) -> Numbers:
        if self.name == "f16":
            return bits.astype(np.uint16).view(np.float16).astype(np.float64)
        return (bits << (32 - self.width)).astype(np.uint32).view(np.float32).astype(np.float64)

    def specials(self) -> Numbers:
        tiny, largest = self.ulp(0.0), self.overflow - self.ulp(self.overflow / 2)
        magnitudes = [0, tiny, self.least_normal, 0.5, 1, 1.5, 2, 2.5, 3, 50, largest, np.inf]
        return np.array([*magnitudes, *np.negative(np.array(magnitudes)), np.nan])

    def samples(
        self, count: int, arity: int = 1, focus: tuple[float, float] = (-4, 4), seed: int = 0
    ) -> list[Numbers]:
        """Operands: all tuples of special values, any bits, around ±1, and within `focus`."""
        random = np.random.default_rng(seed)
        share = count // 4
        tuples = itertools.product(self.specials(), repeat=min(arity, 2))
        columns = [np.array(column) for column in zip(*tuples, strict=True)]
        columns += [random.permutation(columns[0]) for _ in range(arity - len(columns))]
        for number, specials in enumerate(columns):
            anything = self.decode(random.integers(0, 2**self.width, share, np.uint64))
            distance = random.uniform(-1, 1, share) * 2 ** random.uniform(-self.digits, 0, share)
            near_one = random.choice([-1, 1], share) * (1 + distance)
            focused = random.uniform(*focus, count)
            columns[number] = np.concatenate([specials, anything, near_one, focused])[:count]
        return [self.round(column) for column in columns]


F16, BF16, F32 = Format("f16", 16, 11, 16), Format("bf16", 16, 8, 128), Format("f32", 32, 24, 128)
FORMATS = {format.name: format for format in [F16, BF16, F32]}


def width(ty: str) -> int:
    return FORMATS[ty].width if ty in FORMATS else 64 if ty == "index" else int(ty[1:])


def signed(value: Numbers, bits: int) -> Numbers:
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


@dataclass
class Case:
    """Ops that compute %r from %a, %b and so on, and the values to try."""

    name: str
    text: str
    types: list[str]
    result: str
    operands: list[Numbers]
    # Gives the exact result: of float64 arrays if all operands are floats, else of one tuple.
    reference: Callable[..., Numbers]
    # The bound on the error of a float result in ULP. Zero asks for the correctly rounded one.
    bound: float = 0
    # If given, the bound on the absolute error instead; the sign of zero is then free.
    tolerance: float | None = None
    # Of a function that the ops call.
    declaration: str = ""

    def exact(self, operands: Sequence[Numbers]) -> Numbers:
        if all(ty in FORMATS for ty in self.types):
            return self.reference(*operands)
        return [self.reference(*row) for row in zip(*operands, strict=True)]

    def errors(self, bits: Numbers, operands: Sequence[Numbers], harsh: bool) -> Numbers:
        exact = self.exact(operands)
        if self.result not in FORMATS:
            expected = np.array(
                [int(value) % 2 ** width(self.result) for value in exact], np.uint64
            )
            return np.where(bits == expected, 0, np.inf)
        format = FORMATS[self.result]
        got, exact = format.decode(bits), np.asarray(exact, np.float64)
        if self.tolerance is not None:
            return np.nan_to_num(np.abs(got - exact), nan=np.inf)
        same = (got == format.round(exact)) & (np.signbit(got) == np.signbit(exact))
        same |= np.isnan(got) & np.isnan(exact)
        # Infinity counts as the number after the largest.
        clipped = [np.clip(x, -format.overflow, format.overflow) for x in (got, exact)]
        # Where an error crosses a power of two, the harsh device counts it in the larger unit.
        size = np.abs(clipped).max(0) if harsh else np.abs(clipped[1])
        error = np.abs(clipped[0] - clipped[1]) / format.ulp(size.clip(max=format.overflow / 2))
        ordinary = np.isfinite(exact) & (exact != 0) & (np.signbit(got) == np.signbit(exact))
        error = np.where(
            ordinary & ~np.isnan(got) & (self.bound > 0), error, np.where(same, 0, np.inf)
        )
        if harsh:
            # Flushing makes denormals and zero alike.
            denormal = np.abs(exact) < format.least_normal + self.bound * format.ulp(0.0)
            flushed = (format.flush(got) == 0) & ((exact != 0) | (got != 0))
            error = np.where(denormal & flushed, 0, error)
        return error

    def judge(self, bits: Numbers, harsh: bool) -> bool:
        """Prints the largest error, and tells whether it is within the bound."""
        bits = bits[: len(self.operands[0])]
        # Metal may flush any denormal operand.
        choices = [
            [x, FORMATS[ty].flush(x)] if harsh and ty in FORMATS else [x]
            for x, ty in zip(self.operands, self.types, strict=True)
        ]
        errors = np.min([self.errors(bits, each, harsh) for each in itertools.product(*choices)], 0)
        worst, limit = errors.argmax(), self.bound if self.tolerance is None else self.tolerance
        passed = bool(errors[worst] <= limit)
        if limit or not passed:
            row = [x[worst : worst + 1] for x in self.operands]
            got = (
                FORMATS[self.result].decode(bits[worst]) if self.result in FORMATS else bits[worst]
            )
            print(
                f"{'ok' if passed else 'FAILED'} {self.name}: error {errors[worst]:.3g} of {limit}"
                f" at {', '.join(str(x[0]) for x in row)}: {got}, exactly {self.exact(row)[0]}"
            )
        return passed


def to_bits(values: Numbers, ty: str) -> Numbers:
    if ty in FORMATS:
        return FORMATS[ty].encode(values)
    return np.array([int(value) % 2 ** width(ty) for value in values], np.uint64)


def conversions(ty: str) -> list[tuple[str, str, str, str]]:
    """The ops that take `ty` to i64, each with its inverse and the types on both sides."""
    if ty == "index":
        return [("index_castui", "index_castui", ty, "i64")]
    integer = f"i{width(ty)}"
    steps = [("bitcast", "bitcast", ty, integer), ("extui", "trunci", integer, "i64")]
    return [step for step in steps if step[2] != step[3]]


def kernel(cases: list[Case], count: int) -> str:
    rows = sum(len(case.types) for case in cases)
    inputs, outputs = f"memref<{rows}x{count}xi64>", f"memref<{len(cases)}x{count}xi64>"
    lines, row = [], 0
    for number, case in enumerate(cases):
        own = []
        for name, ty in zip(OPERAND_NAMES, case.types, strict=False):
            steps = conversions(ty)
            own.append(f"%row_{name} = arith.constant {row} : index")
            own.append(f"%{name}{'_' * len(steps)} = memref.load $in[%row_{name}, $id] : {inputs}")
            for depth, (_, op, narrow, wide) in reversed(list(enumerate(steps))):
                value = f"%{name}{'_' * depth}"
                own.append(f"{value} = arith.{op} {value}_ : {wide} to {narrow}")
            row += 1
        own.append(case.text)
        value = "%r"
        for op, _, narrow, wide in conversions(case.result):
            own.append(f"{value}_ = arith.{op} {value} : {narrow} to {wide}")
            value += "_"
        own.append(f"%row = arith.constant {number} : index")
        own.append(f"memref.store {value}, $out[%row, $id] : {outputs}")
        lines.append(re.sub("%", f"%c{number}_", "\n".join(own)).replace("$", "%"))
    body, declarations = "\n".join(lines), "\n".join(case.declaration for case in cases)
    return f"""module attributes {{gpu.container_module}} {{ gpu.module @kernels {{
{declarations}
gpu.func @sweep(%in: {inputs}, %out: {outputs})
    kernel attributes {{known_block_size = array<i32: 64, 1, 1>}} {{
%id = gpu.global_id x
{body}
gpu.return
}} }} }}
"""


def check(cases: list[Case], flags: Sequence[str] = ()) -> None:
    """Runs `cases` in the folder that the first argument names, and exits if any fails."""
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    count = -(-max(len(case.operands[0]) for case in cases) // 64) * 64
    rows = [
        np.resize(to_bits(values, ty), count)
        for case in cases
        for values, ty in zip(case.operands, case.types, strict=True)
    ]
    (folder / "sweep.mlir").write_text(kernel(cases, count))
    failures = 0
    files = runs.from_source(folder / "sweep.mlir")
    inputs = [np.array(rows).view(np.int64), f"{len(cases)}x{count}xi64=0"]
    for device, [results] in runs.run(files, inputs, f"--global-size={count}", *flags, after=[1]):
        print(f"{len(cases)} cases on {device.name}", *flags)
        for case, bits in zip(cases, results.view(np.uint64), strict=True):
            failures += not case.judge(bits, device.is_rough)
    if failures:
        sys.exit(f"{failures} cases failed")

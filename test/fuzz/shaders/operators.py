"""How operators, calls and literals are spelled in each language, and what they give."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from .places import LEVELS, PRIMARY, UNARY, Term
from .types import (
    BOOL,
    F16,
    F32,
    FLOAT_BOUND,
    I32,
    U32,
    Data,
    Type,
    by_lane,
    wrapped,
)

# The last is GLSL that `glslangValidator` compiles, so that mtlc reads SPIR-V.
Language = Literal["wgsl", "glsl", "spirv"]


def quotient(a: int, b: int) -> int:
    return a if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def dot(a: list[int], b: list[int]) -> int:
    return sum(map(operator.mul, a, b))


ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "/": quotient,
    "%": lambda a, b: a - quotient(a, b) * b if b else 0,
    "<<": operator.lshift,
    ">>": operator.rshift,
}
# With the name of GLSL's function for vectors.
COMPARISONS = {
    "<": ("lessThan", operator.lt),
    ">=": ("greaterThanEqual", operator.ge),
    "==": ("equal", operator.eq),
    "!=": ("notEqual", operator.ne),
}
# WGSL's name, GLSL's, and what it gives for an integer.
BIT_FUNCTIONS: list[tuple[str, str, Callable[[int], int]]] = [
    ("countOneBits", "bitCount", lambda a: (a % 2**32).bit_count()),
    ("firstLeadingBit", "findMSB", lambda a: max(a, ~a).bit_length() - 1),
    ("firstTrailingBit", "findLSB", lambda a: (a & -a).bit_length() - 1),
    ("reverseBits", "bitfieldReverse", lambda a: int(f"{a % 2**32:032b}"[::-1], 2)),
]


class Operators:
    def __init__(self, language: Language) -> None:
        self.is_glsl = language != "wgsl"
        # mtlc defines what happens past an array's end, or in a division by zero; SPIR-V does not.
        self.is_guarded = language != "spirv"

    def call(
        self, name: str, ty: Type, operands: Sequence[Term], function: Callable[..., Data]
    ) -> Term:
        text = f"{name}({', '.join(term.at(LEVELS['=']) for term in operands)})"
        return Term(text, ty, lambda state: function(*[x.evaluate(state) for x in operands]))

    def by_lane(
        self, name: str, ty: Type, operands: Sequence[Term], lane: Callable[..., int]
    ) -> Term:
        return self.call(
            name, ty, operands, lambda *x: by_lane(lambda *y: wrapped(ty.scalar, lane(*y)), *x)
        )

    def infix(self, a: Term, op: str, b: Term) -> str:
        """WGSL gives many pairs of operators no precedence."""
        left, right = (LEVELS[op], LEVELS[op] + 1) if self.is_glsl else (PRIMARY, PRIMARY)
        return f"{a.at(left)} {op} {b.at(right)}"

    def binary(
        self, a: Term, op: str, b: Term, ty: Type, function: Callable[[Data, Data], Data]
    ) -> Term:
        return replace(
            self.call("", ty, [a, b], function), text=self.infix(a, op, b), level=LEVELS[op]
        )

    def arithmetic(self, a: Term, op: str, b: Term) -> Term:
        def lane(x: int, y: int) -> int:
            return ARITHMETIC[op](x, y % a.type.bits if op in ["<<", ">>"] else y)

        lanes = self.by_lane("", a.type, [a, b], lane)
        return replace(lanes, text=self.infix(a, op, b), level=LEVELS[op])

    def literal(self, ty: Type, data: Data) -> Term:
        if ty.parts:
            parts = [self.literal(*pair) for pair in zip(ty.parts, data, strict=True)]
            return self.call(ty.spelled(self.is_glsl), ty, parts, lambda *x: list(x))
        if ty.bits != 32:
            number = f"{data}.0" if ty == F16 else f"{data % 2**ty.bits}u{'l' * (ty.bits == 64)}"
            return Term(f"{ty.spelled(self.is_glsl)}({number})", ty, lambda _: data)
        signed = f"{data}{'' if self.is_glsl else 'i'}"
        text = {U32: f"{data}u", I32: signed, F32: f"{data}.0{'' if self.is_glsl else 'f'}"}.get(
            ty, str(bool(data)).lower()
        )
        if ty == I32 and data == -(2**31):
            text = "(-2147483647 - 1)" if self.is_glsl else "i32(-2147483648)"
        return Term(text, ty, lambda _: data, UNARY if data < 0 else PRIMARY)

    def same(self, ty: Type, number: int) -> Term:
        return self.literal(ty, ty.filled(lambda _: number))

    def converted(self, term: Term, scalar: Type) -> Term:
        ty = term.type.of(scalar)
        return self.by_lane(ty.spelled(self.is_glsl), ty, [term], bool if scalar == BOOL else int)

    def tamed(self, term: Term, scalar: Type) -> Term:
        """A float within the bound, and no negative zero."""
        whole = self.converted(term, I32)
        operands = [whole, *(self.same(whole.type, end) for end in [-FLOAT_BOUND, FLOAT_BOUND])]
        clamped = self.by_lane("clamp", whole.type, operands, lambda *x: sorted(x)[1])
        return self.converted(clamped, scalar)

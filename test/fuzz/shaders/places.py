"""Expressions, and the variables and their parts that they read and write."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace

from .types import Data, Type

# One thread's variables, by their keys.
State = dict[int, Data]
# A list or a `State`, and the key of an item in it.
Cell = tuple[Data, int]

# How tightly GLSL's operators bind.
LEVELS = {
    ",": 0,
    "=": 1,
    "?": 2,
    "||": 3,
    "^^": 4,
    "&&": 5,
    "|": 6,
    "^": 7,
    "&": 8,
    "==": 9,
    "!=": 9,
}
LEVELS |= {"<": 10, ">=": 10, "<<": 11, ">>": 11, "+": 12, "-": 12, "*": 13, "/": 13, "%": 13}
UNARY, PRIMARY = 14, 15


@dataclass(frozen=True)
class Term:
    """`evaluate` gives a copy, and does the side effects."""

    text: str
    type: Type
    evaluate: Callable[[State], Data]
    level: int = PRIMARY

    def at(self, level: int) -> str:
        """The text, where only operators of `level` or above may stand bare."""
        return self.text if self.level >= level else f"({self.text})"


@dataclass(frozen=True)
class Place:
    text: str
    type: Type
    locate: Callable[[State], Cell]
    is_mutable: bool = True
    # WGSL can pass a pointer to it.
    is_local: bool = False

    def load(self) -> Term:
        def evaluate(state: State) -> Data:
            whole, key = self.locate(state)
            return deepcopy(whole[key])

        return Term(self.text, self.type, evaluate)

    def part(self, suffix: str, ty: Type, number: Callable[[State], int]) -> "Place":
        """Past the end, a load gives zero and a store is lost."""

        def locate(state: State) -> Cell:
            (whole, key), at = self.locate(state), number(state)
            return (whole[key], at) if 0 <= at < len(self.type.parts) else ([ty.zero()], 0)

        is_local = self.is_local and self.type.kind != "vector"
        return replace(self, text=self.text + suffix, type=ty, locate=locate, is_local=is_local)

    def member(self, number: int) -> "Place":
        suffix = f"[{number}]"
        if self.type.kind in ["vector", "struct"]:
            suffix = f".{'xyzw'[number]}" if self.type.has_lanes else f".m{number}"
        return self.part(suffix, self.type.parts[number], lambda _: number)

    def scalars(self) -> list["Place"]:
        members = map(self.member, range(len(self.type.parts)))
        return [scalar for member in members for scalar in member.scalars()] or [self]


def store(cell: Cell, data: Data) -> None:
    """In place, so that the cells of its parts stay valid."""
    whole, key = cell
    if isinstance(data, list):
        for number, part in enumerate(data):
            store((whole[key], number), part)
    else:
        whole[key] = data


def temporary(term: Term) -> Place:
    """For selecting parts of a value."""
    return Place(term.at(PRIMARY), term.type, lambda state: ([term.evaluate(state)], 0), False)

"""Code on 32-bit integers, written both for a shader and in Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..program import Draws

PARAMETERS = ["thread", "x", "y", "own", "given"]
# WGSL's results, for the Python side.
PRELUDE = """
def signed(a): return a - (a >> 31 << 32)
def divide(a, b): return abs(a) // abs(b or 1) * (1 if (a < 0) == (b < 0) else -1)
def remainder(a, b): return a - (b or 1) * divide(a, b)
def get(array, at): return array[at] if at < len(array) else 0
def put(array, at, value): array[at : at + 1] = [value] * (at < len(array))
def item(at): return get(items, at)
"""
PYTHON = {
    "/": "divide({0}, {1})",
    "%": "remainder({0}, {1})",
    "<<": "{0} << {1} % 32",
    ">>": "{0} >> {1} % 32",
    "min": "min({0}, {1})",
    "max": "max({0}, {1})",
}
OPERATORS = ["+", "+", "-", "-", "*", "&", "&", "|", "^", "%", "min", *PYTHON]
NUMBERS = [1, 1, 2, 3, 4, 7, 8, 15, 16, 17, 28, 31]


@dataclass(frozen=True)
class Twin:
    shader: str
    python: str

    @staticmethod
    def of(shader: str, python: str, *parts: "Twin | str") -> "Twin":
        twins = [Twin(part, part) if isinstance(part, str) else part for part in parts]
        return Twin(
            shader.format(*(it.shader for it in twins)), python.format(*(it.python for it in twins))
        )


def number(value: int) -> Twin:
    return Twin(f"{value}u", str(value))


def signed(value: Twin) -> Twin:
    return Twin.of("i32({})", "signed({})", value)


class Twins:
    """Every value is a `u32`. A term starts with a variable, so that no front end folds it."""

    def __init__(self, is_glsl: bool) -> None:
        self.is_glsl = is_glsl
        self.lines: list[Twin] = []
        self.depth = self.count = 0
        self.is_in_loop = False
        # The terms in scope that conditions have tested are here too, so that they come up again.
        self.known: list[Twin] = []
        self.mutable: list[Twin] = []
        self.length = Twin(
            "u32(items.length())" if is_glsl else "arrayLength(&items)", "len(items)"
        )

    def text(self) -> str:
        return "\n".join(line.shader for line in self.lines)

    def line(self, line: Twin) -> None:
        self.lines.append(Twin(line.shader, "    " * self.depth + line.python))

    @contextmanager
    def block(self, head: Twin) -> Iterator[None]:
        self.line(Twin(head.shader + " {", head.python))
        outer = list(self.known), list(self.mutable), self.is_in_loop
        self.depth += 1
        yield
        self.line(Twin("}", "pass"))
        self.depth -= 1
        self.known, self.mutable, self.is_in_loop = outer

    @contextmanager
    def function(self, name: str) -> Iterator[None]:
        declared = ", ".join(f"u32 {it}" if self.is_glsl else f"{it}: u32" for it in PARAMETERS)
        head = f"{'void' if self.is_glsl else 'fn'} {name}({declared})"
        with self.block(Twin(head, f"def {name}(trace, {', '.join(PARAMETERS)}):")):
            self.known = list(map(self.name, PARAMETERS))
            yield
            self.line(Twin("", "yield from ()"))

    @contextmanager
    def counting(
        self, d: Draws, start: Twin, test: str, bound: Twin, operator: str, step: Twin
    ) -> Iterator[Twin]:
        """A `for`, of which this gives the counter."""
        counter = self.new_name()
        goes_on, following = (
            self.compare(test, counter, bound),
            self.binary(d, operator, counter, step),
        )
        self.line(Twin.of("", "{}_next = {}", counter, start))
        head = f"for ({'u32' if self.is_glsl else 'var'} {{0}} = {{1}}; {{2}}; {{0}} = {{3}})"
        python = "while [{0} := {0}_next] and {2}:"
        with self.block(Twin.of(head, python, counter, start, goes_on, following)):
            self.line(Twin.of("", "{}_next = {}", counter, following))
            self.known.append(counter)
            self.is_in_loop = True
            yield counter

    def name(self, name: str) -> Twin:
        return Twin(name, name)

    def new_name(self) -> Twin:
        self.count += 1
        return self.name(f"v{self.count}")

    def declare(self, value: Twin, is_mutable: bool = True) -> Twin:
        name = self.new_name()
        self.line(Twin.of(("u32" if self.is_glsl else "var") + " {} = {};", "{} = {}", name, value))
        self.known.append(name)
        self.mutable += [name] * is_mutable
        return name

    def set(self, name: Twin, value: Twin) -> None:
        self.line(Twin.of("{} = {};", "{} = {}", name, value))

    def trace(self, value: Twin) -> None:
        self.line(
            Twin.of("trace = trace * 31u + {};", "trace[0] = (trace[0] * 31 + {}) % 2**32", value)
        )

    def barrier(self) -> None:
        self.line(Twin("barrier();" if self.is_glsl else "workgroupBarrier();", "yield True"))

    def binary(self, d: Draws, operator: str, a: Twin, b: Twin) -> Twin:
        shader = f"{operator}({{0}}, {{1}})" if operator.isalpha() else f"({{0}} {operator} {{1}})"
        python = f"(({PYTHON.get(operator, f'{{0}} {operator} {{1}}')}) % 2**32)"
        if d.chance(0.25) and operator in PYTHON:
            b = b if operator in ["<<", ">>"] else signed(b)
            return Twin.of(f"u32({shader})", python, signed(a), b)
        return Twin.of(shader, python, a, b)

    def compare(self, test: str, a: Twin, b: Twin) -> Twin:
        """An `s` before `test` reads both with a sign."""
        spelling = f"({{}} {test.lstrip('s')} {{}})"
        return Twin.of(spelling, spelling, *(map(signed, [a, b]) if test[0] == "s" else [a, b]))

    def recent(self, d: Draws) -> Twin:
        return d.choice(self.known[-3:] if d.chance(0.7) else self.known)

    def operand(self, d: Draws, depth: int) -> Twin:
        if d.chance(0.4):
            return self.length if d.chance(0.2) else self.term(d, depth)
        return number(d.choice(NUMBERS))

    def term(self, d: Draws, depth: int, start: Twin | None = None) -> Twin:
        if depth <= 0:
            return start or self.recent(d)
        first, second = self.term(d, depth - 1, start), self.operand(d, depth - 1)
        if d.chance(0.1):
            test = self.compare(d.choice(["<", "<=", "s<"]), first, self.operand(d, 0))
            return Twin.of("select({}, {}, {})", "({1} if {2} else {0})", second, first, test)
        return self.binary(d, d.choice(OPERATORS), first, second)

    def condition(self, d: Draws, depth: int = 2) -> Twin:
        way = d.randrange(8) if depth else 3
        if way < 2:
            both = self.condition(d, depth - 1), self.condition(d, depth - 1)
            return Twin.of(
                *[("({} && {})", "({} and {})"), ("({} || {})", "({} or {})")][way], *both
            )
        if way == 2:
            return Twin.of("!{}", "(not {})", self.condition(d, depth - 1))
        tested, bound = self.term(d, d.randint(0, 1)), self.operand(d, 0)
        self.known.append(tested)
        test = d.choice(["", "", "s"]) + d.choice(["<", "<", "<=", ">", ">=", "==", "!="])
        return self.compare(test, tested, bound)

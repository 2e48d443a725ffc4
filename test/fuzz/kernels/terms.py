"""Integer expressions without side effects or undefined cases, in OpenCL C and in MLIR at once.

In C every value is unsigned, and is cast where an operation has a sign.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ..lines import Lines
from ..program import Draws, edges

WIDTHS = [8, 16, 32, 32, 32, 64]
SIGNED = {1: "int", 8: "char", 16: "short", 32: "int", 64: "long"}
UNSIGNED = {bits: f"u{name}" for bits, name in SIGNED.items()}

WRAPPING = {"addi": "+", "subi": "-", "muli": "*", "andi": "&", "ori": "|", "xori": "^"}
DIVISIONS = {"divui": "/", "divsi": "/", "remui": "%", "remsi": "%"}
SHIFTS = {"shli": "<<", "shrui": ">>", "shrsi": ">>"}
ORDERS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
FLOAT_BINARY = {
    "addf": "({} + {})",
    "subf": "({} - {})",
    "mulf": "({} * {})",
    "minnumf": "fmin({}, {})",
    "maxnumf": "fmax({}, {})",
}
FLOAT_UNARY = {
    "absf": "fabs",
    "floor": "floor",
    "ceil": "ceil",
    "roundeven": "rint",
    "round": "round",
}
FLOAT_TESTS = {"olt": "({} < {})", "oge": "({} >= {})", "une": "({} != {})", "ule": "!({} > {})"}


@dataclass(frozen=True)
class Term:
    """`value` names it in MLIR, and is empty for what only OpenCL C can say. `bits` 0 is a float."""

    c: str
    value: str
    bits: int

    @property
    def type(self) -> str:
        return f"i{self.bits}" if self.bits else "f32"

    @property
    def signed(self) -> str:
        return f"({SIGNED[self.bits]}){self.c}"

    @property
    def wide(self) -> str:
        """As a type that C does not promote to a signed one."""
        return self.c if self.bits >= 32 else f"(uint){self.c}"


# Gives a random operand of the width that is asked for.
Operand = Callable[[int], Term]
# Makes a term of any width from operands.
Maker = Callable[[Draws, Operand], Term]


@dataclass(frozen=True)
class Scope:
    """What an expression may be made of, besides numbers and arithmetic."""

    names: list[Term]
    makers: list[Maker]


class Terms(Lines):
    """Writes the MLIR of expressions into `lines`."""

    def number(self, number: int, bits: int) -> Term:
        value = self.emit(f"arith.constant {number} : i{bits}")
        return Term(f"(({UNSIGNED[bits]}){number}UL)", value, bits)

    def resize(self, term: Term, bits: int, is_signed: bool = False) -> Term:
        if term.bits == bits:
            return term
        is_signed &= term.bits > 1
        op = "trunci" if bits < term.bits else "extsi" if is_signed else "extui"
        value = self.emit(f"arith.{op} {term.value} : {term.type} to i{bits}")
        return Term(f"(({UNSIGNED[bits]}){term.signed if is_signed else term.c})", value, bits)

    def index(self, term: Term) -> str:
        return self.emit(f"arith.index_castui {term.value} : {term.type} to index")

    def apply(self, op: str, a: Term, b: Term) -> Term:
        if op in ["minsi", "maxsi", "minui", "maxui"]:
            operands = f"{a.signed}, {b.signed}" if op.endswith("si") else f"{a.c}, {b.c}"
            c = f"{op[:3]}({operands})"
        else:
            left, right = (a.signed, b.signed) if op.endswith("si") else (a.wide, b.wide)
            c = f"({left} {(WRAPPING | DIVISIONS | SHIFTS)[op]} {right})"
        value = self.emit(f"arith.{op} {a.value}, {b.value} : {a.type}")
        return Term(f"(({UNSIGNED[a.bits]}){c})", value, a.bits)

    def below(self, term: Term, limit: int) -> Term:
        return self.apply("remui", self.resize(term, 32), self.number(limit, 32))

    def compare(self, predicate: str, a: Term, b: Term) -> Term:
        symbol = {"eq": "==", "ne": "!="}.get(predicate) or ORDERS[predicate[1:]]
        left, right = (a.signed, b.signed) if predicate[0] == "s" else (a.c, b.c)
        value = self.emit(f"arith.cmpi {predicate}, {a.value}, {b.value} : {a.type}")
        return Term(f"({left} {symbol} {right})", value, 1)

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        value = self.emit(f"arith.select {condition.value}, {a.value}, {b.value} : {a.type}")
        c = f"({condition.c} ? {a.c} : {b.c})"
        return Term(f"(({UNSIGNED[a.bits]}){c})" if a.bits else c, value, a.bits)

    def random(self, d: Draws | None, bits: int, scope: Scope, depth: int = 3) -> Term:
        if d is None:
            return self.number(1, bits)
        draws = d

        def operand(width: int) -> Term:
            return self.random(draws.part(), width, scope, depth - 1)

        if depth <= 0 or d.chance(0.15):
            if d.chance(0.2):
                return self.number(d.choice([*edges(bits), d.getrandbits(bits)]), bits)
            return self.resize(d.choice(scope.names), bits, d.chance(0.5))
        if scope.makers and d.chance(0.3):
            return self.resize(d.choice(scope.makers)(d, operand), bits, d.chance(0.5))
        return self.operation(d, bits, operand)

    def operation(self, d: Draws, bits: int, operand: Operand) -> Term:
        kind = d.choice("wwwwdsmrcbfx")
        if kind == "r":
            return self.resize(operand(d.choice(WIDTHS)), bits, d.chance(0.5))
        if kind == "c":
            return self.select(self.condition(d, operand), operand(bits), operand(bits))
        if kind == "x":
            return self.resize(self.condition(d, operand), bits)
        if kind == "f":
            exact = self.exact_float(d, operand, 2)
            value = self.emit(f"arith.fptosi {exact.value} : f32 to i32")
            return self.resize(Term(f"((uint)(int){exact.c})", value, 32), bits, True)
        a = operand(bits)
        if kind == "b":
            op, function = d.choice([("ctlz", "clz"), ("ctpop", "popcount")])
            return Term(f"{function}({a.c})", self.emit(f"math.{op} {a.value} : {a.type}"), bits)
        b = operand(bits)
        if kind == "d":
            # With this bit set and that one clear, the divisor is neither 0 nor -1.
            some = self.apply("ori", b, self.number(1 << d.choice([0, 1]), bits))
            b = self.apply("andi", some, self.number(2**bits - 1 - (1 << d.choice([2, 5])), bits))
            if d.chance(0.3):
                b = self.number(d.choice([2, 3, 7, 16, 2**bits - 3, 1 << bits - 1]), bits)
        elif kind == "s":
            b = self.apply("andi", b, self.number(bits - 1, bits))
        extremes = ["minsi", "maxsi", "minui", "maxui"]
        ops = {"w": list(WRAPPING), "d": list(DIVISIONS), "s": list(SHIFTS), "m": extremes}[kind]
        return self.apply(d.choice(ops), a, b)

    def condition(self, d: Draws, operand: Operand) -> Term:
        if d.chance(0.2):
            a, b = self.condition(d, operand), self.condition(d, operand)
            op, symbol = d.choice([("andi", "&&"), ("ori", "||"), ("xori", "!=")])
            return Term(
                f"({a.c} {symbol} {b.c})", self.emit(f"arith.{op} {a.value}, {b.value} : i1"), 1
            )
        if d.chance(0.15):
            a, b = self.any_float(operand(32)), self.any_float(operand(32))
            test = d.choice(list(FLOAT_TESTS))
            value = self.emit(f"arith.cmpf {test}, {a.value}, {b.value} : f32")
            return Term(f"({FLOAT_TESTS[test].format(a.c, b.c)})", value, 1)
        bits = d.choice(WIDTHS)
        if d.chance(0.3):
            return self.compare(
                d.choice(["eq", "ne"]), self.below(operand(bits), 3), self.number(0, 32)
            )
        return self.compare(d.choice("su") + d.choice(list(ORDERS)), operand(bits), operand(bits))

    def any_float(self, bits: Term) -> Term:
        """Perhaps infinite or NaN, but not denormal, which a GPU may take for zero."""
        normal = self.apply("ori", bits, self.number(1 << 24, 32))
        return Term(
            f"as_float({normal.c})", self.emit(f"arith.bitcast {normal.value} : i32 to f32"), 0
        )

    def exact_float(self, d: Draws, operand: Operand, depth: int) -> Term:
        """Quarters of five bits, two operations deep: nothing rounds, so fusing changes nothing."""
        if depth == 0:
            small = self.apply("shrsi", operand(8), self.number(3, 8))
            whole = self.emit(f"arith.sitofp {small.value} : i8 to f32")
            value = self.emit(f"arith.mulf {whole}, {self.emit('arith.constant 0.25 : f32')} : f32")
            return Term(f"((float){small.signed} * 0.25f)", value, 0)
        a = self.exact_float(d, operand, depth - 1)
        if d.chance(0.3):
            op = d.choice(list(FLOAT_UNARY))
            return Term(f"{FLOAT_UNARY[op]}({a.c})", self.emit(f"math.{op} {a.value} : f32"), 0)
        b, op = self.exact_float(d, operand, depth - 1), d.choice(list(FLOAT_BINARY))
        value = self.emit(f"arith.{op} {a.value}, {b.value} : f32")
        return Term(FLOAT_BINARY[op].format(a.c, b.c), value, 0)

"""Random expressions of a given type.

None is constant, since both languages refuse constants that overflow. Side effects stand only where
their order is defined: anywhere in WGSL, and in GLSL around `&&`, `||`, `?:`, commas and calls.
"""

import operator
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace

from ..program import Draws
from .operators import ARITHMETIC, BIT_FUNCTIONS, COMPARISONS, Language, Operators, dot
from .places import LEVELS, PRIMARY, UNARY, Place, State, Term, store, temporary
from .types import (
    BOOL,
    F32,
    I32,
    U32,
    Data,
    Type,
    flattened,
    matrix,
    transposed,
    vector,
)


@dataclass(frozen=True)
class Helper:
    """If the last parameter is `inout`, `run` leaves its new value in the list."""

    name: str
    parameters: list[Type]
    has_inout: bool
    result: Type
    run: Callable[[State, list[Data]], Data]


@dataclass(frozen=True)
class Budget:
    depth: int
    has_effects: bool = True

    def pure(self) -> "Budget":
        return replace(self, has_effects=False)


Maker = Callable[[Draws, Type, Budget], Term | None]


class Expressions(Operators):
    def __init__(self, language: Language) -> None:
        super().__init__(language)
        self.variables: dict[str, Place] = {}
        self.helpers: list[Helper] = []
        # The scalars of other than 32 bits that this shader uses.
        self.sized: list[Type] = []

    def number_type(self, d: Draws) -> Type:
        return d.choice([U32, I32, F32, *self.sized, *self.sized])

    def effects(self) -> list[Maker]:
        return [self.invoke, self.invoke, *([self.assignment, self.sequence] * self.is_glsl)]

    def unordered(self, budget: Budget) -> Budget:
        """For one of several operands."""
        return budget.pure() if self.is_glsl else budget

    def narrowed(self, d: Draws, place: Place, ty: Type, budget: Budget) -> Place:
        """A random part of `place` that has the type `ty`."""
        while place.type != ty:
            parts = place.type.parts
            number = d.choice([n for n, part in enumerate(parts) if ty in part.within()])
            if place.type.kind == "struct" or budget.depth < 0 or d.chance(0.4):
                place = place.member(number)
                continue
            limit = len(parts) + (self.is_guarded and place.type.kind == "array" and d.chance(0.2))
            index = self.term(d, U32, replace(self.unordered(budget), depth=budget.depth - 1))
            index = self.arithmetic(index, "%", self.literal(U32, limit))
            index = self.converted(index, I32) if d.chance(0.3) else index
            place = place.part(f"[{index.text}]", parts[number], index.evaluate)
        return place

    def place(
        self, d: Draws, ty: Type, budget: Budget, is_fit: Callable[[Place], bool]
    ) -> Place | None:
        fitting = [
            variable
            for variable in self.variables.values()
            if ty in variable.type.within() and is_fit(variable)
        ]
        return self.narrowed(d, d.choice(fitting), ty, budget) if fitting else None

    def term(self, d: Draws, ty: Type, budget: Budget) -> Term:
        inner = replace(budget, depth=budget.depth - 1)
        if budget.depth <= 0 or d.chance(0.15):
            return self.read(d, ty, inner)
        makers: list[Maker] = [self.read, self.choose]
        makers += self.effects() if budget.has_effects else []
        makers += [self.construct] if ty.parts else []
        if ty.has_lanes:
            special = {"b": self.logical, "f": self.floating}.get(ty.family, self.integer)
            makers += [self.convert, self.select_from, *[special] * 5]
        elif ty.kind == "matrix":
            makers.append(self.transpose)
        return d.choice(makers)(d, ty, inner) or self.read(d, ty, inner)

    def read(self, d: Draws, ty: Type, budget: Budget) -> Term:
        place = self.place(d, ty, budget, lambda _: True)
        if place:
            return place.load()
        return self.construct(d, ty, budget) if ty.parts else self.convert(d, ty, budget)

    def operand(self, d: Draws, ty: Type, budget: Budget) -> Term:
        """Beside one that is not constant."""
        return self.literal(ty, ty.random(d)) if d.chance(0.25) else self.term(d, ty, budget)

    def construct(self, d: Draws, ty: Type, budget: Budget) -> Term:
        parts, name = list(ty.parts), ty.spelled(self.is_glsl)
        if ty.kind == "vector" and d.chance(0.2):
            return self.call(
                name, ty, [self.term(d, ty.scalar, budget)], lambda x: [x] * len(parts)
            )
        if ty.kind == "vector" and len(parts) > 2 and d.chance(0.5):
            parts = d.sample([vector(ty.scalar, 2), *parts[2:]], len(parts) - 1)
        terms = [
            (self.operand if n else self.term)(d, part, self.unordered(budget))
            for n, part in enumerate(parts[:5])
        ]
        terms += [self.literal(part, part.random(d)) for part in parts[5:]]
        return self.call(
            name, ty, terms, lambda *x: flattened(list(x)) if ty.has_lanes else list(x)
        )

    def convert(self, d: Draws, ty: Type, budget: Budget) -> Term:
        families = {"u": "uib", "i": "uifb", "f": "i", "b": "ui"}[ty.family]
        scalars = [U32, I32, F32, BOOL, *self.sized]
        sources = [x for x in scalars if x.family in families and x != ty.scalar]
        source = U32 if budget.depth < 0 else d.choice(sources)
        term = self.term(d, ty.of(source), budget)
        return (self.tamed if ty.family == "f" else self.converted)(term, ty.scalar)

    def select_from(self, d: Draws, ty: Type, budget: Budget) -> Term:
        """A swizzle, or a part of a value that is in no variable."""
        wholes = [t for v in self.variables.values() for t in v.type.within() if ty in t.parts]
        if wholes and d.chance(0.5):
            whole = temporary(self.term(d, d.choice(wholes), self.unordered(budget)))
            return self.narrowed(d, whole, ty, budget).load()
        source = self.term(d, vector(ty.scalar, d.randint(2, 4)), budget)
        lanes = d.choices(range(len(source.type.parts)), k=len(ty.parts) or 1)
        picked = self.call(
            "", ty, [source], lambda x: [x[n] for n in lanes] if ty.parts else x[lanes[0]]
        )
        return replace(picked, text=f"{source.at(PRIMARY)}.{''.join('xyzw'[n] for n in lanes)}")

    def choose(self, d: Draws, ty: Type, budget: Budget) -> Term | None:
        if self.is_glsl and (not ty.has_lanes or d.chance(0.7)):
            test, yes, no = (self.term(d, t, budget) for t in [BOOL, ty, ty])
            text = f"{test.at(LEVELS['||'])} ? {yes.at(LEVELS['='])} : {no.at(LEVELS['?'])}"
            return Term(
                text, ty, lambda s: (yes if test.evaluate(s) else no).evaluate(s), LEVELS["?"]
            )
        if not ty.has_lanes:
            return None
        operands = [self.term(d, t, self.unordered(budget)) for t in [ty, ty, ty.of(BOOL)]]
        return self.by_lane(
            "mix" if self.is_glsl else "select", ty, operands, lambda a, b, c: b if c else a
        )

    def transpose(self, d: Draws, ty: Type, budget: Budget) -> Term:
        source = self.term(d, ty.transposed(), budget)
        return self.call("transpose", ty, [source], transposed)

    def opaque(self, term: Term) -> Term:
        """The same, but with no lane that a compiler sees to be constant."""
        return self.arithmetic(term, "^", self.same(term.type, 0)) if term.type.parts else term

    def integer_operand(self, d: Draws, op: str, ty: Type, budget: Budget) -> Term:
        if not self.is_guarded and op in ["<<", ">>", "/", "%"]:
            term = self.term(d, ty.of(U32) if op[0] in "<>" else ty, budget)
            small = self.arithmetic(term, "&", self.same(term.type, ty.bits - 1))
            return self.arithmetic(small, "|", self.same(term.type, 1))
        if op in ["<<", ">>"]:
            return self.opaque(self.term(d, ty.of(U32), budget))
        if op in ["+", "-", "*"] and d.chance(0.2):
            return self.term(d, ty.scalar, budget)
        return self.opaque(self.term(d, ty, budget)) if op in "/%" else self.operand(d, ty, budget)

    def integer_operator(self, d: Draws, ty: Type) -> str:
        """GLSL leaves the remainder of a negative number open."""
        return d.choice(
            [op for op in ARITHMETIC if op != "%" or ty.family == "u" or not self.is_glsl]
        )

    def integer(self, d: Draws, ty: Type, budget: Budget) -> Term:
        if d.chance(0.25):
            a, (wgsl, glsl, function) = self.term(d, ty, budget), d.choice(BIT_FUNCTIONS)
            if d.chance(0.4) or ty.bits != 32:
                op = d.choice(["~", "-"] if ty.family == "i" else ["~"])
                result = self.by_lane("", ty, [a], operator.invert if op == "~" else operator.neg)
                return replace(result, text=op + a.at(PRIMARY), level=UNARY)
            result = self.by_lane(glsl if self.is_glsl else wgsl, ty, [a], function)
            return self.converted(result, ty.scalar)
        budget = self.unordered(budget)
        a, op = self.term(d, ty, budget), self.integer_operator(d, ty)
        if d.chance(0.15):
            name, extreme = d.choice([("min", min), ("max", max)])
            return self.by_lane(name, ty, [a, self.operand(d, ty, budget)], extreme)
        return self.arithmetic(a, op, self.integer_operand(d, op, ty, budget))

    def floating(self, d: Draws, ty: Type, budget: Budget) -> Term:
        return self.tamed(self.product(d, ty, self.unordered(budget)), ty.scalar)

    def product(self, d: Draws, ty: Type, budget: Budget) -> Term:
        """Of floats; or their sum or difference."""
        count = d.randint(2, 4)
        if d.chance(0.5):
            a, b = self.term(d, ty, budget), self.operand(d, d.choice([ty, ty.scalar]), budget)
            return self.arithmetic(a, d.choice("+-*"), b)
        v = self.term(d, vector(ty.scalar, count), budget)
        if not ty.parts:
            return self.call("dot", ty, [v, self.operand(d, v.type, budget)], dot)
        if d.chance(0.5):
            m = self.term(d, matrix(ty.scalar, len(ty.parts), count), budget)
            return self.binary(v, "*", m, ty, lambda x, y: [dot(x, column) for column in y])
        m = self.term(d, matrix(ty.scalar, count, len(ty.parts)), budget)
        return self.binary(m, "*", v, ty, lambda y, x: [dot(x, row) for row in transposed(y)])

    def logical(self, d: Draws, ty: Type, budget: Budget) -> Term:
        way = d.randrange(6) if ty == BOOL else 5
        if way < 2:
            a, b, op = self.term(d, ty, budget), self.term(d, ty, budget), d.choice(["&&", "||"])

            def evaluate(state: State) -> Data:
                first = a.evaluate(state)
                return b.evaluate(state) if bool(first) == (op == "&&") else first

            return Term(self.infix(a, op, b), ty, evaluate, LEVELS[op])
        if way == 2:
            a = self.term(d, ty, budget)
            return Term(f"!{a.at(PRIMARY)}", ty, lambda state: 1 - a.evaluate(state), UNARY)
        if way == 3:
            name, fold = d.choice([("any", max), ("all", min)])
            return self.call(name, ty, [self.term(d, vector(BOOL, d.randint(2, 4)), budget)], fold)
        compared, op = ty.of(self.number_type(d)), d.choice(list(COMPARISONS))
        if d.chance(0.3):
            a, b = self.term(d, compared, budget), self.literal(compared, compared.random(d))
        else:
            a, b = (self.term(d, compared, self.unordered(budget)) for _ in range(2))
        name, test = COMPARISONS[op]
        result = self.by_lane(name, ty, [a, b], test)
        if self.is_glsl and ty.parts:
            return result
        # WGSL would take `f(a < b, c > d)` for a template.
        text = self.infix(a, op, b)
        return (
            replace(result, text=text, level=LEVELS[op])
            if self.is_glsl
            else replace(result, text=f"({text})")
        )

    def invoke(self, d: Draws, ty: Type, budget: Budget) -> Term | None:
        fitting = [helper for helper in self.helpers if helper.result == ty]
        if not fitting:
            return None
        helper = d.choice(fitting)
        if not helper.has_inout:
            operands = [self.operand(d, parameter, budget) for parameter in helper.parameters]
            return replace(
                self.call(helper.name, ty, operands, list),
                evaluate=lambda s: helper.run(s, [operand.evaluate(s) for operand in operands]),
            )
        *by_value, changed = helper.parameters
        place = self.place(
            d, changed, budget.pure(), lambda v: v.is_mutable and (self.is_glsl or v.is_local)
        )
        if not place or not (self.is_glsl or place.is_local):
            return None
        arguments = [self.operand(d, parameter, budget) for parameter in by_value]

        def evaluate(state: State) -> Data:
            values = [argument.evaluate(state) for argument in arguments]
            cell = place.locate(state)
            values.append(deepcopy(cell[0][cell[1]]))
            result = helper.run(state, values)
            store(cell, values[-1])
            return result

        texts = [argument.at(LEVELS["="]) for argument in arguments]
        texts.append(place.text if self.is_glsl else f"&{place.text}")
        return Term(f"{helper.name}({', '.join(texts)})", ty, evaluate)

    def assignment(self, d: Draws, ty: Type, budget: Budget) -> Term | None:
        """An expression in GLSL, and a statement in WGSL."""
        place = self.place(d, ty, self.unordered(budget), lambda variable: variable.is_mutable)
        return self.change(d, place, budget) if place else None

    def change(self, d: Draws, place: Place, budget: Budget) -> Term:
        ty = place.type
        op, way = "", d.randrange(4) if ty.has_lanes and ty.family in "ui" else 0
        is_postfix = is_step = way == 3 and (self.is_glsl or not ty.parts)
        if is_step:
            op = d.choice("+-")
            value, text = self.literal(ty.scalar, 1), f"{place.text}{op}{op}"
        elif way == 2:
            op = self.integer_operator(d, ty)
            value = self.integer_operand(d, op, ty, self.unordered(budget))
            text = f"{place.text} {op}= {value.at(LEVELS['='])}"
        else:
            # Only a place without indices is the same before and after an effect.
            value = self.operand(d, ty, budget if "[" not in place.text else self.unordered(budget))
            text = f"{place.text} = {value.at(LEVELS['='])}"
        if is_postfix and self.is_glsl and d.chance(0.5):
            is_postfix, text = False, f"{op}{op}{place.text}"

        def evaluate(state: State) -> Data:
            cell = place.locate(state)
            old = self.literal(ty, cell[0][cell[1]])
            new = (self.arithmetic(old, op, value) if op else value).evaluate(state)
            store(cell, new)
            return old.evaluate(state) if is_postfix else new

        return Term(text, ty, evaluate, UNARY if is_step else LEVELS["="])

    def sequence(self, d: Draws, ty: Type, budget: Budget) -> Term:
        first = self.assignment(d, U32, budget) or self.term(d, U32, budget)
        last = self.term(d, ty, budget)
        return Term(
            f"({self.infix(first, ',', last)})",
            ty,
            self.call("", ty, [first, last], lambda _, x: x).evaluate,
        )

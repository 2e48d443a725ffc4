"""Random statements. Running one gives the jump that it ends with, if any."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ..program import Draws
from .expressions import Budget, Expressions
from .operators import Language
from .places import LEVELS, Place, State, Term, store
from .types import BOOL, F32, I32, U32, Type, vector

Action = Callable[[State], str | None]
# The keys of the hash of what a thread has done, of its threadgroup's states, and of what a
# function returns.
TRACE, TEAM, RESULT = range(3)


@dataclass(frozen=True)
class Context:
    depth: int = 0
    # `break` and `continue`, where they are allowed.
    jumps: tuple[str, ...] = ()
    result: Type | None = None

    def inner(self, *jumps: str) -> "Context":
        return replace(self, depth=self.depth + 1, jumps=(*self.jumps, *jumps))


def in_turn(actions: list[Action]) -> Action:
    return lambda state: next(filter(None, (action(state) for action in actions)), None)


class Statements(Expressions):
    def __init__(self, language: Language) -> None:
        super().__init__(language)
        self.lines: list[str] = []
        self.key_count = RESULT + 1
        # The names that the innermost scope cannot declare.
        self.taken: set[str] = set()

    def random_type(self, d: Draws) -> Type:
        if d.chance(0.5):
            return d.choice([t for v in self.variables.values() for t in v.type.within()])
        scalar = d.choice([U32, U32, I32, I32, F32, BOOL, *self.sized])
        return scalar if d.chance(0.6) else vector(scalar, d.randint(2, 4))

    def variable(self, name: str, ty: Type, is_mutable: bool = True) -> tuple[Place, int]:
        """A new local variable, and its key."""
        key, self.key_count = self.key_count, self.key_count + 1
        self.variables[name] = Place(
            name, ty, lambda state: (state, key), is_mutable, is_local=is_mutable
        )
        self.taken.add(name)
        return self.variables[name], key

    @contextmanager
    def scope(self) -> Iterator[None]:
        outer = self.variables, self.taken
        self.variables, self.taken = dict(self.variables), set()
        yield
        self.variables, self.taken = outer

    def perform(self, term: Term) -> Action:
        def run(state: State) -> None:
            term.evaluate(state)

        self.lines.append(f"{term.text};")
        return run

    def trace(self, term: Term) -> Action:
        """Mixes a scalar into the hash."""
        if term.type.bits == 64:
            term = self.arithmetic(term, "^", self.arithmetic(term, ">>", self.literal(U32, 32)))
        word = self.converted(self.converted(term, I32) if term.type.family == "f" else term, U32)

        def run(state: State) -> None:
            state[TRACE] = (state[TRACE] * 31 + word.evaluate(state)) % 2**32

        self.lines.append(f"trace = trace * 31u + {word.text};")
        return run

    def trace_all(self, place: Place) -> Action:
        return in_turn([self.trace(scalar.load()) for scalar in place.scalars()[:12]])

    def declare(self, d: Draws, ty: Type) -> tuple[Place, Action]:
        return self.define(d, self.term(d, ty, Budget(2)), may_be_zero=True)

    def define(self, d: Draws, value: Term, may_be_zero: bool = False) -> tuple[Place, Action]:
        """If WGSL's default may replace `value`, the name may also hide an outer one."""
        name, ty, is_mutable = f"v{d.randrange(8)}", value.type, d.chance(0.7)
        name = f"v{self.key_count + 8}" if name in self.taken or not may_be_zero else name
        text = f" = {value.at(LEVELS['='])}"
        if may_be_zero and is_mutable and not self.is_glsl and d.chance(0.3):
            value, text = self.literal(ty, ty.zero()), ""
        keyword = "" if self.is_glsl else "var " if is_mutable else "let "
        self.lines.append(f"{keyword}{ty.declared(name, self.is_glsl)}{text};")
        place, key = self.variable(name, ty, is_mutable)
        return place, lambda state: state.update({key: value.evaluate(state)})

    def assign(self, d: Draws, _: Context) -> Action:
        term = self.assignment(d, self.random_type(d), Budget(d.randint(1, 3)))
        return self.perform(term) if term else in_turn([])

    def assign_lanes(self, d: Draws, _: Context) -> Action:
        """GLSL's assignment to a swizzle."""
        ty = vector(self.number_type(d), d.randint(2, 4))
        place = self.place(d, ty, Budget(1, False), lambda variable: variable.is_mutable)
        if not place:
            return in_turn([])
        lanes = d.sample(range(len(ty.parts)), d.randint(2, len(ty.parts)))
        value = self.term(d, vector(ty.scalar, len(lanes)), Budget(1, False))
        self.lines.append(f"{place.text}.{''.join('xyzw'[n] for n in lanes)} = {value.text};")

        def run(state: State) -> None:
            whole, key = place.locate(state)
            for lane, data in zip(lanes, value.evaluate(state), strict=True):
                store((whole[key], lane), data)

        return run

    def observe(self, d: Draws, _: Context) -> Action:
        place, declaration = self.declare(d, self.random_type(d))
        return in_turn([declaration, self.trace_all(place)])

    def condition(self, d: Draws) -> Term:
        return self.term(d, BOOL, Budget(d.randint(1, 3)))

    def branch(self, d: Draws, context: Context) -> Action:
        arms = []
        for number in range(d.choice([1, 1, 2])):
            test = self.condition(d)
            self.lines.append(f"{'} else ' if number else ''}if ({test.text}) {{")
            arms.append((test, self.block(d, context.inner())))
        self.lines.append("} else {")
        otherwise = self.block(d, context.inner())
        self.lines.append("}")
        return lambda s: next((arm for test, arm in arms if test.evaluate(s)), otherwise)(s)

    def give_back(self, d: Draws, context: Context) -> Action:
        value = self.term(d, context.result, Budget(2)) if context.result else None
        self.lines.append(f"return {value.text if value else ''};")
        return lambda s: s.update({RESULT: value.evaluate(s) if value else None}) or "return"

    def jump(self, keyword: str) -> Action:
        self.lines.append(f"{keyword};")
        return lambda _: keyword

    def leave(self, d: Draws, context: Context) -> Action:
        test, jump = self.condition(d), d.choice([*context.jumps, *context.jumps, "return"])
        self.lines.append(f"if ({test.text}) {{")
        action = self.give_back(d, context) if jump == "return" else self.jump(jump)
        self.lines.append("}")
        return lambda state: action(state) if test.evaluate(state) else None

    def loop(self, d: Draws, context: Context) -> Action:
        """A `for`, or a loop that tests at its end. Either has a counter and a random condition."""
        name, tests_first = f"k{self.key_count}", d.chance(0.5)
        start = f"uint {name} = 0u" if self.is_glsl else f"var {name} = 0u"
        with self.scope():
            counter, key = self.variable(name, U32, is_mutable=False)
            limit = self.literal(U32, d.randint(1, 3))
            test = self.binary(counter.load(), "<", limit, BOOL, lambda a, b: a < b)
            more = self.condition(d) if d.chance(0.5) else self.literal(BOOL, 1)
            text = self.infix(test, "&&", more)
            if tests_first:
                self.lines.append(f"for ({start}; {text}; {name}++) {{")
            else:
                self.lines.append(f"{start}; {'do' if self.is_glsl else 'loop'} {{")
            # WGSL's `continuing` sees the body's names, so the body is a block of its own.
            self.lines.append("{")
            body = self.block(d, context.inner("break", "continue"))
            ends = [f"continuing {{ {name}++; break if !({text}); }} }}", f"}} while (++{text});"]
            self.lines += ["}", "}" if tests_first else ends[self.is_glsl]]

        def run(state: State) -> str | None:
            state[key] = 0
            while (not tests_first and not state[key]) or (
                test.evaluate(state) and more.evaluate(state)
            ):
                if (jump := body(state)) in ["break", "return"]:
                    return jump if jump == "return" else None
                state[key] += 1
            return None

        return run

    def switch(self, d: Draws, context: Context) -> Action:
        """`default` stands anywhere, and GLSL's cases may fall through."""
        selector = self.arithmetic(self.term(d, U32, Budget(2)), "%", self.literal(U32, 5))
        labels = d.sample([*(f"{n}u" for n in d.sample(range(5), 3)), "default"], 4)
        self.lines.append(f"switch ({selector.text}) {{")
        groups = d.choice([[labels[:2], labels[2:3], labels[3:]], [labels[:1], labels[1:]]])
        bodies = []
        for group in groups:
            cases = " ".join("default:" if x == "default" else f"case {x}:" for x in group)
            self.lines.append(f"{cases if self.is_glsl else 'case ' + ', '.join(group)} {{")
            bodies.append(self.block(d, context.inner("break")))
            falls = self.is_glsl and group is not groups[-1] and d.chance(0.4)
            bodies[-1] = bodies[-1] if falls else in_turn([bodies[-1], lambda _: "break"])
            self.lines.append("} break;" if self.is_glsl and not falls else "}")
        self.lines.append("}")

        def run(state: State) -> str | None:
            label = f"{selector.evaluate(state)}u"
            label = label if label in labels else "default"
            jump = in_turn(bodies[[label in group for group in groups].index(True) :])(state)
            return None if jump == "break" else jump

        return run

    def statements(self, d: Draws, context: Context, count: int) -> Action:
        kinds: list[Callable[[Draws, Context], Action]] = [self.observe] * 3
        kinds += [self.assign] * 4 + [self.assign_lanes] * self.is_glsl
        kinds += [self.leave] * (2 if context.jumps else context.depth > 0)
        kinds += [self.branch, self.loop, self.loop, self.switch] if context.depth < 3 else []
        parts = [d.part() for _ in range(count)]
        return in_turn([part.choice(kinds)(part, context) for part in parts if part])

    def block(self, d: Draws, context: Context) -> Action:
        with self.scope():
            return self.statements(d, context, d.randint(0, 3))

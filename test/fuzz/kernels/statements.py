"""Nested control flow over a few variables, in OpenCL C and in MLIR's scf at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..program import Draws
from .terms import UNSIGNED, WIDTHS, Maker, Scope, Term, Terms

# How deep expressions nest. A GPU driver's compile time grows quickly with their size.
DEPTHS = [0, 1, 1, 1, 2]


@dataclass(frozen=True)
class Place:
    """Where in a function a statement stands."""

    depth: int = 0
    # Whether all threads of a group get here together, as a barrier needs.
    is_uniform: bool = True
    counters: tuple[Term, ...] = ()
    uniform_counters: tuple[Term, ...] = ()
    # The C statements that may leave it early.
    exits: tuple[str, ...] = ()


Statement = Callable[[Draws, Place], None]


class Function(Terms):
    """A function's body, whose C is in `c`. With `only_c`, the MLIR is of no use."""

    def __init__(self, only_c: bool) -> None:
        super().__init__()
        self.only_c = self.may_jump = only_c
        self.c: list[str] = []
        self.declarations: list[str] = []
        self.variables: dict[str, Term] = {}
        # What all threads of a group agree on, and what they do not.
        self.uniform, self.varying = Scope([], []), Scope([], [])
        # Reads of memory that is valid only until the end of the block that added them.
        self.scoped_makers: list[Maker] = []
        self.simple: list[Statement] = [self.assign, self.assign]
        self.compound: list[Statement] = [
            self.branch,
            self.branch,
            self.loop,
            self.loop,
            self.switch,
        ]
        self.collective: list[Statement] = []

    def scope(self, place: Place, is_uniform: bool = False) -> Scope:
        names = [*self.uniform.names, *place.uniform_counters]
        if is_uniform:
            return Scope(names, self.uniform.makers)
        names += [*self.varying.names, *place.counters, *[*self.variables.values()] * 2]
        return Scope(names, self.uniform.makers + self.varying.makers + self.scoped_makers * 2)

    def term(self, d: Draws, bits: int, place: Place, is_uniform: bool = False) -> Term:
        return self.random(d.part(), bits, self.scope(place, is_uniform), d.choice(DEPTHS))

    def test(self, d: Draws, place: Place, is_uniform: bool = False) -> Term:
        scope = self.scope(place, is_uniform)
        return self.condition(d, lambda bits: self.random(d.part(), bits, scope, d.randint(0, 1)))

    def declare(self, d: Draws, count: int) -> None:
        for number in range(count):
            start = self.term(d, d.choice(WIDTHS), Place())
            self.c.append(f"{UNSIGNED[start.bits]} v{number} = {start.c};")
            self.variables[f"v{number}"] = replace(start, c=f"v{number}")

    def block(self, d: Draws, place: Place, count: int) -> None:
        visible = len(self.scoped_makers)
        for _ in range(count):
            if part := d.part():
                self.statement(part, place)
        del self.scoped_makers[visible:]

    def statement(self, d: Draws, place: Place) -> None:
        choices = self.simple
        if place.is_uniform and self.collective and d.chance(0.35):
            choices = self.collective
        elif place.depth < 3 and d.chance(0.5 - 0.1 * place.depth):
            choices = self.compound + ([self.jumps] if self.may_jump else [])
        elif self.only_c and place.exits and d.chance(0.35):
            choices = [self.leave]
        d.choice(choices)(d, place)

    def assign(self, d: Draws, place: Place) -> None:
        name = d.choice(list(self.variables))
        self.update(d, name, self.term(d, self.variables[name].bits, place))

    def update(self, d: Draws, name: str, term: Term) -> None:
        """Mostly mixes `term` into a variable, so that what came before still shows."""
        old = self.variables[name]
        new = self.resize(term, old.bits)
        if d.chance(0.8):
            new = self.apply(d.choice(["addi", "xori", "subi"]), new, old)
        self.c.append(f"{name} = {new.c};")
        self.variables[name] = replace(new, c=name)

    def inside(self, d: Draws, place: Place) -> Place:
        stays_uniform = place.is_uniform and bool(self.collective) and d.chance(0.5)
        return replace(place, depth=place.depth + 1, is_uniform=stays_uniform)

    def carried(self) -> tuple[str, str]:
        """The variables' values and types, as lists in MLIR."""
        terms = self.variables.values()
        return ", ".join(term.value for term in terms), ", ".join(term.type for term in terms)

    def rename(self) -> str:
        """Gives the variables new values, and lists those."""
        self.variables = {n: replace(v, value=self.fresh()) for n, v in self.variables.items()}
        return self.carried()[0]

    def region(self, d: Draws, place: Place) -> None:
        before = dict(self.variables)
        self.block(d, place, d.randint(1, 2))
        self.lines.append("scf.yield {} : {}".format(*self.carried()))
        self.variables = before

    def open(self, text: str) -> Callable[[], None]:
        """Starts an op whose results are the variables, and gives the function that ends it."""
        start = len(self.lines)
        self.lines.append(text)

        def close() -> None:
            self.lines[start] = f"{self.rename()} = {text}"
            self.lines.append("}")
            self.c.append("}")

        return close

    def branch(self, d: Draws, place: Place) -> None:
        inner = self.inside(d, place)
        test = self.test(d, place, inner.is_uniform)
        self.c.append(f"if ({test.c}) {{")
        close = self.open(f"scf.if {test.value} -> ({self.carried()[1]}) {{")
        self.region(d, inner)
        self.c.append("} else {")
        self.lines.append("} else {")
        if d.chance(0.5):
            self.region(d, inner)
        else:
            self.lines.append("scf.yield {} : {}".format(*self.carried()))
        close()

    def switch(self, d: Draws, place: Place) -> None:
        inner = replace(self.inside(d, place), is_uniform=False)
        selector = self.below(self.term(d, 32, place), 5)
        self.c.append(f"switch ({selector.c}) {{")
        close = self.open(f"scf.index_switch {self.index(selector)} -> {self.carried()[1]}")
        for case in d.sample(range(5), d.randint(1, 3)):
            self.c.append(f"case {case}:;")
            self.lines.append(f"case {case} {{")
            self.region(d, inner)
            self.lines.append("}")
            self.c += [] if self.only_c and d.chance(0.4) else ["break;"]
        self.c.append("default:;")
        self.lines.append("default {")
        self.region(d, inner)
        close()

    def new_counter(self) -> Term:
        name = self.fresh()
        self.declarations.append(f"uint {name[1:]} = 0;")
        return Term(name[1:], name, 32)

    def loop(self, d: Draws, place: Place) -> None:
        inner, counter, limit = self.inside(d, place), self.new_counter(), self.new_counter()
        count = self.below(self.term(d, 32, place, inner.is_uniform), d.choice([3, 5]))
        if inner.is_uniform:
            inner = replace(inner, uniform_counters=(*inner.uniform_counters, counter), exits=())
        else:
            exits = (*inner.exits, "break;", "continue;")
            inner = replace(inner, counters=(*inner.counters, counter), exits=exits)
        zero, step = self.number(0, 32), self.number(d.choice([1, 1, 2]), 32)
        starts, types = self.carried()
        pairs = zip(self.rename().split(", "), starts.split(", "), strict=True)
        arguments = ", ".join(f"{new} = {old}" for new, old in pairs)
        i = counter.c
        self.c.append(f"{limit.c} = {count.c};")
        if d.chance(0.6):
            self.c.append(f"for ({i} = 0; {i} < {limit.c}; {i} += {step.c}) {{")
            bounds = f"{zero.value} to {count.value} step {step.value}"
            close = self.open(
                f"scf.for %{i} = {bounds} iter_args({arguments}) -> ({types}) : i32 {{"
            )
            self.region(d, inner)
            return close()

        # The test comes after the body, and may look at the variables.
        self.c.append(f"{i} = 0; {{ do {{")
        start = len(self.lines)
        self.lines.append("")
        self.block(d, inner, d.randint(1, 2))
        following = self.apply("addi", counter, step)
        goes_on = self.compare("ult", following, replace(count, c=limit.c))
        also = self.test(d, inner, inner.is_uniform)
        both = self.emit(f"arith.andi {goes_on.value}, {also.value} : i1")
        self.c.append(f"}} while ({goes_on.c} && {also.c} && ({i} = {following.c}, 1)); }}")
        signature = f"i32, {types}"
        self.lines.append(
            f"scf.condition({both}) {following.value}, {self.carried()[0]} : {signature}"
        )
        passed = f"{self.fresh()}, {self.rename()}"
        typed = zip(passed.split(", "), signature.split(", "), strict=True)
        self.lines += ["} do {", f"^bb0({', '.join(f'{name}: {ty}' for name, ty in typed)}):"]
        self.lines += [f"scf.yield {passed} : {signature}", "}"]
        head = f"scf.while (%{i} = {zero.value}, {arguments}) : ({signature}) -> ({signature}) {{"
        self.lines[start] = f"{self.fresh()}, {self.rename()} = {head}"

    def leave(self, d: Draws, place: Place) -> None:
        self.c.append(f"if ({self.test(d, place).c}) {d.choice(place.exits)}")

    def jumps(self, d: Draws, place: Place) -> None:
        """A loop with two entries, which its body may leave by `goto`."""
        counter = self.new_counter()
        i = counter.c
        inner = replace(place, depth=place.depth + 1, is_uniform=False)
        inner = replace(inner, exits=(*place.exits, f"goto end_{i};"), counters=(counter,))
        self.c += [f"{i} = 0; if ({self.test(d, place).c}) goto middle_{i};", f"top_{i}:;"]
        self.block(d, inner, d.randint(1, 2))
        self.c.append(f"middle_{i}:;")
        self.block(d, inner, d.randint(1, 2))
        self.c.append(f"if (++{i} < 3) goto top_{i}; end_{i}:;")

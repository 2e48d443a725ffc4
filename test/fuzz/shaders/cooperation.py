"""Atomics, barriers and subgroup operations. A threadgroup is small enough to be one subgroup."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from ..program import Draws
from .expressions import Budget, Maker
from .operators import Language
from .places import LEVELS, Place, State, Term, store
from .statements import TEAM, Action, Context, Statements, in_turn
from .types import BOOL, I32, U32, Data, Type, by_lane, vector, wrapped

THREADS = 6
# What all threads of a threadgroup do before any goes on.
Step = Callable[[list[State]], None]
Lane = Callable[[int, int], int]

UPDATES: dict[str, Lane] = {
    "Add": operator.add,
    "Min": min,
    "Max": max,
    "And": operator.and_,
    "Or": operator.or_,
    "Xor": operator.xor,
}


def each(*actions: Action) -> Step:
    def run(team: list[State]) -> None:
        for state in team:
            in_turn(list(actions))(state)

    return run


def in_steps(steps: list[Step]) -> Step:
    def run(team: list[State]) -> None:
        for step in steps:
            step(team)

    return run


def number_in_team(state: State) -> int:
    return [other is state for other in state[TEAM]].index(True)


class Cooperation(Statements):
    def __init__(self, language: Language) -> None:
        super().__init__(language)
        # Each is one thread's own.
        self.atomics: list[Place] = []
        # A thread's own element of each array that others read, and how to spell that of a thread.
        self.shared: list[tuple[Place, str]] = []

    def effects(self) -> list[Maker]:
        return [*super().effects(), self.atomic, self.atomic]

    def atomic(self, d: Draws, ty: Type, budget: Budget) -> Term | None:
        fitting = [place for place in self.atomics if ty in place.type.within()]
        if ty not in [U32, I32] or not fitting:
            return None
        place = self.narrowed(d, d.choice(fitting), ty, budget)
        value = self.operand(d, ty, self.unordered(budget))
        updates: dict[str, Callable[..., int]] = UPDATES | {"Exchange": lambda _, new: new}
        updates |= {} if self.is_glsl else {"Sub": operator.sub}
        name = d.choice(list(updates))
        update, operands, ending = updates[name], [value], ""
        if d.chance(0.2):
            name, ending = (
                ("CompSwap", "") if self.is_glsl else ("CompareExchangeWeak", ".old_value")
            )
            operands.insert(0, d.choice([self.literal(ty, 0), self.term(d, ty, budget.pure())]))

            def update(old: int, expected: int, new: int) -> int:
                return new if old == expected else old

        def evaluate(state: State) -> Data:
            whole, key = place.locate(state)
            values = [operand.evaluate(state) for operand in operands]
            old = whole[key]
            store((whole, key), wrapped(ty, update(old, *values)))
            return old

        texts = ["&" * (not self.is_glsl) + place.text, *(x.at(LEVELS["="]) for x in operands)]
        return Term(f"atomic{name}({', '.join(texts)}){ending}", ty, evaluate)

    def trace_atomics(self, whole: Place) -> Action:
        loads = [place.load() for place in whole.scalars()]
        if not self.is_glsl:
            loads = [replace(load, text=f"atomicLoad(&{load.text})") for load in loads]
        return in_turn([self.trace(load) for load in loads])

    def barrier(self, place: Place | None = None) -> None:
        """It orders the memory of `place`."""
        if place and place.text.startswith("records"):
            self.lines.append(
                "memoryBarrierBuffer(); barrier();" if self.is_glsl else "storageBarrier();"
            )
        else:
            self.lines.append("barrier();" if self.is_glsl else "workgroupBarrier();")

    def exchange(self, d: Draws) -> Step:
        """A value that one thread loads from another must outlast the other's next store."""
        (own, spelling), offset = d.choice(self.shared), d.randrange(1, THREADS)
        is_uniform = not self.is_glsl and spelling.startswith("tile") and d.chance(0.3)

        def locate(state: State) -> tuple[Data, int]:
            number = offset if is_uniform else (number_in_team(state) + offset) % THREADS
            return own.locate(state[TEAM][number])

        index = f"{offset}u" if is_uniform else f"(thread + {offset}u) % {THREADS}u"
        other = replace(own, text=spelling.format(index), locate=locate)
        ty = d.choice(list(own.type.within()))
        value = self.narrowed(d, other, ty, Budget(-1 if is_uniform else 1, False)).load()
        if is_uniform:
            value = replace(value, text=f"workgroupUniformLoad(&{other.text})", type=own.type)
            value = replace(value, evaluate=other.load().evaluate)
        else:
            self.barrier(own)
        copy, load = self.define(d, value)
        if not is_uniform:
            self.barrier(own)
        change = self.change(d, self.narrowed(d, own, ty, Budget(1, False)), Budget(2))
        return in_steps([each(load), each(self.perform(change), self.trace_all(copy))])

    def collective(self, d: Draws, operand: Place, is_active: Term) -> Term:
        """Of the threads for which `is_active` holds."""
        ty, lane = operand.type, d.randrange(THREADS)
        fold = d.choice(list(UPDATES))
        folds = UPDATES | {"Mul": operator.mul}

        def folded(name: str, values: list[Data]) -> Data:
            return by_lane(lambda *x: wrapped(ty.scalar, reduce(folds[name], x)), *values)

        # Each gets the values of the active threads, and this thread's place among them.
        ways: list[tuple[str, Callable[[list[Data], int], Data]]] = [
            (f"{fold}({{}})", lambda x, _: folded(fold, x)),
            ("Mul({})", lambda x, _: folded("Mul", x)),
            ("InclusiveAdd({})", lambda x, n: folded("Add", x[: n + 1])),
            ("ExclusiveAdd({})", lambda x, n: folded("Add", [ty.zero(), *x[:n]])),
            ("ExclusiveMul({})", lambda x, n: folded("Mul", [ty.filled(lambda _: 1), *x[:n]])),
            ("BroadcastFirst({})", lambda x, _: x[0]),
        ]
        if is_active.text == "true":
            ways += [
                (f"Broadcast({{}}, {lane}u)", lambda x, _: x[lane]),
                ("ShuffleXor({}, 1u)", lambda x, n: x[n ^ 1]),
                (
                    f"Shuffle({{}}, (thread + {lane}u) % {THREADS}u)",
                    lambda x, n: x[(n + lane) % THREADS],
                ),
            ]
        if ty == BOOL:
            ways = [
                ("All({})", lambda x, _: min(x)),
                ("Any({})", lambda x, _: max(x)),
                ("Elect()", lambda _, n: int(n == 0)),
            ]
        text, function = d.choice(ways)

        def evaluate(state: State) -> Data:
            active = [other for other in state[TEAM] if is_active.evaluate(other)]
            values = [operand.load().evaluate(other) for other in active]
            return function(values, [other is state for other in active].index(True))

        return Term("subgroup" + text.format(operand.text), ty, evaluate)

    def cooperate(self, d: Draws) -> Step:
        """A subgroup operation of all threads, or of those in a branch."""
        scalar = d.choice([U32, I32])
        ty = d.choice([scalar, scalar, vector(scalar, d.randint(2, 4)), BOOL])
        operand, first = self.define(d, self.term(d, ty, Budget(2)))
        test, second = self.define(d, self.condition(d))
        is_active = test.load() if d.chance(0.5) else self.literal(BOOL, 1)
        # Nothing else promises that threads which have parted come together.
        self.barrier()
        self.lines.append(f"if ({is_active.text}) {{")
        with self.scope():
            result, compute = self.define(d, self.collective(d, operand, is_active))
            inside = in_turn([compute, self.trace_all(result)])
        self.lines.append("}")
        last = each(lambda state: inside(state) if is_active.evaluate(state) else None)
        return in_steps([each(first, second), last])

    def repeat(self, d: Draws) -> Step:
        name, count = f"k{self.key_count}", d.randint(1, 3)
        start = f"uint {name} = 0u" if self.is_glsl else f"var {name} = 0u"
        self.lines.append(f"for ({start}; {name} < {count}u; {name}++) {{")
        with self.scope():
            _, key = self.variable(name, U32, is_mutable=False)
            body = self.steps(d, d.randint(1, 2), may_repeat=False)
        self.lines.append("}")

        def run(team: list[State]) -> None:
            for number in range(count):
                for state in team:
                    state[key] = number
                body(team)

        return run

    def steps(self, d: Draws, count: int, may_repeat: bool = True) -> Step:
        """Statements that all threads reach."""
        kinds: list[Callable[[Draws], Step]] = [self.exchange, self.cooperate]
        kinds += [lambda d: each(self.assign(d, Context())), *[self.repeat] * may_repeat]
        parts = [d.part() for _ in range(count)]
        return in_steps([part.choice(kinds)(part) for part in parts if part])

"""Random arithmetic on `index`, with the answers that 64 bits give."""

import operator
import random
from collections.abc import Callable, Sequence

EDGES = [1, 3, 7, 255, 44100, 48000, 2**16, 2**30, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**40 + 9]


def signed(number: int, bits: int = 64) -> int:
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half


def truncated(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def unsigned(function: Callable[[int, int], int]) -> Callable[[int, int], int]:
    return lambda a, b: function(a % 2**64, b % 2**64)


Table = dict[str, Callable[[int, int], int]]
ANY: Table = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul}
ANY |= {"andi": operator.and_, "ori": operator.or_, "xori": operator.xor}
ANY |= {"minsi": min, "maxsi": max, "minui": unsigned(min), "maxui": unsigned(max)}
DIVISIONS: Table = {"divsi": truncated, "remsi": lambda a, b: a - truncated(a, b) * b}
DIVISIONS |= {"divui": unsigned(operator.floordiv), "remui": unsigned(operator.mod)}
DIVISIONS |= {"floordivsi": operator.floordiv, "ceildivsi": lambda a, b: -(-a // b)}
DIVISIONS |= {"ceildivui": unsigned(lambda a, b: -(-a // b))}
SHIFTS: Table = {"shli": operator.lshift, "shrsi": operator.rshift}
SHIFTS |= {"shrui": unsigned(operator.rshift)}
ORDERS: Table = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
COMPARISONS: Table = {"eq": operator.eq, "ne": operator.ne}
COMPARISONS |= {f"s{name}": order for name, order in ORDERS.items()}
COMPARISONS |= {f"u{name}": unsigned(order) for name, order in ORDERS.items()}

# A value's name, and its number in each thread.
Term = tuple[str, list[int]]


class Terms:
    """Writes ops on the `leaves` into `lines`."""

    def __init__(self, seed: int, leaves: dict[str, Sequence[int]]) -> None:
        self.random = random.Random(seed)
        self.leaves = [(name, [int(n) for n in numbers]) for name, numbers in leaves.items()]
        self.lines: list[str] = []
        self.count = 0

    def name(self) -> str:
        self.count += 1
        return f"%t{self.count}"

    def write(self, text: str, numbers: Sequence[int]) -> Term:
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name, [signed(number) for number in numbers]

    def constant(self, number: int) -> Term:
        return self.write(f"arith.constant {number} : index", [number] * len(self.leaves[0][1]))

    def apply(self, table: Table, a: Term, b: Term) -> Term:
        name = self.random.choice(list(table))
        numbers = list(map(table[name], a[1], b[1]))
        return self.write(f"arith.{name} {a[0]}, {b[0]} : index", numbers)

    def term(self, depth: int) -> Term:
        kind = self.random.randrange(10) if depth else -1
        if kind < 0:
            if self.random.random() < 0.75:
                return self.random.choice(self.leaves)
            return self.constant(self.random.choice(EDGES) * self.random.choice([1, 1, -1]))
        a = self.term(depth - 1)
        if kind < 2:
            return self.apply({"muli": operator.mul}, a, self.term(0))
        if kind < 4:
            return self.apply(ANY, a, self.term(depth - 1))
        if kind < 6:
            b = self.term(depth - 1)
            is_safe = all(number not in (0, -1) for number in b[1])
            return self.apply(
                DIVISIONS, a, b if is_safe else self.constant(self.random.choice(EDGES))
            )
        if kind == 6:
            return self.apply(SHIFTS, a, self.constant(self.random.choice([1, 5, 31, 32, 40])))
        return self.choice(a, depth) if kind < 9 else self.loop(a)

    def choice(self, a: Term, depth: int) -> Term:
        """A select or a branch, whose first arm computes with what the condition is about."""
        b, name = self.term(depth - 1), self.random.choice(list(COMPARISONS))
        holds = [int(flag) for flag in map(COMPARISONS[name], a[1], b[1])]
        condition, _ = self.write(f"arith.cmpi {name}, {a[0]}, {b[0]} : index", holds)
        result, is_branch = self.name(), self.random.random() < 0.6
        if is_branch:
            self.lines.append(f"{result} = scf.if {condition} -> index {{")
        then = self.apply(DIVISIONS, a, self.constant(3)) if is_branch else a
        if is_branch:
            self.lines.append(f"scf.yield {then[0]} : index }} else {{ scf.yield {b[0]} : index }}")
        else:
            self.lines.append(f"{result} = arith.select {condition}, {a[0]}, {b[0]} : index")
        return result, [x if flag else y for flag, x, y in zip(holds, then[1], b[1], strict=True)]

    def loop(self, a: Term) -> Term:
        """Three rounds from `a` on, which add up the counter's thirds."""
        if any(abs(number) > 2**62 for number in a[1]):
            return a
        step, three = self.constant(self.random.choice([1, 2**30])), self.constant(3)
        length = self.constant(3 * step[1][0])
        end = self.apply({"addi": operator.add}, a, length)
        result, counter, total, third, more = (self.name() for _ in range(5))
        body = f"{third} = arith.divsi {counter}, {three[0]} : index\n"
        body += f"{more} = arith.addi {total}, {third} : index\n"
        if self.random.random() < 0.5:
            head = f"{result} = scf.for {counter} = {a[0]} to {end[0]} step {step[0]}"
            text = (
                f"{head} iter_args({total} = {a[0]}) -> index {{\n{body}scf.yield {more} : index }}"
            )
        else:
            before, sofar, goes_on, following = (self.name() for _ in range(4))
            text = f"""{result}, {self.name()} = scf.while ({sofar} = {a[0]}, {before} = {a[0]})
                : (index, index) -> (index, index) {{
              {goes_on} = arith.cmpi slt, {before}, {end[0]} : index
              scf.condition({goes_on}) {sofar}, {before} : index, index
            }} do {{ ^bb0({total}: index, {counter}: index):
              {body}{following} = arith.addi {counter}, {step[0]} : index
              scf.yield {more}, {following} : index, index }}"""
        self.lines.append(text)
        sums = [n + sum(truncated(n + k * step[1][0], 3) for k in range(3)) for n in a[1]]
        return result, [signed(number) for number in sums]

    def result(self, depth: int) -> Term:
        """An `i64`: all of a term, or its low word."""
        name, numbers = self.term(depth)
        if self.random.random() < 0.7:
            return self.write(f"arith.index_cast {name} : index to i64", numbers)
        low, _ = self.write(f"arith.index_cast {name} : index to i32", numbers)
        return self.write(f"arith.extsi {low} : i32 to i64", [signed(n, 32) for n in numbers])

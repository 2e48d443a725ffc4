"""Arithmetic on `index` that passes 2^31 and 2^32 on its way, in linalg bodies and in kernels."""

import math
from dataclasses import replace

import numpy as np

from ..program import Draws, Program
from .graph import SIZES, Graph
from .host import Host, dims
from .scalars import Value, random_array

FACTORS = [3, 1000, 44_100, 48_000, 65_536, 65_537, 1_000_003, 2**30, 2**31 - 1, -1, -70_001]
LIMITS = [2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**32 + 5, 10**10, -(2**31) - 1]
ARGUMENTS = [0, 1, 7, 46_341, 65_536, 1_000_000_007, 2**31 - 1, -1, -(2**31)]
COUNTS = [7, 64, 1000, 1000, 70_000]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "ult", "ugt", "uge"]
TABLE = 1009


class Terms:
    """Writes expressions of `leaves`, which are `index` values that fit in 32 bits.

    `loaded` is an integer of any size.
    """

    def __init__(self, g: Host, leaves: list[str], loaded: Value) -> None:
        self.g, self.leaves, self.loaded = g, leaves, loaded

    def apply(self, op: str, a: str, b: str) -> str:
        return self.g.emit(f"arith.{op} {a}, {b} : index")

    def leaf(self, d: Draws) -> str:
        if d.chance(0.15):
            cast = d.choice(["index_cast", "index_castui"])
            return self.g.emit(f"arith.{cast} {self.loaded.name} : {self.loaded.element} to index")
        return d.choice(self.leaves)

    def product(self, d: Draws) -> str:
        if d.chance(0.2):
            a, b, c = (abs(d.choice(FACTORS)) for _ in range(3))
            text = f"(x * {a} + y * {b}) {d.choice(['floordiv', 'ceildiv', 'mod'])} {c}"
            operands = ", ".join(d.choice(self.leaves) for _ in range(2))
            return self.g.emit(f"affine.apply affine_map<(x, y) -> ({text})>({operands})")
        if d.chance(0.15):
            return self.apply("shli", self.leaf(d), self.g.position(d.randint(12, 36)))
        factor = self.leaf(d) if d.chance(0.3) else self.g.position(d.choice(FACTORS))
        return self.apply("muli", self.leaf(d), factor)

    def other(self, d: Draws) -> str:
        return self.product(d) if d.chance(0.5) else self.g.position(d.choice(FACTORS + LIMITS))

    def grow(self, d: Draws, x: str) -> str:
        op = d.choice(["addi", "addi", "subi", "muli", "xori", "ori", "andi"])
        if op in ["addi", "muli"] and d.chance(0.2):
            return self.g.emit(f"index.{op[:3]} {x}, {self.other(d)}")
        return self.apply(op, x, self.other(d))

    def divide(self, d: Draws, x: str) -> str:
        divisor = self.g.position(abs(d.choice(FACTORS + LIMITS[:4])))
        if d.chance(0.3):
            divisor = self.apply("maxsi", self.leaf(d), self.g.position(1))
        return self.apply(d.choice(["divui", "divsi", "remui", "remsi"]), x, divisor)

    def shift(self, d: Draws, x: str) -> str:
        amount = self.g.position(d.choice([1, 8, 16, 31, 32, 33]))
        if d.chance(0.2):
            amount = self.apply("andi", self.leaf(d), self.g.position(63))
        return self.apply(d.choice(["shrui", "shrsi"]), x, amount)

    def clamp(self, d: Draws, x: str) -> str:
        return self.apply(d.choice(["minsi", "maxsi", "minui", "maxui"]), x, self.other(d))

    def choose(self, d: Draws, x: str) -> str:
        g, sides = self.g, [x, self.leaf(d)]
        holds = self.apply(f"cmpi {d.choice(PREDICATES)},", x, self.other(d))
        if d.chance(0.6):
            return self.apply(f"select {holds},", *sides)
        arms = [f"{{ scf.yield {side} : index }}" for side in sides]
        return g.emit(f"scf.if {holds} -> index {' else '.join(arms)}")

    def repeat(self, d: Draws, x: str) -> str:
        """A loop of up to four rounds, whose counter or whose carried value is large."""
        g, step = self.g, d.choice([1, 2**30])
        first = self.apply("shrsi", x, g.position(2)) if d.chance(0.5) else g.position(0)
        end = self.apply("addi", first, g.position(step * d.randint(1, 4)))
        result, counter, carried = g.fresh(), g.fresh(), g.fresh()
        g.lines.append(
            f"{result} = scf.for {counter} = {first} to {end} step {g.position(step)}"
            f" iter_args({carried} = {d.choice([x, self.leaves[0]])}) -> index {{"
        )
        scaled = self.apply("muli", carried, g.position(d.choice([1, 31, 1000])))
        g.lines += [f"scf.yield {self.apply('addi', scaled, counter)} : index", "}"]
        return result

    def term(self, d: Draws) -> str:
        x = self.product(d)
        steps = [self.grow, self.grow, self.divide, self.divide, self.divide, self.shift]
        for _ in range(d.randint(0, 4)):
            if part := d.part():
                x = part.choice([*steps, self.clamp, self.choose, self.repeat])(part, x)
        return x

    def place(self, d: Draws) -> str:
        return self.apply("remui", self.term(d), self.g.position(TABLE))

    def value(self, d: Draws, element: str) -> Value:
        x = self.term(d)
        if element == "i1":
            return Value(self.apply(f"cmpi {d.choice(PREDICATES[2:])},", x, self.other(d)), "i1")
        whole = "i32" if element == "i32" else "i64"
        cast = d.choice(["index_cast", "index_castui"])
        value = Value(self.g.emit(f"arith.{cast} {x} : index to {whole}"), whole)
        is_whole = element == whole
        return value if is_whole else self.g.cast(d.choice(["sitofp", "uitofp"]), value, element)


def result_elements(d: Draws) -> list[str]:
    """`table` stands for an element that is looked up."""
    return [d.choice(["i64", "i64", "i32", "i32", "f32", "i1", "table"]) for _ in range(3)]


def arguments(g: Host, d: Draws) -> list[str]:
    return [g.argument(d.choice(ARGUMENTS)) for _ in range(d.randint(0, 1))]


def in_linalg(d: Draws, name: str) -> Program:
    g = Graph(d, ["i32"], SIZES)
    shape = (*d.choice([(), (3,)]), d.choice(COUNTS))
    x, table = g.input(d, shape, d.choice(["i32", "i64"])), g.input(d, (TABLE,), "i32")
    loops, given = dims(range(len(shape))), arguments(g, d)

    def write(part: Draws, element: str) -> Value:
        is_summed = element in ["i32", "i64"] and part.chance(0.25)

        def body(values: list[Value]) -> list[Value]:
            own = [g.emit(f"linalg.index {loop} : index") for loop in range(len(loops))]
            terms = Terms(g, [own[-1], *own, *given], values[0])
            if element == "table":
                return [g.element_at(table, [terms.place(part)])]
            value = terms.value(part, element)
            return [g.arithmetic("addi", values[1], value, 0) if is_summed else value]

        init = (g.empty(shape, element.replace("table", "i32")), loops)
        if is_summed:
            init = (g.filled(shape[:-1], element, 0), loops[:-1])
        return g.generic(len(loops), [(x, loops)], [init], body)[0]

    results = [write(part, element) for element in result_elements(d) if (part := d.part())]
    return g.program(name, [(result, g.type(result)) for result in results or [x]])


class Launch(Host):
    def type(self, whole: Value) -> str:
        return (
            f"memref<{'?' if self.is_dynamic(whole.shape[0]) else whole.shape[0]}x{whole.element}>"
        )

    def buffer(self, d: Draws, count: int, element: str) -> Value:
        buffer = Value(self.fresh(), element, 0, (count,))
        self.parameter(buffer.name, self.type(buffer), random_array(d, buffer.shape, element))
        return buffer

    def load(self, buffer: Value, index: str) -> Value:
        text = f"memref.load {buffer.name}[{index}] : {self.type(buffer)}"
        return Value(self.emit(text), buffer.element)


def in_kernel(d: Draws, name: str) -> Program:
    g, threads = Launch(d), d.choice([1, 32, 64])
    # Vulkan promises no more than 65,535 threadgroups.
    groups = min(-(-d.choice(COUNTS) // threads), 65_535)
    x = g.buffer(d, groups * threads, d.choice(["i32", "i64"]))
    table, given = g.buffer(d, TABLE, "i32"), arguments(g, d)
    thread = g.open_launch(d.choice([g.argument, g.position])(groups), threads)
    terms = Terms(g, [thread, thread, *given], g.load(x, thread))
    for element in result_elements(d):
        if part := d.part():
            is_looked_up = element == "table"
            value = g.load(table, terms.place(part)) if is_looked_up else terms.value(part, element)
            out = g.buffer(part, x.shape[0], value.element)
            g.lines.append(f"memref.store {value.name}, {out.name}[{thread}] : {g.type(out)}")
    g.close_launch()
    return g.program(name)


def all_pairs(d: Draws, name: str) -> Program:
    """Counts over more than 2^31 or 2^32 pairs of elements, which takes a device some seconds."""
    g, iterations = Graph(d, ["i32"], SIZES), d.choice([2**31, 2**32]) * d.uniform(1.001, 1.1)
    rows = round(math.sqrt(iterations) * d.uniform(0.5, 2))
    a, b = (g.input(d, (count,), "i32") for count in [rows, round(iterations / rows)])
    first, second = g.inputs

    def body(values: list[Value]) -> list[Value]:
        holds = g.emit(f"arith.cmpi sgt, {values[0].name}, {values[1].name} : i32")
        return [g.arithmetic("addi", values[2], g.cast("extui", Value(holds, "i1"), "i64"), 0)]

    [total] = g.generic(2, [(a, ["d0"]), (b, ["d1"])], [(g.filled((), "i64", 0), [])], body)
    answer = np.asarray(np.searchsorted(np.sort(second), first).sum(), np.int64)
    return replace(g.program(name, [(total, g.type(total))]), answers=[answer])


def generate(d: Draws, name: str) -> Program:
    return (all_pairs if d.chance(0.01) else d.choice([in_linalg, in_kernel]))(d, name)

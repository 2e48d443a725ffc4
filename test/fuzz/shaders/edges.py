"""Shaders whose indices, divisors and tiles sit on the edges of what the compiler can prove.

Each line is written both for the shader and in Python, which gives the results. A first run finds how
far each index goes, and its array then gets just enough elements, or one too few.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..program import Draws, Program, Shading
from .twins import PRELUDE, Twin, Twins, number

GROUPS = 2
# Longer arrays are no nearer to any edge.
MOST_ELEMENTS = 300


class Edges(Twins):
    def __init__(self, d: Draws) -> None:
        super().__init__(is_glsl=d.chance(0.5))
        self.width, self.height = d.choice([(8, 1), (4, 2), (6, 1), (4, 4), (3, 5)])
        self.threads = self.width * self.height
        self.tables = 0
        self.tiles: list[int] = []

    def observe(self, d: Draws, _: int) -> None:
        """An operation that is guarded, unless its operand is known to be harmless."""
        value, way = self.term(d, d.randint(0, 2), self.recent(d)), d.randrange(8)
        if way < 4:
            self.trace(Twin.of("tables.t{1}[{0}]", "table({1}, {0})", value, str(self.tables)))
            self.tables += 1
        elif way == 4:
            self.trace(Twin.of("shared_look({})", "table(-1, {})", value))
        elif way == 5:
            self.trace(Twin.of("items[{}]", "item({})", value))
        else:
            self.trace(self.binary(d, d.choice(["/", "%", "<<", ">>"]), self.name("own"), value))

    def assign(self, d: Draws, _: int) -> None:
        value = self.term(d, d.randint(1, 2))
        if not self.mutable or d.chance(0.5):
            self.declare(value)
        elif d.chance(0.8):
            self.set(d.choice(self.mutable), value)
        else:
            target, call = d.choice(self.mutable), "add({}, {})" if self.is_glsl else "add(&{}, {})"
            self.line(Twin.of(call + ";", "{0} = ({0} + {1}) % 2**32", target, value))

    def branch(self, d: Draws, depth: int) -> None:
        with self.block(Twin.of("if ({})", "if {}:", self.condition(d))):
            self.statements(d, depth + 1)
        with self.block(Twin("else", "else:")):
            self.statements(d, depth + 1)

    def leave(self, d: Draws, _: int) -> None:
        jump = d.choice(["return"] + ["break", "continue"] * 2 * self.is_in_loop)
        with self.block(Twin.of("if ({})", "if {}:", self.condition(d))):
            self.line(Twin(f"{jump};", jump))

    def loop(self, d: Draws, depth: int) -> None:
        low, high = (self.binary(d, "&", self.term(d, 1), number(it)) for it in [3, 15])
        low, high = (
            d.choice([low, number(0), number(1)]),
            d.choice([high, number(d.randint(1, 17))]),
        )
        high = self.length if d.chance(0.15) else high
        step = number(d.choice([1, 1, 2, 4]))
        start, test, bound, operator, amount = d.choice(
            [
                (low, d.choice(["<", "<="]), high, "+", step),
                (low, d.choice(["<", "<="]), high, "+", step),
                (high, d.choice(["s>", "s>="]), low, "-", step),
                (high, ">", number(0), ">>", number(1)),
                (number(1), d.choice(["<", "<="]), high, "*", number(2)),
            ]
        )
        # The body must not move the bound.
        bound = self.declare(bound, is_mutable=False)
        with self.counting(d, start, test, bound, operator, amount):
            self.statements(d, depth + 1)

    def statements(self, d: Draws, depth: int = 0) -> None:
        kinds: list[Callable[[Draws, int], None]] = [*[self.observe, self.assign] * 3, self.leave]
        kinds += [self.branch, self.branch, self.loop] if depth < 2 else []
        for part in [d.part() for _ in range(d.randint(1, 3) if depth else 7)]:
            if part:
                part.choice(kinds)(part, depth)
        self.observe(d, depth)

    @contextmanager
    def perhaps(self, d: Draws, tested: str) -> Iterator[None]:
        """A block that runs always, or mostly, or in a loop of up to two turns."""
        way, value = d.randrange(6), self.name(tested)
        if way == 0:
            turns = Twin.of("{} % 3u", "{} % 3", value)
            with self.counting(d, number(0), "<", turns, "+", number(1)):
                yield
        elif way == 1:
            test = self.compare(
                d.choice(["<", "!="]), value, number(self.threads - d.randint(0, 1))
            )
            with self.block(Twin.of("if ({})", "if {}:", test)):
                yield
        else:
            yield

    def fill(self, d: Draws, array: str, workers: int, each: int) -> None:
        """No two threads write the same element."""
        worker = self.name("thread") if workers > 1 else number(0)
        with self.counting(d, number(0), "<", number(each), "+", number(1)) as turn:
            spread = "({0} + {1} * {2})", "({0} * {3} + {1})", "({2} * {3} - 1u - {0} - {1} * {2})"
            spelling, parts = d.choice(spread), (worker, turn, number(workers), number(each))
            index = Twin.of(spelling, spelling.replace("1u", "1"), *parts)
            store = Twin.of("{}[{}] = own | 1u;", "put({}, {}, own | 1)", array, index)
            with self.perhaps(d, d.choice(["thread", "own", "given"])):
                if d.chance(0.7):
                    self.line(store)
                    return
                with self.block(Twin.of("if ({})", "if {}:", self.condition(d))):
                    self.line(store)
                with self.block(Twin("else", "else:")):
                    self.line(store if d.chance(0.6) else Twin("", "pass"))

    def read(self, d: Draws, array: str, filled: int) -> None:
        with self.counting(d, number(0), "<", number(filled + d.chance(0.2)), "+", number(1)) as at:
            index = self.binary(d, "+", at, self.name(d.choice(["thread", "own"])))
            index = d.choice([at, self.binary(d, "%", index, number(filled + d.randint(0, 1)))])
            self.trace(Twin.of("{}[{}]", "get({}, {})", array, index))

    def tile(self, d: Draws) -> None:
        each, name = d.randint(1, 3), f"tile{len(self.tiles)}"
        self.tiles.append(each * self.threads + d.chance(0.4))
        with self.perhaps(d, "given"):
            self.fill(d, name, self.threads, each)
            self.barrier()
            self.read(d, name, each * self.threads)
            self.barrier()
        if d.chance(0.3):
            self.read(d, name, each * self.threads)

    def own_array(self, d: Draws) -> None:
        each = d.randint(1, 5)
        size = each + d.chance(0.4)
        # GLSL does not clear a variable again in each turn of a loop.
        with self.block(Twin("", "if True:")) if self.is_glsl else self.perhaps(d, "own"):
            text = f"u32 mine[{size}];" if self.is_glsl else f"var mine: array<u32, {size}>;"
            self.line(Twin(text, f"mine = [0] * {size}"))
            self.fill(d, "mine", 1, each)
            self.read(d, "mine", each)

    def source(self, sizes: list[int], cases: int) -> str:
        tables = [(f"t{table}", size) for table, size in enumerate(sizes[:-1])]
        tables += [("last", sizes[-1]), ("after", 8)]
        calls = "".join(f"case{case}(thread, at.x, at.y, own, given);\n" for case in range(cases))
        ending = f"{calls}traces[place] = trace;\n}}\n"
        if self.is_glsl:
            return f"""#version 460
#define u32 uint
#define i32 int
layout(local_size_x = {self.width}, local_size_y = {self.height}) in;
layout(binding = 0) readonly buffer T {{ {"".join(f"u32 {n}[{size}]; " for n, size in tables)}}} tables;
layout(binding = 1) readonly buffer I {{ u32 items[]; }};
layout(binding = 2) readonly buffer G {{ u32 numbers[]; }};
layout(binding = 3) buffer O {{ u32 traces[]; }};
{"".join(f"shared u32 tile{n}[{size}]; " for n, size in enumerate(self.tiles))}
u32 trace = 0u;
u32 shared_look(u32 at) {{ return tables.last[at]; }}
void add(inout u32 to, u32 more) {{ to += more; }}
u32 select(u32 no, u32 yes, bool test) {{ return test ? yes : no; }}
{self.text()}
void main() {{
u32 thread = gl_LocalInvocationIndex, place = gl_WorkGroupID.x * {self.threads}u + thread;
uvec3 at = gl_LocalInvocationID;
u32 own = numbers[place + {GROUPS}u], given = numbers[gl_WorkGroupID.x];
{ending}"""
        return f"""struct Tables {{ {"".join(f"{n}: array<u32, {size}>, " for n, size in tables)}}}
@group(0) @binding(0) var<storage> tables: Tables;
@group(0) @binding(1) var<storage> items: array<u32>;
@group(0) @binding(2) var<storage> numbers: array<u32>;
@group(0) @binding(3) var<storage, read_write> traces: array<u32>;
{"".join(f"var<workgroup> tile{n}: array<u32, {size}>; " for n, size in enumerate(self.tiles))}
var<private> trace = 0u;
fn shared_look(at: u32) -> u32 {{ return tables.last[at]; }}
fn add(to: ptr<function, u32>, more: u32) {{ *to += more; }}
{self.text()}
@compute @workgroup_size({self.width}, {self.height})
fn main(@builtin(local_invocation_index) thread: u32, @builtin(local_invocation_id) at: vec3u,
        @builtin(workgroup_id) group: vec3u) {{
let place = group.x * {self.threads}u + thread;
let own = numbers[place + {GROUPS}u];
let given = numbers[group.x];
{ending}"""

    def traces(self, cases: int, numbers: list[int], **given: Any) -> list[int]:
        """Runs the Python. Threads take turns at barriers."""
        traces = [[0] for _ in range(GROUPS * self.threads)]
        for group in range(GROUPS):
            scope: dict[str, Any] = {f"tile{n}": [0] * size for n, size in enumerate(self.tiles)}
            scope |= given
            exec(PRELUDE + "\n".join(line.python for line in self.lines), scope)
            for case in range(cases):
                places = range(group * self.threads, (group + 1) * self.threads)
                team = [
                    scope[f"case{case}"](
                        traces[at],
                        n,
                        n % self.width,
                        n // self.width,
                        numbers[at + GROUPS],
                        numbers[group],
                    )
                    for n, at in enumerate(places)
                ]
                while any([next(thread, False) for thread in team]):
                    pass
        return [trace for [trace] in traces]


def generate(d: Draws, name: str) -> Program:
    m, cases = Edges(d), 0
    for part in [d.part() for _ in range(8)]:
        if part:
            with m.function(f"case{cases}"):
                part.choice([m.tile, m.own_array, m.statements, m.statements])(part)
            cases += 1

    count = GROUPS * m.threads
    near = [*range(18), 31, 32, 2**31 - 1, 2**31, 2**32 - 2, 2**32 - 1]
    numbers = [*d.sample([0, 1, 2, m.threads - 1, m.threads], GROUPS), *d.choices(near, k=count)]
    items = list(range(1000, 1000 + d.randint(1, 18)))
    # The last table is the one that a helper reads for many callers.
    farthest = [0] * (m.tables + 1)

    def note(table: int, at: int) -> int:
        farthest[table] = max(farthest[table], at * (at < MOST_ELEMENTS))
        return 0

    m.traces(cases, numbers, table=note, items=items)
    sizes = [max(1, most + d.chance(0.4)) for most in farthest]
    starts = np.cumsum([1, *sizes]).tolist()[:-1]
    expected = m.traces(
        cases, numbers, table=lambda n, at: (starts[n] + at) * (at < sizes[n]), items=items
    )
    arrays = [range(1, sum(sizes) + 9), items, numbers, [0] * count]
    inputs = [np.array(array, np.uint32) for array in arrays]
    shading = Shading(GROUPS, [np.array(expected, np.uint32)], [])
    suffix = ".comp" if m.is_glsl else ".wgsl"
    return Program(name, suffix, m.source(sizes, cases), inputs, written=[3], shading=shading)

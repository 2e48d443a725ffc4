"""Whole shaders: structs, buffers, globals, helpers and an entry point."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from ..program import Array, Draws, Program, Shading
from .cooperation import THREADS, Cooperation, Step, each, in_steps
from .expressions import Helper
from .operators import Language
from .places import State
from .statements import RESULT, TEAM, TRACE, Action, Context, in_turn
from .types import (
    ALIGNMENT,
    BOOL,
    F16,
    F32,
    I32,
    SIZED_INTEGERS,
    U32,
    Data,
    Layout,
    Type,
    array,
    matrix,
    round_up,
    vector,
)

GROUPS = 2
GLSL_EXTENSIONS = [
    "EXT_scalar_block_layout",
    "EXT_shader_explicit_arithmetic_types",
    *(f"KHR_shader_subgroup_{part}" for part in ["arithmetic", "ballot", "shuffle", "vote"]),
]
COUNTERS = Type("struct", "Counters", (U32, array(I32, 3)))
OWN_TILE = f"tile[thread % {THREADS}u]"
GLSL_MAIN = f"""layout(local_size_x = {THREADS}) in;
void main() {{
thread = gl_GlobalInvocationID.x;"""
WGSL_MAIN = f"""@compute @workgroup_size({THREADS})
fn main(@builtin(global_invocation_id) id: vec3u) {{
thread = id.x;"""


@dataclass(frozen=True)
class Storage:
    layout: Layout = "std430"
    is_row_major: bool = False

    def bytes_of(self, ty: Type, data: Data) -> Array:
        """The padding holds a pattern, which no store may disturb."""
        ty, data = ty.by_rows(data) if self.is_row_major else (ty, data)
        memory = bytearray(
            n % 251
            for n in range(round_up(ty.offsets(self.layout)[-1], max(4, ty.alignment(self.layout))))
        )
        ty.write(data, self.layout, memory)
        return np.frombuffer(memory, np.int8)


class Module(Cooperation):
    def __init__(self, d: Draws, language: Language) -> None:
        super().__init__(language)
        layouts: list[Layout] = ["std140", "std430", "scalar"]
        self.given = Storage(d.choice(layouts)) if self.is_glsl else Storage()
        self.records = Storage()
        if self.is_glsl:
            self.given, self.records = (Storage(d.choice(layouts), d.chance(0.4)) for _ in range(2))
        # Only then may a thread read what another wrote to a buffer.
        self.is_coherent = not self.is_glsl or d.chance(0.4)
        if d.chance(0.5):
            self.sized = d.sample([F16, *SIZED_INTEGERS], 2) if self.is_glsl else [F16]
        # What each thread's variables hold at its start.
        self.start: State = {TRACE: 0}
        self.struct_count = 0

    def stored_type(self, d: Draws, depth: int) -> Type:
        scalar, way = self.number_type(d), d.randrange(6 if depth else 4)
        if way == 4 and d.chance(0.1):
            return array(self.stored_type(d, 0), 70)
        if way == 4:
            element = self.stored_type(d, depth - 1)
            # glslang 12 makes a wrong constant of an array of one array of matrices.
            is_misread = element.kind == "array" and element.parts[0].kind == "matrix"
            return array(element, d.randint(2 if is_misread and not self.is_guarded else 1, 3))
        if way == 5:
            return self.struct(d, [self.stored_type(d, depth - 1) for _ in range(d.randint(1, 3))])
        return [
            scalar,
            scalar,
            vector(scalar, d.randint(2, 4)),
            matrix(
                F16 if scalar == F16 else F32,
                d.randint(2, 4),
                d.randint(2, 4),
            ),
        ][way]

    def struct(self, d: Draws, members: list[Type]) -> Type:
        self.struct_count += 1
        name, separator = f"S{self.struct_count}", "; " if self.is_glsl else ", "
        aligned = tuple(n for n in range(len(members)) if not self.is_glsl and d.chance(0.1))
        body = "".join(
            f"@align({ALIGNMENT}) " * (n in aligned)
            + member.declared(f"m{n}", self.is_glsl)
            + separator
            for n, member in enumerate(members)
        )
        self.lines.append(f"struct {name} {{ {body}}};")
        return Type("struct", name, tuple(members), aligned)

    def record(self, d: Draws) -> Type:
        members = [U32, *(self.stored_type(d, 2) for _ in range(d.randint(2, 4)))]
        return self.struct(d, d.sample(members, len(members)))

    def add_global(self, text: str, ty: Type, data: Data, is_mutable: bool = True) -> int:
        place, key = self.variable(text, ty, is_mutable)
        self.variables[text], self.start[key] = replace(place, is_local=False), data
        return key

    def add_buffer(self, binding: int, member: str, storage: Storage, access: str) -> None:
        read_only = "uniform" if storage.layout == "std140" else "readonly buffer"
        kind = read_only if access == "read" else "coherent " * self.is_coherent + "buffer"
        layout = storage.layout + ", row_major" * storage.is_row_major
        self.lines.append(
            f"layout({layout}, binding = {binding}) {kind} B{binding} {{ {member}; }};"
            if self.is_glsl
            else f"@group(0) @binding({binding}) var<storage, {access}> {member};"
        )

    def add_private(self, name: str, ty: Type, data: Data) -> int:
        declared = ty.declared(name, self.is_glsl)
        self.lines.append(
            f"{'' if self.is_glsl else 'var<private> '}{declared} = {self.literal(ty, data).text};"
        )
        return self.add_global(name, ty, data)

    def add_helper(self, d: Draws, name: str) -> None:
        result = d.choice([U32, U32, BOOL, BOOL, I32, self.random_type(d)])
        types = [self.random_type(d) for _ in range(d.randint(0, 2))]
        types.append(d.choice([U32, self.random_type(d)]))
        has_inout = d.chance(0.5)
        with self.scope():
            names = [f"a{n}" for n in range(len(types) - has_inout)]
            keys = [
                self.variable(a, ty, self.is_glsl)[1] for a, ty in zip(names, types, strict=False)
            ]
            declared = [ty.declared(a, self.is_glsl) for a, ty in zip(names, types, strict=False)]
            changed, returned = types[-1].spelled(self.is_glsl), result.spelled(self.is_glsl)
            if has_inout:
                keys.append(self.variable("io" if self.is_glsl else "(*io)", types[-1])[1])
                declared.append(
                    f"inout {changed} io" if self.is_glsl else f"io: ptr<function, {changed}>"
                )
            head = f"{name}({', '.join(declared)})"
            self.lines.append(
                f"{returned} {head} {{" if self.is_glsl else f"fn {head} -> {returned} {{"
            )
            context = Context(depth=1, result=result)
            body = in_turn(
                [self.statements(d, context, d.randint(1, 3)), self.give_back(d, context)]
            )
            self.lines.append("}")

        def run(state: State, values: list[Data]) -> Data:
            state.update(zip(keys, values, strict=True))
            body(state)
            values[-1] = state[keys[-1]]
            return state[RESULT]

        self.helpers.append(Helper(name, types, has_inout, result, run))

    def add_memory(self, d: Draws) -> tuple[Type, Type]:
        """Each thread has one of `records` and of `tile` to itself.

        Gives the types of what all threads read, and of a record.
        """
        if self.is_glsl:
            self.lines += [
                "#version 460",
                *(f"#extension GL_{x} : require" for x in GLSL_EXTENSIONS),
            ]
        else:
            self.lines.append("enable f16, subgroups;")
        given, record, shared = self.record(d), self.record(d), self.stored_type(d, 2)
        shared = shared if shared.offsets("std430")[-1] < 4000 else shared.scalar
        self.add_buffer(0, given.declared("given", self.is_glsl), self.given, "read")
        for binding, name, ty in [(1, "records", record), (2, "traces", U32)]:
            element = ty.spelled(self.is_glsl)
            member = f"{element} {name}[]" if self.is_glsl else f"{name}: array<{element}>"
            self.add_buffer(
                binding, member, self.records if ty == record else Storage(), "read_write"
            )
        tile = array(shared, THREADS).declared("tile", self.is_glsl)
        self.lines.append(f"shared {tile};" if self.is_glsl else f"var<workgroup> {tile};")
        self.add_global(OWN_TILE, shared, shared.zero())
        return given, record

    def share_memory(self) -> None:
        """GLSL's atomics take any integer in memory, and WGSL's need types of their own."""
        tile, record = self.variables[OWN_TILE], self.variables["records[thread]"]
        first = f"thread / {THREADS}u * {THREADS}u"
        self.shared = [(tile, "tile[{}]")]
        self.shared += [(record, f"records[{first} + {{}}]")] * self.is_coherent
        if self.is_glsl:
            self.atomics = [tile, record]
            return
        self.lines += [
            "struct Counters { m0: atomic<u32>, m1: array<atomic<i32>, 3> }",
            f"var<workgroup> near: array<Counters, {THREADS}>;",
            "@group(0) @binding(3) var<storage, read_write> far: array<Counters>;",
        ]
        for text in [f"near[thread % {THREADS}u]", "far[thread]"]:
            self.add_global(text, COUNTERS, COUNTERS.zero())
            self.atomics.append(self.variables.pop(text))

    def add_privates(self, d: Draws) -> int:
        """Gives the key of the thread's number."""
        key = self.add_private("thread", U32, 0)
        self.variables["thread"] = replace(self.variables["thread"], is_mutable=False)
        self.lines.append("uint trace = 0u;" if self.is_glsl else "var<private> trace = 0u;")
        for number, ty in enumerate([U32, self.random_type(d), self.random_type(d)]):
            self.add_private(f"p{number}", ty, ty.random(d))
        return key

    def add_entry_point(self, d: Draws) -> Step:
        """Every variable ends up in the trace, so no optimizer drops a buffer."""

        def trace_variables(*prefixes: str) -> list[Action]:
            return [
                self.trace_all(v) for v in self.variables.values() if v.text.startswith(prefixes)
            ]

        self.lines.append("void work() {" if self.is_glsl else "fn work() {")
        with self.scope():
            work = [self.declare(d, ty)[1] for ty in [U32, U32, self.random_type(d)]]
            work += [self.statements(d, Context(), d.randint(3, 7)), *trace_variables("v")]
        self.lines += ["}", GLSL_MAIN if self.is_glsl else WGSL_MAIN]
        if not self.is_guarded:
            ty = self.variables[OWN_TILE].type
            self.lines.append(f"{OWN_TILE} = {self.literal(ty, ty.zero()).text};")
        self.lines.append("work();")
        together = self.steps(d, d.randint(0, 4))
        ending = trace_variables("p", "tile", "given", "records")
        ending += [] if self.is_glsl else map(self.trace_atomics, self.atomics)
        self.lines += ["traces[thread] = trace;", "}", ""]
        return in_steps([each(*work), together, each(*ending)])


def generate(d: Draws, name: str, language: Language) -> Program:
    m, count = Module(d, language), THREADS * GROUPS
    given, record = m.add_memory(d)
    given_data, records = given.random(d), array(record, count)
    m.add_global("given", given, given_data, is_mutable=False)
    own_key, thread_key = m.add_global("records[thread]", record, None), m.add_privates(d)
    m.share_memory()
    for number in range(d.randint(1, 3)):
        if part := d.part():
            m.add_helper(part, f"f{number}")
    main = m.add_entry_point(d)

    before = records.random(d)
    states = [deepcopy(m.start | {thread_key: n, own_key: before[n]}) for n in range(count)]
    for first in range(0, count, THREADS):
        team = states[first : first + THREADS]
        for state in team:
            state[TEAM] = team
        main(team)
    inputs = [m.given.bytes_of(given, given_data), m.records.bytes_of(records, before)]
    inputs.append(np.zeros(count, np.uint32))
    inputs += [] if m.is_glsl else [np.zeros(count * 4, np.int32)]
    expected = [
        m.records.bytes_of(records, [state[own_key] for state in states]),
        np.array([state[TRACE] for state in states], np.uint32),
    ]
    source = "\n".join(m.lines)
    version = d.choice([1, 3] if "= subgroup" in source else [0, 1, 3])
    flags = [f"--target-env vulkan1.{version}", d.choice(["-Od", "-Os", "-g"])]
    shading = Shading(GROUPS, expected, " ".join(flags).split() if language == "spirv" else [])
    suffix = ".comp" if m.is_glsl else ".wgsl"
    return Program(name, suffix, source, inputs, written=[1, 2], shading=shading)

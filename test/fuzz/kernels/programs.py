"""Kernels with memory, helpers and barriers. PoCL runs the OpenCL C of a `gpu.func` too."""

import math
from dataclasses import dataclass, replace

from ..program import Array, Draws, Launch, Program
from . import loops, opencl_only, sub_groups
from .statements import Function, Place
from .sub_groups import BARRIER, LANES
from .terms import UNSIGNED, WIDTHS, Maker, Operand, Term

GROUP_SIZES = [(8, 1), (16, 2), (32, 1), (40, 1), (7, 3), (64, 1), (8, 12), (1, 1), (33, 1)]
# The elements of a buffer that belong to one thread.
SLOTS = 4
TABLE_SIZE = 61
ATOMICS = {"addi": "add", "xori": "xor", "maxu": "max", "minu": "min", "ori": "or"}


@dataclass(frozen=True)
class Memory:
    name: str
    bits: int
    size: int
    space: str = ""

    @property
    def type(self) -> str:
        space = f", #gpu.address_space<{self.space}>" if self.space else ""
        return f"memref<{self.size}xi{self.bits}{space}>"


def position(function: Function, c: str, op: str, axis: int) -> Term:
    index = function.emit(f"gpu.{op} {'xy'[axis]}")
    value = function.emit(f"arith.index_castui {index} : index to i32")
    return Term(f"((uint){c}({axis}))", value, 32)


def helper(d: Draws, name: str, caller: Function) -> tuple[str, str]:
    """A function of two numbers and the thread's position, in C and in MLIR."""
    body = Function(caller.only_c)
    body.may_jump = caller.may_jump
    body.varying.names.extend([Term("a", "%a", 32), Term("b", "%b", 64)])
    body.varying.names.append(position(body, "get_global_id", "global_id", 0))
    body.declare(d, 2)
    body.block(d, Place(depth=1, is_uniform=False, exits=("return v0;", "return b;")), 2)
    result = body.apply("xori", *(body.resize(term, 32) for term in body.variables.values()))
    c = [
        f"uint {name}(uint a, ulong b) {{",
        *body.declarations,
        *body.c,
        f"return {result.c};",
        "}",
    ]
    mlir = [f"func.func @{name}(%a: i32, %b: i64) -> i32 {{", *body.lines]
    return "\n".join(c), "\n".join([*mlir, f"return {result.value} : i32", "}"])


class Kernel(Function):
    def __init__(self, d: Draws, name: str, only_c: bool) -> None:
        super().__init__(only_c)
        self.name = name
        self.group: tuple[int, int] | None = d.choice(GROUP_SIZES)
        self.size = (self.group[0] * d.randint(1, 3), self.group[1] * d.randint(1, 2))
        if only_c and d.chance(0.4):
            self.group, self.size = None, (d.randint(1, 150), d.randint(1, 2))
        # PoCL crashes on a kernel with both barriers and a loop of two entries.
        self.may_jump &= self.group is None
        self.threads = math.prod(self.group or self.size)
        self.inputs: list[Array] = []
        self.buffers: list[Memory] = []
        self.arrays: list[Memory] = []
        self.helpers: list[tuple[str, str]] = []

        x, y = (position(self, "get_global_id", "global_id", axis) for axis in range(2))
        self.thread = self.named("thread", self.linear(x, y, self.size[0]))
        self.varying.names.append(self.thread)
        self.uniform.names.extend([Term("n", "%n", 32), Term("m", "%m", 64)])
        self.tables = [self.buffer(d, f"table{bits}", bits, TABLE_SIZE) for bits in [32, 8]]
        slots = math.prod(self.size) * SLOTS
        self.owned = [self.buffer(d, f"own{bits}", bits, slots) for bits in [8, 16, 32, 64]]
        self.totals = self.buffer(d, "totals", 32, len(ATOMICS))
        self.uniform.makers.append(self.read_table)
        self.varying.makers.append(self.read_own)
        self.simple += [self.write_own, self.write_own, self.atomic]
        self.add_private_array(d)
        loops.extend(self, d)
        for number in range(d.randint(0, 1)):
            if part := d.part():
                self.add_helper(part, f"{name}_helper{number}")
        if self.group:
            self.add_groups(d, self.group)

    def named(self, name: str, term: Term) -> Term:
        self.c.append(f"const uint {name} = {term.c};")
        return replace(term, c=name)

    def linear(self, x: Term, y: Term, width: int) -> Term:
        return self.apply("addi", x, self.apply("muli", y, self.number(width, 32)))

    def buffer(self, d: Draws, name: str, bits: int, size: int) -> Memory:
        self.inputs.append(d.edgy_integers((size,), bits))
        self.buffers.append(Memory(name, bits, size))
        return self.buffers[-1]

    def array(self, bits: int, size: int, space: str) -> Memory:
        self.arrays.append(Memory(f"array{len(self.arrays)}", bits, size, space))
        return self.arrays[-1]

    def load(self, memory: Memory, at: Term) -> Term:
        value = self.emit(f"memref.load %{memory.name}[{self.index(at)}] : {memory.type}")
        return Term(f"{memory.name}[{at.c}]", value, memory.bits)

    def store(self, memory: Memory, at: Term, term: Term) -> None:
        term, index = self.resize(term, memory.bits), self.index(at)
        self.c.append(f"{memory.name}[{at.c}] = {term.c};")
        self.lines.append(f"memref.store {term.value}, %{memory.name}[{index}] : {memory.type}")

    def slot(self, which: Term) -> Term:
        """Neighbouring elements belong to different threads, so narrow stores share words."""
        return self.linear(self.thread, self.below(which, SLOTS), math.prod(self.size))

    def read_table(self, d: Draws, operand: Operand) -> Term:
        return self.load(d.choice(self.tables), self.below(operand(32), TABLE_SIZE))

    def read_own(self, d: Draws, operand: Operand) -> Term:
        return self.load(d.choice(self.owned), self.slot(operand(32)))

    def write_own(self, d: Draws, place: Place) -> None:
        memory = d.choice(self.owned)
        self.store(memory, self.slot(self.term(d, 8, place)), self.term(d, memory.bits, place))

    def atomic(self, d: Draws, place: Place) -> None:
        """Each total has one kind of update, so that the threads' order does not matter."""
        slot, (kind, function) = d.choice(list(enumerate(ATOMICS.items())))
        term, at = self.term(d, 32, place), self.emit(f"arith.constant {slot} : index")
        self.c.append(f"atomic_{function}(totals + {slot}, {term.c});")
        self.emit(
            f"memref.atomic_rmw {kind} {term.value}, %totals[{at}] : (i32, {self.totals.type}) -> i32"
        )

    def add_private_array(self, d: Draws) -> None:
        memory = self.array(d.choice(WIDTHS), d.choice([2, 5]), "private")
        for at in range(memory.size):
            self.store(memory, self.number(at, 32), self.number(at + 1, 32))

        def write(d: Draws, place: Place) -> None:
            at = self.below(self.term(d, 32, place), memory.size)
            self.store(memory, at, self.term(d, memory.bits, place))

        self.simple.append(write)
        self.varying.makers.append(self.reader(memory))

    def reader(self, memory: Memory) -> Maker:
        return lambda _, operand: self.load(memory, self.below(operand(32), memory.size))

    def add_helper(self, d: Draws, name: str) -> None:
        def call(_: Draws, operand: Operand) -> Term:
            a, b = operand(32), operand(64)
            value = self.emit(f"func.call @{name}({a.value}, {b.value}) : (i32, i64) -> i32")
            return Term(f"{name}({a.c}, {b.c})", value, 32)

        self.helpers.append(helper(d, name, self))
        self.varying.makers.append(call)

    def add_groups(self, d: Draws, size: tuple[int, int]) -> None:
        x, y = (position(self, "get_local_id", "thread_id", axis) for axis in range(2))
        self.local = self.named("local_id", self.linear(x, y, size[0]))
        x, y = (position(self, "get_group_id", "block_id", axis) for axis in range(2))
        self.group_id = self.named("group_id", self.linear(x, y, self.size[0] // size[0]))
        self.varying.names.append(self.local)
        self.uniform.names.append(self.group_id)
        self.shared = [self.array(d.choice(WIDTHS), self.threads, "workgroup") for _ in range(3)]
        self.exchange = self.buffer(d, "exchange", 16, math.prod(self.size))
        self.collective += [self.publish, self.publish, self.publish_in_buffer]
        # lavapipe starts a SIMD group with each row.
        if size[1] > 1 and size[0] % LANES != 0:
            return
        if self.only_c:
            sub_groups.extend(self)
        else:
            self.collective += [self.reduce, *([self.shuffle] if self.threads % LANES == 0 else [])]
            self.declarations.append(f"__local uint scratch[{self.threads}];")

    def between_barriers(self, memory: Memory, at: Term, term: Term) -> None:
        self.c += [f"{{ const ulong held = {term.c};", BARRIER]
        self.lines.append("gpu.barrier")
        self.store(memory, at, replace(term, c=f"(({UNSIGNED[term.bits]})held)"))
        self.c += [BARRIER, "}"]
        self.lines.append("gpu.barrier")

    def publish(self, d: Draws, place: Place) -> None:
        """Every thread writes its element of an array, which all may read from then on."""
        memory = d.choice(self.shared)
        self.between_barriers(memory, self.local, self.term(d, memory.bits, place))
        self.scoped_makers.append(self.reader(memory))

    def publish_in_buffer(self, d: Draws, place: Place) -> None:
        def of_group(thread: Term) -> Term:
            return self.linear(self.below(thread, self.threads), self.group_id, self.threads)

        self.between_barriers(self.exchange, of_group(self.local), self.term(d, 16, place))
        self.scoped_makers.append(
            lambda _, operand: self.load(self.exchange, of_group(operand(32)))
        )

    def collect(self, d: Draws, term: Term, c: str, value: str) -> None:
        """Updates a variable from an exchange that `c` does through `scratch`, into `got`."""
        self.c += [f"{{ uint got = {term.c};", BARRIER, "scratch[local_id] = got;", BARRIER, c]
        self.update(d, d.choice(list(self.variables)), Term("got", value, 32))
        self.c.append("}")

    def reduce(self, d: Draws, place: Place) -> None:
        term = self.term(d, 32, place)
        kinds = {"add": "got + {}", "xor": "got ^ {}", "maxui": "max(got, {})"}
        kind = d.choice(list(kinds))
        value = self.emit(f"gpu.all_reduce {kind} {term.value} uniform {{}} : (i32) -> i32")
        loop = (
            f"for (uint i = 0; i < {self.threads}; i++) got = {kinds[kind].format('scratch[i]')};"
        )
        self.collect(d, term, f"got = 0; {loop}", value)

    def shuffle(self, d: Draws, place: Place) -> None:
        term, mask = self.term(d, 32, place), self.number(d.randrange(LANES), 32)
        value, width = (
            self.fresh(),
            self.emit(f"arith.index_cast {self.emit('gpu.subgroup_size : index')} : index to i32"),
        )
        self.lines.append(
            f"{value}, {self.fresh()} = gpu.shuffle xor {term.value}, {mask.value}, {width} : i32"
        )
        self.collect(d, term, f"got = scratch[local_id ^ {mask.c}];", value)

    def write_body(self, d: Draws) -> None:
        self.declare(d, 4)
        if self.only_c:
            opencl_only.extend(self, d)
        exits = () if self.group else ("return;",)
        self.block(d, Place(is_uniform=bool(self.group), exits=exits), d.randint(3, 6))
        for slot, variable in enumerate(self.variables.values()):
            at = self.slot(self.number(slot, 32))
            self.store(
                self.owned[-1],
                at,
                self.apply("addi", self.load(self.owned[-1], at), self.resize(variable, 64)),
            )

    def opencl(self) -> str:
        parameters = [f"__global {UNSIGNED[b.bits]} *{b.name}" for b in self.buffers]
        size = (
            "__attribute__((reqd_work_group_size({}, {}, 1)))".format(*self.group)
            if self.group
            else ""
        )
        lines = ["#pragma OPENCL FP_CONTRACT OFF", *(c for c, _ in self.helpers)]
        lines.append(
            f"__kernel {size} void {self.name}({', '.join(parameters)}, uint n, ulong m) {{"
        )
        for array in self.arrays:
            space = "__local " if array.space == "workgroup" else ""
            lines.append(f"{space}{UNSIGNED[array.bits]} {array.name}[{array.size}];")
        return "\n".join([*lines, *self.declarations, *self.c, "}\n"])

    def mlir(self) -> str:
        def listed(memories: list[Memory]) -> str:
            return ", ".join(f"%{memory.name}: {memory.type}" for memory in memories)

        head = f"gpu.func @{self.name}({listed(self.buffers)}, %n: i32, %m: i64)"
        for space in ["workgroup", "private"]:
            head += f" {space}({listed([a for a in self.arrays if a.space == space])})"
        head += " kernel attributes {{known_block_size = array<i32: {}, {}, 1>}} {{".format(
            *self.group or ()
        )
        lines = [f"gpu.module @{self.name}_module {{", *(mlir for _, mlir in self.helpers), head]
        return "\n".join([*lines, *self.lines, "gpu.return", "}", "}\n"])


def generate(d: Draws, name: str, only_c: bool) -> Program:
    kernel = Kernel(d, name, only_c)
    kernel.write_body(d)
    inputs = [*kernel.inputs, d.edgy_integers((), 32), d.edgy_integers((), 64)]
    written = list(range(len(kernel.tables), len(kernel.buffers)))
    launch = Launch(kernel.opencl(), kernel.size, kernel.group)
    suffix, source = (".cl", launch.opencl) if only_c else (".mlir", kernel.mlir())
    return Program(name, suffix, source, inputs, launch, written=written)

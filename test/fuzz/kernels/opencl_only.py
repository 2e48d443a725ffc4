"""What only OpenCL C can say: pointers, unions, structs, vectors and built-in functions.

It relies on the names that `kernels.Kernel` declares.
"""

import math
from typing import TYPE_CHECKING

from ..program import Draws
from .statements import Place
from .terms import SIGNED, UNSIGNED, WIDTHS, Operand, Term

if TYPE_CHECKING:
    from .programs import Kernel

DECLARATIONS = """
union { uint4 vector; ulong u64[2]; uint u32[4]; ushort u16[8]; uchar u8[16]; } mixed = {(uint4)(1, 2, 3, 4)};
struct record { uchar tag; ulong wide; ushort3 triple; uint pair[2]; } records[2] = {{1, 2, (ushort3)(3), {4, 5}}};
uint first = 6, second = 7, *moving = &first;
__global uint *cursor = 0;
"""
ALIGNED = "__attribute__((aligned(16)))"
FIELDS = {"tag": 8, "wide": 64, "triple.z": 16, "triple.x": 16, "pair[1]": 32}
BINARY_FUNCTIONS = ["add_sat", "sub_sat", "hadd", "rhadd", "mul_hi", "rotate", "abs_diff"]


def extend(kernel: "Kernel", draws: Draws) -> None:
    def lvalue(d: Draws, operand: Operand) -> Term:
        bits, field = d.choice(WIDTHS), d.choice(list(FIELDS))
        forms = [
            (f"mixed.u{bits}[{{}} % {128 // bits}]", bits),
            (f"records[{{}} & 1].{field}", FIELDS[field]),
            (d.choice(["(*moving)", "first", "second", "(*cursor)"]), 32),
            ("((__global uchar *)cursor)[{} & 3]", 8),
            (f"mixed.vector.s{d.randrange(4)}", 32),
        ]
        form, bits = d.choice(forms)
        return Term(form.format(operand(32).c), "", bits)

    def operands(d: Draws, place: Place) -> Operand:
        return lambda bits: kernel.term(d, bits, place)

    def write(d: Draws, place: Place) -> None:
        target = lvalue(d, operands(d, place))
        kernel.c.append(
            f"{target.c} {d.choice(['=', '^='])} {kernel.term(d, target.bits, place).c};"
        )

    def move(d: Draws, place: Place) -> None:
        test, number = kernel.test(d, place).c, kernel.term(d, 32, place)
        own = kernel.slot(number).c
        statements = [
            f"moving = {test} ? &second : records[{number.c} & 1].pair;",
            "moving = moving == &first ? &second : &first;",
            f"cursor = {test} ? own32 + {own} : spare + thread;",
            f"records[{test}] = records[{number.c} & 1];",
            f"mixed.vector = mixed.vector.wzxy + vload4(0, table32 + {number.c} % 57);",
            f"vstore3((uchar3)(1, (uchar){number.c}, 3), 1, mixed.u8 + {test});",
        ]
        kernel.c.append(d.choice(statements))

    def vectors(d: Draws, place: Place) -> None:
        """Moves vectors between the thread's own eight words of a buffer and of a tile."""
        number, lanes = kernel.term(d, 32, place).c, d.choice([2, 4])
        ty, slot = f"uint{lanes}", f"({number} % {8 // lanes})"

        def start() -> tuple[str, str]:
            spaces = [("__global", "(wide + 8 * thread)"), ("__local", "(tile + 8 * local_id)")]
            return d.choice(spaces[: 2 if kernel.group else 1])

        def whole() -> str:
            space, words = start()
            in_bytes = f"*({space} {ty} *)(({space} char *){words} + {4 * lanes} * {slot})"
            return d.choice([f"(({space} {ty} *){words})[{slot}]", in_bytes])

        loads = [whole(), f"vload{lanes}({slot}, {start()[1]})"]
        loads += [f"vload{lanes}(0, {start()[1]} + {number} % 4)"]
        value = f"{d.choice(loads)} + ({ty})({start()[1]}[{number} & 7])"
        stores = [f"{whole()} = {value};", f"vstore{lanes}({value}, {slot}, {start()[1]});"]
        kernel.c += [d.choice(stores), f"first ^= ({whole()}).y;"]

    kernel.buffer(draws, "wide", 32, 8 * math.prod(kernel.size))
    if kernel.group:
        kernel.declarations.append(f"__local uint tile[8 * {kernel.threads}] {ALIGNED};")
        kernel.c.append("vstore8((uint8)(thread), local_id, tile);")
    kernel.buffer(draws, "spare", 32, math.prod(kernel.size))
    kernel.declarations.append(DECLARATIONS)
    kernel.c.append("cursor = own32 + thread;")
    kernel.varying.makers.extend([lvalue, lvalue, built_in, vector])
    kernel.simple += [write, write, move, move, vectors, vectors]


def built_in(d: Draws, operand: Operand) -> Term:
    bits = d.choice(WIDTHS)
    a, b = (term.signed if d.chance(0.5) else term.c for term in [operand(bits), operand(bits)])
    own = d.choice([SIGNED, UNSIGNED])[bits]
    call = f"{d.choice(BINARY_FUNCTIONS)}(({own}){a}, ({own}){b})"
    if d.chance(0.3):
        call = f"convert_{d.choice([SIGNED, UNSIGNED])[d.choice(WIDTHS)]}_sat({a})"
    return Term(f"(({UNSIGNED[bits]}){call})", "", bits)


def vector(d: Draws, operand: Operand) -> Term:
    bits, length = d.choice(WIDTHS), d.choice([2, 3, 4, 8, 16])
    ty = f"{UNSIGNED[bits]}{length}"

    def some() -> str:
        lanes = [operand(bits).c, *(str(d.randrange(256)) for _ in range(length - 1))]
        d.shuffle(lanes)
        return f"(({ty})({', '.join(lanes)}))"

    forms = ["({} * {})", "({} - {})", "({} << {})", f"as_{ty}({{}} < {{}})", "max({}, {})"]
    result = d.choice(forms).format(some(), some())
    return Term(f"({result}).s{d.randrange(length):x}", "", bits)

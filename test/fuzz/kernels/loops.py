"""Loops as people write them: with hints, with early exits, and over small private arrays."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..program import Draws
from .statements import Place
from .terms import WIDTHS, Term

if TYPE_CHECKING:
    from .programs import Kernel

# In C, and as the attribute of a branch in MLIR.
HINTS = [
    ("", ""),
    ("", ""),
    ("#pragma unroll", "full = true"),
    ("#pragma unroll 2", "count = 2 : i32"),
    ("#pragma nounroll", "disable = true"),
    ("__attribute__((opencl_unroll_hint))", "disable = false"),
]


def extend(kernel: "Kernel", draws: Draws) -> None:
    registers = kernel.array(draws.choice(WIDTHS), draws.choice([2, 3, 4]), "private")
    for at in range(registers.size):
        kernel.store(registers, kernel.number(at, 32), kernel.number(at + 7, 32))

    def exit_if(d: Draws, place: Place, statement: str, target: str) -> None:
        test, label = kernel.test(d, place), f"^{kernel.fresh()[1:]}"
        kernel.c.append(f"if ({test.c}) {statement}")
        passed = "{} : {}".format(*kernel.carried())
        kernel.lines += [f"cf.cond_br {test.value}, {target}({passed}), {label}", f"{label}:"]

    def enter(label: str, *more: str) -> None:
        names, types = kernel.rename().split(", "), kernel.carried()[1].split(", ")
        arguments = [f"{name}: {ty}" for name, ty in zip(names, types, strict=True)]
        kernel.lines.append(f"{label}({', '.join([*more, *arguments])}):")

    def loop(d: Draws, place: Place) -> None:
        """In MLIR it is made of branches. If its count is a constant, it walks over the array."""
        counter, is_constant = kernel.new_counter(), d.chance(0.7)
        count = kernel.number(registers.size, 32)
        if not is_constant:
            count = kernel.below(kernel.term(d, 32, place), 5)
        inner = replace(place, depth=place.depth + 2, is_uniform=False)
        inner = replace(inner, counters=(*place.counters, counter))
        i, limit, (pragma, annotation) = counter.c, kernel.new_counter().c, d.choice(HINTS)
        head, body, step, end = (f"^{name}_{i}" for name in ["head", "body", "step", "end"])
        zero, one, types = kernel.number(0, 32), kernel.number(1, 32), kernel.carried()[1]

        kernel.c += [f"{limit} = {count.c};", pragma, f"for ({i} = 0; {i} < {limit}; {i}++) {{"]
        close = kernel.open(f"scf.execute_region -> ({types}) {{")
        kernel.lines.append(f"cf.br {head}({zero.value}, {kernel.carried()[0]} : i32, {types})")
        enter(head, f"{counter.value}: i32")
        goes_on = kernel.compare("ult", counter, count).value
        kernel.lines.append(f"cf.cond_br {goes_on}, {body}, {end}({kernel.carried()[0]} : {types})")
        kernel.lines.append(f"{body}:")
        for _ in range(d.randint(1, 3)):
            if is_constant:
                mirrored = kernel.apply("subi", kernel.number(registers.size - 1, 32), counter)
                other = kernel.load(registers, mirrored)
                term = kernel.term(d, registers.bits, inner)
                kernel.store(registers, counter, kernel.apply("addi", other, term))
            if d.chance(0.5):
                exit_if(d, inner, *d.choice([("break;", end), ("continue;", step)]))
            kernel.block(d, inner, 1)
        kernel.lines.append(f"cf.br {step}({kernel.carried()[0]} : {types})")
        enter(step)
        passed = f"{kernel.apply('addi', counter, one).value}, {kernel.carried()[0]}"
        hint = f" {{loop_annotation = #llvm.loop_annotation<unroll = <{annotation}>>}}"
        kernel.lines.append(f"cf.br {head}({passed} : i32, {types}){hint if annotation else ''}")
        enter(end)
        kernel.lines.append(f"scf.yield {kernel.carried()[0]} : {types}")
        close()

    def read(d: Draws, _: object) -> Term:
        return kernel.load(registers, kernel.number(d.randrange(registers.size), 32))

    kernel.compound += [loop, loop]
    kernel.varying.makers.extend([read, read])

"""Sub-group and work-group functions.

The reference has neither, so for it each is a loop over local memory. SIMD groups differ in width,
so each is used in a way that gives one result for any multiple of `LANES`.
"""

from typing import TYPE_CHECKING

from ..program import Draws
from .statements import Place
from .terms import SIGNED, UNSIGNED, Term

if TYPE_CHECKING:
    from .programs import Kernel

# The narrowest SIMD group of any device.
LANES = 8
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
COMBINED = {"add": "(ulong)got + {}", "min": "min(got, {})", "max": "max(got, {})"}
BITWISE = {"mul": "(ulong)got * {}", "and": "got & {}", "or": "got | {}", "xor": "got ^ {}"}
ENDS = {"reduce": "THREADS", "scan_inclusive": "local_id + 1", "scan_exclusive": "local_id"}


def extend(kernel: "Kernel") -> None:
    threads = kernel.threads

    def operand(d: Draws, place: Place, widths: list[int]) -> tuple[str, Term]:
        bits = d.choice(widths)
        return d.choice([SIGNED, UNSIGNED])[bits], kernel.term(d, bits, place)

    def identity(name: str, ty: str) -> str:
        least = "0" if ty.startswith("u") else f"{ty.upper().replace('SHORT', 'SHRT')}_MIN"
        return {"min": f"~({least})", "max": least, "mul": "1", "and": "-1"}.get(name, "0")

    def loop(name: str, ty: str, first: str, end: str) -> str:
        step = (COMBINED | BITWISE)[name].format(f"({ty})brought[i]")
        end = f"min((uint)({end.replace('THREADS', str(threads))}), {threads}u)"
        return f"got = {identity(name, ty)}; for (uint i = {first}; i < {end}; i++) if (takes_part[i]) got = {step};"

    def add(d: Draws, typed: tuple[str, Term], test: str, ours: str, reference: str) -> None:
        """Both compute `got` from `own`, in the work-items for which `test` holds."""
        ty, term = typed
        kernel.c += [
            f"{{ const {ty} own = {term.c}; const int is_on = {test}; {ty} got = 0;",
            "#ifdef __MTLC__",
            ours,
            "#else",
            f"{BARRIER} brought[local_id] = own; takes_part[local_id] = is_on; {BARRIER}",
            f"if (is_on) {{ {reference} }}",
            "#endif",
        ]
        got = Term(f"(({UNSIGNED[term.bits]})got)", "", term.bits)
        kernel.update(d, d.choice(list(kernel.variables)), got)
        kernel.c.append("}")

    def work_group(d: Draws, place: Place) -> None:
        typed, name = operand(d, place, [32, 64]), d.choice(list(COMBINED))
        form, end = d.choice(list(ENDS.items()))
        add(d, typed, "1", f"got = work_group_{form}_{name}(own);", loop(name, typed[0], "0", end))

    def broadcast(d: Draws, place: Place) -> None:
        source = f"({kernel.term(d, 32, place, is_uniform=True).c} % {threads})"
        position = f"{source} % get_local_size(0), {source} / get_local_size(0)"
        ours = f"got = work_group_broadcast(own, {position});"
        add(d, operand(d, place, [32, 64]), "1", ours, f"got = brought[{source}];")

    def divergent(d: Draws, place: Place) -> None:
        """The blocks of `LANES` work-items take turns, and only some work-items of each take part."""
        typed, name = operand(d, place, [8, 16, 32, 64]), d.choice([*COMBINED, *BITWISE])
        form, end = d.choice(list(ENDS.items()))
        first = f"local_id / {LANES} * {LANES}"
        call = f"sub_group_non_uniform_{form}_{name}(own)"
        turns = f"for (uint turn = 0; turn < get_max_sub_group_size(); turn += {LANES})"
        ours = f"{turns} if (is_on && get_sub_group_local_id() - turn < {LANES}) got = {call};"
        reference = loop(name, typed[0], first, end.replace("THREADS", f"{first} + {LANES}"))
        add(d, typed, kernel.test(d, place).c, ours, reference)

    def clustered(d: Draws, place: Place) -> None:
        typed, name = operand(d, place, [8, 16, 32, 64]), d.choice([*COMBINED, *BITWISE])
        size, test = d.choice([1, 2, 4, LANES]), d.choice(["1", kernel.test(d, place).c])
        first = f"local_id / {size} * {size}"
        ours = f"if (is_on) got = sub_group_clustered_reduce_{name}(own, {size});"
        add(d, typed, test, ours, loop(name, typed[0], first, f"{first} + {size}"))

    def shuffle(d: Draws, place: Place) -> None:
        typed, by = operand(d, place, [8, 16, 32, 64]), f"({kernel.term(d, 32, place).c} % {LANES})"
        forms = [
            (f"sub_group_shuffle(own, get_sub_group_local_id() ^ {by})", f"local_id ^ {by}"),
            (f"sub_group_shuffle_xor(own, {by})", f"local_id ^ {by}"),
            (f"sub_group_shuffle_up(own, {by})", f"local_id - {by}"),
            (f"sub_group_shuffle_down(own, {by})", f"local_id + {by}"),
        ]
        call, source = d.choice(forms)
        exists = f"if (({source}) < {threads} && ({source}) / {LANES} == local_id / {LANES})"
        ours = f"const {typed[0]} moved = {call}; {exists} got = moved;"
        add(d, typed, "1", ours, f"{exists} got = brought[{source}];")

    kernel.declarations.append(f"__local ulong brought[{threads}], takes_part[{threads}];")
    kernel.collective += [work_group, broadcast, divergent, divergent, clustered, shuffle]

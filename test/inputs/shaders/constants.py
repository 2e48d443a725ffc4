"""WGSL's constant expressions give what the same expressions give at run time, and NumPy too.

Each case is written with constant operands in every place that takes a constant, and once with
operands from a buffer. The operands are spelled in turn as plain lanes, nested vectors, zero values,
splats and parts of other constants.
"""

# REQUIRES: numpy
# RUN: rm -rf %t && mkdir %t && %python %s %t

import itertools
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from wgsl_cases import Case, cases, scalar_name, type_name

scratch = Path(sys.argv[1])
turn = itertools.count()


def literal(lane: np.generic, is_abstract: bool) -> str:
    if lane.dtype == bool:
        return str(lane).lower()
    number = lane.item()
    text = number.hex() if isinstance(number, float) and next(turn) % 3 == 0 else repr(number)
    if is_abstract:
        return f"({text})"
    if number == 0 and not np.signbit(number) and next(turn) % 2:
        return f"{scalar_name(lane)}()"
    return f"({text}{'h' if lane.dtype == np.float16 else lane.dtype.kind})".replace(
        "(-2147483648i)", "i32(-2147483648)"
    )


def constant(value: np.ndarray, is_abstract: bool = False) -> str:
    """One of many spellings of `value`."""
    if value.ndim == 0:
        return literal(value[()], is_abstract)
    name, style = type_name(value), next(turn) % 7
    if is_abstract:
        name = name.split("<")[0]
    is_zero = not value.view(np.uint8).any()
    if is_zero and not is_abstract:
        ways = [f"{name}()", f"array<{name}, 2>()[1]"]
        return ways[style % 2]
    if value.ndim == 1 and len({lane.tobytes() for lane in value}) == 1:
        return f"{name}({constant(value[0, ...], is_abstract)})"
    parts = [value[index, ...] for index in range(len(value))]
    if value.ndim == 2 and style == 0:
        parts = [np.array(lane) for lane in value.flat]
    elif value.ndim == 1 and len(value) > 2 and style < 6:
        start = style % (len(value) - 1)
        end = start + 2 + (len(value) == 4 and style in (3, 4))
        parts[start:end] = [value[start:end]]
    return f"{name}({', '.join(constant(part, is_abstract) for part in parts)})"


def built(value: np.ndarray, lane: Callable[[np.generic], str]) -> str:
    """`value` from lanes that `lane` spells, but for a pair of zeros at the start of a vector."""
    if value.ndim == 0:
        return lane(value[()])
    parts = [built(value[index, ...], lane) for index in range(len(value))]
    if value.ndim == 1 and len(value) > 2 and not value[:2].view(np.uint8).any():
        parts[:2] = [f"{type_name(value[:2])}()"]
    return f"{type_name(value)}({', '.join(parts)})"


def bits(value: np.ndarray) -> np.ndarray:
    value = np.ravel(value)
    return (value.astype(np.float32) if value.dtype.kind == "f" else value.astype(np.uint32)).view(
        np.uint32
    )


class Shader:
    def __init__(self, name: str) -> None:
        self.name = name
        self.head: list[str] = []
        self.blocks: list[str] = []
        self.checks: list[tuple[str, Case]] = []
        self.given: dict[int, int] = {0: 0}
        self.overrides: dict[str, str] = {}
        self.size = 0

    def loaded(self, lane: np.generic) -> str:
        word = f"given[{self.given.setdefault(int(bits(np.array(lane))[0]), len(self.given))}]"
        return f"{scalar_name(lane)}({f'bitcast<f32>({word})' if lane.dtype.kind == 'f' else word})"

    def override(self, lane: np.generic) -> str:
        text = f"{scalar_name(lane)}({literal(lane, True)})"
        if text not in self.overrides:
            self.overrides[text] = f"o{len(self.overrides)}"
            self.head.append(f"override {self.overrides[text]} = {text};")
        return self.overrides[text]

    def add(self, case: Case, expression: str, before: str = "", head: str = "") -> None:
        name = f"c{len(self.checks)}"
        self.head.append(head.replace("NAME", name))
        code = f"{before} let r: {type_name(case.result)} = {expression.replace('NAME', name)};"
        for index in np.ndindex(case.result.shape):
            lane = "r" + "".join(f"[{number}]" for number in index)
            lane = f"bitcast<u32>(f32({lane}))" if case.result.dtype.kind == "f" else f"u32({lane})"
            code += f" found[{self.size}] = {lane};"
            self.size += 1
        self.blocks.append(f"{{ {code} }}")
        self.checks.append((f"{head} {before} {expression}".strip(), case))

    def check(self) -> int:
        """Prints and counts the wrong results."""
        starts = range(0, len(self.blocks), 20)
        lines = [
            "enable f16;",
            f"@group(0) @binding(0) var<storage> given: array<u32, {len(self.given)}>;",
            f"@group(0) @binding(1) var<storage, read_write> found: array<u32, {self.size}>;",
            "struct Pair { @align(16) a: vec2f, b: array<vec3i, 2>, } alias Triple = vec3<f32>;",
            *filter(None, self.head),
            *(f"fn part{n}() {{\n" + "\n".join(self.blocks[n : n + 20]) + "\n}" for n in starts),
            "@compute @workgroup_size(1) fn main() {",
            *(f"part{n}();" for n in starts),
            "}",
        ]
        shader, given, output = (scratch / f"{self.name}.{e}" for e in ["wgsl", "in.npy", "npy"])
        shader.write_text("\n".join(lines))
        np.save(given, np.array(list(self.given), np.uint32))
        inputs = [f"--input={given}", f"--input={self.size}xi32=77", f"--output=1={output}"]
        subprocess.run(["mtlc", "run", shader, "--threadgroups=1", *inputs], check=True)
        words, wrong = np.load(output).view(np.uint32), 0
        for text, case in self.checks:
            found, words = np.split(words, [case.result.size])
            wanted = bits(case.result)
            if case.is_inexact:
                found, wanted = found.view(np.float32), wanted.view(np.float32)
                error = 8 * np.finfo(case.result.dtype).eps
                is_right = np.allclose(found, wanted, error, error)
            else:
                is_right = np.array_equal(found, wanted)
            if not is_right:
                print(f"{self.name}: {text}\n  gives {found}, not {wanted}")
                wrong += 1
        return wrong


def spelled(case: Case, spell: Callable[[np.ndarray], str] = constant) -> str:
    return case.template.format(*map(spell, case.operands))


running, constants, overrides = map(Shader, ["running", "constants", "overrides"])
for number, case in enumerate(cases()):
    ty, scalar = type_name(case.result), scalar_name(case.result)
    if case.is_abstract:
        texts = [spelled(case, lambda it: constant(it, it.dtype != np.uint32)) for _ in range(4)]
    else:
        texts = [spelled(case) for _ in range(4)]
        running.add(case, spelled(case, lambda it: built(it, running.loaded)))
        text = spelled(case, lambda it: built(it, overrides.override))
        if case.template.endswith(".exp") and case.operands[0].dtype == np.float16:
            overrides.add(
                case, text
            )  # docs/reference/shaders.md lists its refusal outside functions.
        elif case.result.ndim == 0:
            overrides.add(case, "NAME", head=f"override NAME = {text};")
        elif number % 2:
            overrides.add(case, "NAME", head=f"var<private> NAME = {text};")
        else:
            overrides.add(case, text)
        lets = "".join(f"let a{n} = {constant(it)}; " for n, it in enumerate(case.operands))
        if number % 4 == 0:
            overrides.add(case, case.template.format(*(f"a{n}" for n in range(4))), lets)
    constants.add(case, texts[0])
    constants.add(case, "NAME", head=f"const NAME = {texts[1]};")
    if number % 2:
        constants.add(case, "k", f"const k = {texts[2]};")
    else:
        constants.add(case, "NAME", head=f"var<private> NAME: {ty} = {texts[2]};")
    # Beside a zero vector, mtlc evaluates the whole expression itself.
    lanes = ("k" + "".join(f"[{n}]" for n in index) for index in np.ndindex(case.result.shape))
    lanes = ", ".join(f"vec3(vec2<{scalar}>(), {lane}).z" for lane in lanes)
    constants.add(case, f"{ty}({lanes})", f"const k = {texts[3]};")

shaders = [running, constants, overrides]
print(*(f"{len(shader.checks)} in {shader.name}" for shader in shaders), sep=", ")
sys.exit(sum(shader.check() for shader in shaders) > 0)

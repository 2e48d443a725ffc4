"""Turns the host code that IREE writes for a function into a launch plan, for fixed sizes."""

import dataclasses
import operator
import re
from collections.abc import Callable
from typing import Any

from .programs import Program

Json = dict[str, Any]

# IREE fills buffers with a command, which plans lack. This kernel stands in for it.
FILL_THREADS = 256
FILL_KERNEL = f"""
gpu.func @fill(%words: memref<?xi32>, %word: i32) kernel
    attributes {{known_block_size = array<i32: {FILL_THREADS}, 1, 1>}} {{
  %zero = arith.constant 0 : index
  %count = memref.dim %words, %zero : memref<?xi32>
  %i = gpu.global_id x
  %inside = arith.cmpi ult, %i, %count : index
  scf.if %inside {{
    memref.store %word, %words[%i] : memref<?xi32>
  }}
  gpu.return
}}
"""

# Sizes are far from overflowing, and only constants, which are cut to 32 bits, are ever narrowed.
ARITHMETIC: dict[str, Callable[..., int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divsi": lambda a, b: int(a / b),
    "shrui": operator.rshift,
    "minsi": min,
    "select": lambda condition, a, b: a if condition else b,
    "index_castui": int,
    "trunci": int,
    "cmpi sle": operator.le,
}

# Ops that check arguments, find objects or order work, which a plan does by itself.
BOOKKEEPING = re.compile(
    r"util\.(null|global\.load|status\.check_ok|return)"
    r"|hal\.(buffer_usage|memory_type|element_type|encoding_type|fence\.\w+|\w+\.assert)"
    r"|hal\.device\.(allocator|queue\.execute|queue\.dealloca)"
    r"|hal\.command_buffer\.(create|execution_barrier|finalize)"
)


@dataclasses.dataclass(frozen=True)
class Kernel:
    bindings: int
    constants: int


class Host:
    """Interprets a function of IREE's HAL dialect, and notes what it asks of the device."""

    def __init__(self, program: Program, module: str) -> None:
        self.program = program
        self.kernels: dict[str, Kernel] = {}
        self.numbers: dict[str, int] = {}
        self.buffers: dict[str, int] = {}
        self.functions: dict[str, str] = {}
        self.steps: list[Json] = []
        self.results: list[Json] = []
        body = module[module.index(f"util.func public @{program.name}(") :]
        # A dispatch has a line for each binding.
        body = re.sub(r"\n\s*(?=\(%|\]\))", " ", body[: body.index("\n  }")])
        for line in body.splitlines()[1:]:
            result, name, rest = capture(r"\s*(?:(%[\w-]+) = )?([\w.]+)(.*)", line)
            self.interpret(result, name, rest)

    def plan(self) -> Json:
        """The function, as a manifest holds it."""
        parameters = [
            {
                "kind": "array",
                "buffer": index,
                "element": self.program.element,
                "shape": [{"fixed": size} for size in shape],
                "mutable": False,
            }
            for index, shape in enumerate(self.program.shapes)
        ]
        name = self.program.name
        return {
            "name": name,
            "parameters": parameters,
            "steps": self.steps,
            "results": self.results,
        }

    def interpret(self, result: str, name: str, rest: str) -> None:
        match name:
            case "arith.constant":
                self.numbers[result] = int(rest.split()[0])
            case "hal.buffer_view.dim":
                argument, axis = capture(r"<%arg(\d+) .*?>\[(\d+)\]", rest)
                self.numbers[result] = self.program.shapes[int(argument)][int(axis)]
            case "hal.buffer_view.buffer":
                self.buffers[result] = int(capture(r"<%arg(\d+) ", rest)[0])
            case "hal.device.queue.alloca":
                self.buffers[result] = buffer = len(self.program.shapes) + len(self.buffers)
                shape = integers(self.values(capture(r"\{(%[\w-]+)\}", rest)[0]))
                self.add("allocate", buffer=buffer, element="i8", shape=shape)
            case "hal.executable.lookup.function":
                self.functions[result] = capture(r"::@(\w+)\)", rest)[0]
            case "hal.command_buffer.dispatch":
                function, grid = capture(r"\[(%[\w-]+)\] workgroups\((.*?)\)", rest)
                found = re.search(r"constants\((.*?)\)", rest)
                constants = self.values(found[1]) if found else []
                kernel, bindings = self.functions[function], self.ranges(rest)
                self.kernels[kernel] = Kernel(len(bindings), len(constants))
                self.dispatch(kernel, bindings, constants, self.values(grid))
            case "hal.command_buffer.fill_buffer":
                size, pattern, bits = capture(r", (%[\w-]+)\] pattern\((%[\w-]+) : i(\d+)\)", rest)
                unit = (self.numbers[pattern] % 2 ** int(bits)).to_bytes(int(bits) // 8, "little")
                word, words = int.from_bytes((unit * 4)[:4], "little"), self.numbers[size] // 4
                counts = [-(-words // FILL_THREADS), 1, 1]
                self.dispatch("fill", self.ranges(rest), [word, words], counts)
            case "hal.buffer_view.create":
                sizes, element = capture(r"shape\((.*?)\) type\(%element_type_(\w+)\)", rest)
                (buffer,), shape = self.ranges(rest), integers(self.values(sizes))
                self.results.append(
                    {"kind": "array", "buffer": buffer, "element": element, "shape": shape}
                )
            case _ if not BOOKKEEPING.fullmatch(name):
                mnemonic = name.removeprefix("arith.")
                if mnemonic == "cmpi":
                    mnemonic += rest.split(",")[0]
                if mnemonic not in ARITHMETIC:
                    raise ValueError(f"IREE's host code has `{name}{rest}`, which has no step")
                self.numbers[result] = int(ARITHMETIC[mnemonic](*self.values(rest)))

    def values(self, text: str) -> list[int]:
        return [self.numbers[name] for name in re.findall(r"%[\w-]+", text)]

    def ranges(self, text: str) -> list[int]:
        """The buffers of the ranges in `text`."""
        found = re.findall(r"\((%[\w-]+) : !hal\.buffer\)\[(%[\w-]+),", text)
        if any(self.numbers[offset] for _, offset in found):
            raise ValueError(f"a plan binds whole buffers, unlike IREE's `{text}`")
        return [self.buffers[buffer] for buffer, _ in found]

    def dispatch(self, kernel: str, bindings: list[int], words: list[int], grid: list[int]) -> None:
        constants = [{"element": "i32", "value": value} for value in integers(words)]
        counts = integers(grid)
        self.add(
            "dispatch", kernel=kernel, bindings=bindings, constants=constants, threadgroups=counts
        )

    def add(self, step: str, **fields: object) -> None:
        self.steps.append({"step": step, **fields})


def capture(pattern: str, text: str) -> tuple[str, ...]:
    found = re.search(pattern, text)
    if not found:
        raise ValueError(f"IREE's output has an unknown form: `{text[:200]}`")
    return found.groups()


def integers(values: list[int]) -> list[Json]:
    return [{"int": value} for value in values]

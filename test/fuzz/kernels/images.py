"""Kernels in OpenCL C that read and write images, in and around all other statements.

PoCL runs the same kernel on buffers, with the specification's formulas in place of the functions on
images. Coordinates are sixteenths and texels have few bits, so that no filter rounds.
"""

import math
from dataclasses import dataclass

import numpy as np
from opencl_images import BORDER, EDGE, LINEAR, MIRRORED, NEAREST, NORMALIZED, REPEAT, TYPES

from ..program import Array, Draws, Launch, Program
from .programs import SLOTS, Kernel
from .statements import Place
from .terms import Operand, Term

# NumPy's type, OpenCL's, and the suffix of the functions. Bytes that are read as floats are fractions.
CHANNELS = [
    *[("u1", "uchar", "ui"), ("u2", "ushort", "ui"), ("u4", "uint", "ui")],
    *[("i1", "char", "i"), ("i2", "short", "i"), ("i4", "int", "i")],
    *[("f4", "float", "f"), ("f4", "float", "f"), ("f2", "half", "f"), ("u1", "uchar", "f")],
]
VALUES = {"ui": "uint", "i": "int", "f": "float"}

TAPS = f"""
#ifndef TAPS
#define TAPS
// The two texels along an axis, with -1 for the border, and the weight of the second.
float taps(uint sampler, float s, int size, int at[2]) {{
  uint mode = sampler & 14;
  if (mode == {REPEAT}) s -= floor(s);
  if (mode == {MIRRORED}) s = fabs(s - 2 * rint(s / 2));
  float u = (sampler & {NORMALIZED} ? s * size : s) - (sampler & {LINEAR} ? 0.5f : 0);
  for (int n = 0; n < 2; n++) {{
    int i = (int)floor(u) + n, inside = clamp(i, 0, size - 1);
    at[n] = mode == {REPEAT} ? (i + size) % size : mode == {BORDER} && i != inside ? -1 : inside;
  }}
  return sampler & {LINEAR} ? u - floor(u) : 0;
}}
#endif
"""


@dataclass(frozen=True)
class Image:
    name: str
    type: str
    # Along each coordinate, x first.
    size: tuple[int, ...]
    channels: int
    dtype: str
    stored: str
    suffix: str

    @property
    def value(self) -> str:
        return VALUES[self.suffix]

    @property
    def is_fraction(self) -> bool:
        return (self.stored, self.suffix) == ("uchar", "f")

    def texels(self, d: Draws) -> Array:
        shape = (*reversed(self.size), self.channels)
        if self.dtype[0] == "f":
            return d.numpy().integers(-128, 128, shape).astype(self.dtype)
        return d.edgy_integers(shape, 8 * int(self.dtype[1])).view(self.dtype)

    def parameter(self, access: str, is_buffer: bool) -> str:
        ty = f"__global {self.stored} *" if is_buffer else f"{access} {self.type} "
        return ty + self.name

    def place(self, ty: str) -> str:
        """The coordinates `x`, `y` and `z`, as a function on images takes them."""
        return [f"({ty})x", f"({ty}2)(x, y)", f"({ty}4)(x, y, z, 0)"][len(self.size) - 1]

    def offset(self) -> str:
        width, height, *_ = (*self.size, 1)
        return f"(x + {width} * (y + {height} * z)) * {self.channels} + c"

    def fetch(self, function: str) -> str:
        """For the reference: a texel's channel `c`, which is zero on the border."""
        load = f"vload_half({self.offset()}, {self.name})"
        load = load if self.stored == "half" else f"{self.name}[{self.offset()}]"
        return f"""
        {self.value} {function}({self.parameter("", True)}, int x, int y, int z, int c) {{
          if (c >= {self.channels}) return c == 3 ? {255 if self.is_fraction else 1} : 0;
          return x < 0 || y < 0 || z < 0 ? 0 : {load};
        }}"""

    def as_word(self, value: str, is_buffer: bool) -> str:
        if self.is_fraction:
            return f"(uint){value}" if is_buffer else f"(uint)rint({value} * 255)"
        return f"(uint)(int)({value} * 4096)" if self.suffix == "f" else f"(uint){value}"

    def reader(self, function: str, coordinate: str, is_buffer: bool) -> str:
        """A function of the image, a sampler, three coordinates and a channel."""
        head = f"uint {function}({self.parameter('read_only', is_buffer)}, "
        head += f"{'uint' if is_buffer else 'sampler_t'} s, "
        head += f"{coordinate} x, {coordinate} y, {coordinate} z, int c) {{\n"
        count, sampled = TYPES[self.type]
        if not is_buffer:
            sampler = "s, " if sampled else ""
            call = f"read_image{self.suffix}({self.name}, {sampler}{self.place(coordinate)})"
            return f"{head}return {self.as_word(f'{call}[c]', False)};\n}}"
        lines = ["int at[3][2] = {{0}}; float weight[3] = {0};"]
        for axis, (name, size) in enumerate(zip("xyz", self.size, strict=False)):
            layer = (
                f"at[{axis}][0] = at[{axis}][1] = clamp((int)rint((float){name}), 0, {size - 1});"
            )
            taps = f"weight[{axis}] = taps(s, {name}, {size}, at[{axis}]);"
            lines.append(taps if axis < sampled else layer)
        texel = f"{function}_texel({self.name}, at[0][n & 1], at[1][n >> 1 & 1], at[2][n >> 2], c)"
        shares = [f"(n & {1 << a} ? weight[{a}] : 1 - weight[{a}])" for a in range(3)]
        term = " * ".join([texel, *shares]) if self.suffix == "f" else texel
        terms = 1 << count if self.suffix == "f" else 1
        lines += [f"{self.value} sum = 0;", f"for (int n = 0; n < {terms}; n++) sum += {term};"]
        lines += [f"return {self.as_word('sum', True)};", "}"]
        return f"{self.fetch(f'{function}_texel')}\n{head}" + "\n".join(lines)

    def writer(self, function: str, is_buffer: bool) -> str:
        """A function of the image, three coordinates, and a word from which it makes a texel."""
        head = f"void {function}({self.parameter('write_only', is_buffer)}, "
        lanes = "(uint4)(word, word >> 24, ~word, word >> 16)"
        texel = {"ui": lanes, "i": f"as_int4({lanes})"}.get(self.suffix)
        # Fractions leave the range on both sides, and halves must be rounded.
        texel = texel or f"convert_float4(as_int4({lanes} << 19) >> 19) / 2048"
        head += f"int x, int y, int z, uint word) {{\n{self.value}4 texel = {texel};\n"
        if not is_buffer:
            return f"{head}write_image{self.suffix}({self.name}, {self.place('int')}, texel);\n}}"
        store = {
            "half": f"vstore_half_rte(texel[c], {self.offset()}, {self.name})",
            "float": f"{self.name}[{self.offset()}] = texel[c]",
        }.get(self.stored)
        conversion = "_rte(texel[c] * 255)" if self.is_fraction else "(texel[c])"
        store = store or f"{self.name}[{self.offset()}] = convert_{self.stored}_sat{conversion}"
        return f"{head}for (int c = 0; c < {self.channels}; c++) {store};\n}}"


def any_sampler(d: Draws, is_for_floats: bool, may_filter: bool) -> int:
    """One whose results are defined for all coordinates of the type."""
    modes = [EDGE, BORDER]
    if is_for_floats:
        modes += [mode | NORMALIZED for mode in [EDGE, BORDER, REPEAT, MIRRORED]]
    return d.choice(modes) | (LINEAR if is_for_floats and may_filter and d.chance(0.7) else NEAREST)


class ImageKernel(Kernel):
    def __init__(self, d: Draws, name: str) -> None:
        super().__init__(d, name, only_c=True)
        # The further parameters and functions for mtlc, and for the reference.
        self.parameters: list[tuple[str, str]] = []
        self.functions: list[tuple[str, str]] = []
        self.more_inputs: list[Array] = []
        for _ in range(d.randint(1, 2)):
            self.add_target(d)
        self.targets = len(self.more_inputs)
        for _ in range(d.randint(1, 3)):
            self.add_source(d)

    def add_image(self, d: Draws, ty: str, size: tuple[int, ...], access: str) -> Image:
        name = f"picture{len(self.more_inputs)}"
        image = Image(name, ty, size, d.choice([1, 2, 4]), *d.choice(CHANNELS))
        self.parameters.append((image.parameter(access, False), image.parameter(access, True)))
        self.more_inputs.append(image.texels(d))
        return image

    def add_target(self, d: Draws) -> None:
        """Each thread has texels of its own, whose neighbours belong to others."""
        ty, threads = d.choice(list(TYPES)), math.prod(self.size)
        sizes = [(threads * SLOTS,), (threads, SLOTS), (*self.size, SLOTS)]
        places = [
            f"thread + {threads} * {{}}, 0, 0",
            "thread, {}, 0",
            "get_global_id(0), get_global_id(1), {}",
        ]
        image = self.add_image(d, ty, sizes[TYPES[ty][0] - 1], "write_only")
        function = f"{self.name}_write_{image.name}"
        self.functions.append((image.writer(function, False), image.writer(function, True)))

        def write(d: Draws, place: Place) -> None:
            at = places[len(image.size) - 1].format(self.below(self.term(d, 8, place), SLOTS).c)
            self.c.append(f"{function}({image.name}, {at}, {self.term(d, 32, place).c});")

        self.simple += [write, write]

    def add_source(self, d: Draws) -> None:
        ty = d.choice(list(TYPES))
        count, sampled = TYPES[ty]
        image = self.add_image(d, ty, tuple(d.randint(1, 7) for _ in range(count)), "read_only")
        coordinate = "float" if sampled and d.chance(0.7) else "int"
        function = f"{self.name}_read_{image.name}"
        forms = [image.reader(function, coordinate, is_buffer) for is_buffer in [False, True]]
        self.functions.append((forms[0], forms[1]))
        choice = (coordinate == "float", image.dtype[0] == "f")
        self.parameters.append((f"sampler_t {image.name}_way", f"uint {image.name}_way"))
        self.more_inputs.append(np.array(any_sampler(d, *choice), np.uint32))

        def read(d: Draws, operand: Operand) -> Term:
            sampler = d.choice([f"{image.name}_way", str(any_sampler(d, *choice))])
            forms = {"int": "(int)({} % 12) - 3", "float": "((int)({} % 128) - 40) / 16.0f"}
            form = forms[coordinate] if sampled else f"{{}} % {image.size[0]}"
            place = [form.format(operand(32).c) if axis < count else "0" for axis in range(3)]
            call = f"{function}({image.name}, {sampler}, {', '.join(place)}, {d.randrange(4)})"
            return Term(call, "", 32)

        self.varying.makers.extend([read, read, read])

    def text(self, is_for_buffers: bool) -> str:
        parameters = "".join(f", {forms[is_for_buffers]}" for forms in self.parameters)
        functions = [TAPS] * is_for_buffers + [forms[is_for_buffers] for forms in self.functions]
        return "\n".join([*functions, self.opencl().replace("ulong m)", f"ulong m{parameters})")])


def generate(d: Draws, name: str) -> Program:
    kernel = ImageKernel(d, name)
    kernel.write_body(d)
    inputs = [*kernel.inputs, d.edgy_integers((), 32), d.edgy_integers((), 64)]
    written = [*range(len(kernel.tables), len(kernel.buffers))]
    written += range(len(inputs), len(inputs) + kernel.targets)
    launch = Launch(kernel.text(True), kernel.size, kernel.group)
    inputs += kernel.more_inputs
    return Program(name, ".cl", kernel.text(False), inputs, launch, written=written)

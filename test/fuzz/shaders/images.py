"""Shaders that read, sample, gather and write images of random shapes and formats.

Each thread has a point, whose coordinates are exact in a float times any size here.
"""

from dataclasses import dataclass

import numpy as np
import shader_images as images
from opencl_images import BORDER, EDGE, LINEAR, MIRRORED, NEAREST, REPEAT, Format

from ..program import Array, Draws, Program, Shading

THREADS = 24
# The name in GLSL, the number of coordinates, and how many of them are not a layer.
SHAPES = {"1d": ("1D", 1, 1), "2d": ("2D", 2, 2), "2d_array": ("2DArray", 3, 2), "3d": ("3D", 3, 3)}
GLSL_SHAPES = SHAPES | {"1d_array": ("1DArray", 2, 1)}
WGSL = """@group(0) @binding(0) var<storage> points: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> found: array<vec4f>;
{declarations}
@compute @workgroup_size({threads}) fn main(@builtin(local_invocation_index) thread: u32) {{
  let p = points[thread]; let at = vec4i(floor(p * 3)); let own = vec4i(i32(thread)) / vec4i(1, 4, 12, 1) % vec4i(4, 3, 2, 1);
{body}
}}
"""
GLSL = """#version 450
#extension GL_EXT_samplerless_texture_functions : require
layout(local_size_x = {threads}) in;
layout(binding = 0) readonly buffer Points {{ vec4 points[]; }};
layout(binding = 1) buffer Found {{ vec4 found[]; }};
{declarations}
void main() {{
  uint thread = gl_LocalInvocationIndex;
  vec4 p = points[thread]; ivec4 at = ivec4(floor(p * 3)); ivec4 own = ivec4(thread) / ivec4(1, 4, 12, 1) % ivec4(4, 3, 2, 1);
{body}
}}
"""


@dataclass(frozen=True)
class Image:
    name: str
    shape: str
    format: Format
    texels: Array
    is_combined: bool = False

    @property
    def count(self) -> int:
        return GLSL_SHAPES[self.shape][1]

    @property
    def axes(self) -> int:
        return GLSL_SHAPES[self.shape][2]

    def glsl_type(self, kind: str) -> str:
        return images.PREFIXES[self.format.suffix] + kind + GLSL_SHAPES[self.shape][0]


class Shader:
    def __init__(self, d: Draws, is_glsl: bool) -> None:
        self.is_glsl = is_glsl
        self.points = (d.numpy().integers(-160, 160, (THREADS, 4)) / 64).astype(np.float32)
        self.points[::2] = np.abs(self.points[::2]) % 1
        self.declarations: list[str] = []
        self.body: list[str] = []
        self.found: list[Array] = []
        # The images that are used, each with its contents before and maybe after.
        self.images: list[tuple[Array, Array | None]] = []
        self.samplers: list[int] = []

    def image(self, d: Draws) -> Image:
        shape = d.choice(list(GLSL_SHAPES if self.is_glsl else SHAPES))
        format = d.choice(images.STORAGE_FORMATS)
        size = tuple(d.randint(1, 5) for _ in range(GLSL_SHAPES[shape][1]))
        name = f"image{len(self.images)}"
        return Image(name, shape, format, format.random(d.numpy(), size), d.chance(0.5))

    def declare(self, name: str, wgsl: str, glsl: str, layout: str = "") -> None:
        binding = 2 + len(self.declarations)
        self.declarations.append(
            f"layout(binding = {binding}{layout}) uniform {glsl} {name};"
            if self.is_glsl
            else f"@group(0) @binding({binding}) var {name}: {wgsl};"
        )

    def coordinates(self, image: Image, vector: str, layer: str = "{}") -> str:
        if self.is_glsl or image.count == image.axes:
            return f"{vector}.{'xyz'[: image.count]}"
        return f"{vector}.xy, {layer.format(f'{vector}.z')}"

    def record(self, text: str, values: Array) -> None:
        cast = "vec4" if self.is_glsl else "vec4f"
        self.body.append(f"  found[{len(self.found) * THREADS}u + thread] = {cast}({text});")
        self.found.append(values)

    def storage(self, d: Draws) -> None:
        """Each thread reads a texel of its own, writes it, and reads it again."""
        image = self.image(d)
        format, name = image.format, image.name
        wgsl = f"texture_storage_{image.shape}<{images.name(format)}, read_write>"
        self.declare(name, wgsl, image.glsl_type("image"), f", {images.glsl_name(format)}")
        own = (np.arange(THREADS)[:, None] // [1, 4, 12] % [4, 3, 2])[:, : image.count]
        first_threads = [4, 12, THREADS][image.count - 1]
        own[first_threads:] = -1
        choice = (
            "thread < {}u ? own : ivec4(-1)"
            if self.is_glsl
            else "select(vec4i(-1), own, thread < {}u)"
        )
        at = self.coordinates(image, f"({choice.format(first_threads)})")
        load, store = (
            ("imageLoad", "imageStore") if self.is_glsl else ("textureLoad", "textureStore")
        )
        colors = {"f": self.points, "i": self.points * 64 * 300}.get(format.suffix)
        colors = np.abs(self.points) * 64 * 500 if colors is None else colors
        value = {"f": "p", "i": "p * 19200", "ui": "abs(p) * 32000"}[format.suffix]
        cast = f"vec4<{images.SCALARS[format.suffix]}>"
        cast = f"{images.PREFIXES[format.suffix]}vec4" if self.is_glsl else cast
        after = image.texels.copy()
        is_inside = ((own >= 0) & (own < after.shape[-2::-1])).all(axis=1)
        after[tuple(own[is_inside].T[::-1])] = images.encode(format, colors)[is_inside]
        self.record(f"{load}({name}, {at})", images.fetch(format, image.texels, own))
        self.body.append(f"  {store}({name}, {at}, {cast}({value}));")
        self.record(f"{load}({name}, {at})", images.fetch(format, after, own))
        self.images.append((image.texels, after))

    def texture(self, d: Draws) -> None:
        """One that is sampled and maybe read in other ways, here or in a function."""
        image = self.image(d)
        format, is_combined = image.format, image.is_combined and self.is_glsl
        # WGSL can only gather integers.
        while not self.is_glsl and format.suffix != "f" and image.axes != 2:
            image = self.image(d)
            format = image.format
        modes = [d.choice([EDGE, BORDER, REPEAT, MIRRORED]) for _ in range(3)]
        is_linear = format.suffix == "f" and d.chance(0.6)
        sampler = modes[0] | (LINEAR if is_linear else NEAREST)
        sampler |= modes[1] << 8 | modes[2] << 12 if d.chance(0.4) else 0
        wgsl = f"texture_{image.shape}<{images.SCALARS[format.suffix]}>"
        glsl = image.glsl_type("sampler" if is_combined else "texture")
        handles = [(image.name, wgsl, glsl), (f"{image.name}_sampler", "sampler", "sampler")]
        handles = handles[: 1 if is_combined else 2]
        for handle in handles:
            self.declare(*handle)
        self.images.append((image.texels, None))
        self.samplers.append(sampler)
        for number, part in enumerate([d, d.part(), d.part()]):
            if part:
                text, values = self.read(part, image, sampler, must_sample=number == 0)
                names = [name for name, _, _ in handles]
                is_called = part.chance(0.4)
                text = text.replace("$t", "t0" if is_called else names[0])
                text = text.replace("$s", "t1" if is_called else names[-1])
                self.record(self.call(text, handles) if is_called else text, values)

    def call(self, text: str, handles: list[tuple[str, str, str]]) -> str:
        name = f"read{len(self.found)}"
        if self.is_glsl:
            given = "".join(f"{it[2]} t{n}, " for n, it in enumerate(handles))
            function = f"vec4 {name}(vec4 p, {given}ivec4 at) {{ return vec4({text}); }}"
        else:
            given = "".join(f"t{n}: {it[1]}, " for n, it in enumerate(handles))
            function = f"fn {name}(p: vec4f, {given}at: vec4i) -> vec4f {{ return vec4f({text}); }}"
        self.declarations[-1] += f"\n{function}"
        return f"{name}(p, {''.join(f'{it[0]}, ' for it in handles)}at)"

    def read(self, d: Draws, image: Image, sampler: int, must_sample: bool) -> tuple[str, Array]:
        """Text in which `$t` is the texture and `$s` its sampler."""
        ways = ["sample"] * (self.is_glsl or image.format.suffix == "f") + ["gather"] * (
            image.axes == 2
        )
        way = d.choice(ways + ([] if must_sample else ["fetch", "size"]))
        if way == "fetch":
            indices = np.floor(self.points * 3).astype(int)[:, : image.count]
            function = "texelFetch" if self.is_glsl else "textureLoad"
            text = f"{function}($t, {self.coordinates(image, 'at')}, 0)"
            return text, images.fetch(image.format, image.texels, indices)
        if way == "size":
            size = "textureSize($t, 0)" if self.is_glsl else "textureDimensions($t)"
            if not self.is_glsl and image.count > image.axes:
                size += ", textureNumLayers($t)"
            zeros = 4 - image.count
            text = f"{'ivec4' if self.is_glsl else 'vec4u'}({size}{', 0' * zeros})"
            return text, np.tile([*image.texels.shape[-2::-1], *[0] * zeros], (THREADS, 1))

        has_offset = d.chance(0.4) and (self.is_glsl or image.shape != "1d")
        offsets = [d.randint(-8, 7) * has_offset for _ in range(image.axes)]
        vector = f"ivec{image.axes}" if self.is_glsl else f"vec{image.axes}i"
        listed = ", ".join(map(str, offsets))
        offset = f", {vector if image.axes > 1 else ''}({listed})" * has_offset
        places, colors = self.points.copy(), images.with_border(image.format, image.texels)
        if not self.is_glsl and image.count > image.axes:
            places[:, 2] = np.trunc(places[:, 2])
        at, lane = self.coordinates(image, "p", "i32({})"), d.randrange(4)
        both = "$t" if image.is_combined else f"{image.glsl_type('sampler')}($t, $s)"
        if way == "sample":
            glsl = f"textureLod{'Offset' * has_offset}({both}, {at}, 0.0{offset})"
            wgsl = f"textureSampleLevel($t, $s, {at}, 0.0{offset})"
            values = images.sample(colors, sampler, places, offsets)
        else:
            glsl = f"textureGather{'Offset' * has_offset}({both}, {at}{offset}, {lane})"
            wgsl = f"textureGather({lane}, $t, $s, {at}{offset})"
            values = images.gather(colors, sampler, places, offsets, lane)
        return glsl if self.is_glsl else wgsl, values


def generate(d: Draws, name: str) -> Program:
    language = d.choice(["wgsl", "wgsl", "glsl", "spirv"])
    shader = Shader(d, language != "wgsl")
    for part in [d, *(d.part() for _ in range(3))]:
        if part:
            part.choice([shader.storage, shader.texture, shader.texture])(part)
    source = (GLSL if shader.is_glsl else WGSL).format(
        declarations="\n".join(shader.declarations), body="\n".join(shader.body), threads=THREADS
    )
    found = np.concatenate(shader.found).astype(np.float32)
    written = {2 + at: after for at, (_, after) in enumerate(shader.images) if after is not None}
    results = [found, *written.values()]
    inputs = [shader.points, np.zeros_like(found), *(before for before, _ in shader.images)]
    inputs += [np.array(sampler, np.int32) for sampler in shader.samplers]
    flags = ["-V", "--target-env", d.choice(["vulkan1.0", "vulkan1.3"])] * (language == "spirv")
    return Program(
        name,
        ".comp" if shader.is_glsl else ".wgsl",
        source,
        inputs,
        shading=Shading(1, results, flags),
        written=[1, *written],
        errors=[2e-6 + np.abs(found) * 2e-7, *(np.zeros(it.shape) for it in written.values())],
    )

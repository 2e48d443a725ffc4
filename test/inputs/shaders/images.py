"""Every format and every sampler, given at run time or compiled in, against NumPy."""

# REQUIRES: numpy
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

import itertools
from pathlib import Path

import numpy as np
import runs
import shader_images as images
from opencl_images import BORDER, EDGE, LINEAR, MIRRORED, NEAREST, REPEAT

generator = np.random.default_rng(0)
numbers = itertools.count()


class Calls:
    """Calls of the kernels of one file, which each device makes in one process."""

    def __init__(self, name, source, *flags):
        Path(name).write_text(source)
        Path(f"{name}.out").mkdir()
        flags += ("--partition=module",)
        self.files = runs.compiled(Path(name), Path(f"{name}.out"), *flags, everywhere=True)
        self.calls, self.checks = [], []

    def add(self, kernel, inputs, wanted, atol=0):
        """An input is an array, a format with one, or text. `wanted` has arrays by their places."""
        flags = [f"--function={kernel}", "--threadgroups=1"]
        for value in inputs:
            if not isinstance(value, str):
                format, array = value if isinstance(value, tuple) else ("", value)
                np.save(path := f"{next(numbers)}.npy", array)
                value = f"{format}:{path}".lstrip(":")
            flags.append(f"--input={value}")
        for place, array in wanted.items():
            flags.append(f"--output={place}={(path := f'{next(numbers)}.npy')}")
            self.checks.append((path, array, atol, " ".join(flags)))
        self.calls.append(flags)

    def make(self):
        flags = self.calls[0] + [f"--then={' '.join(call)}" for call in self.calls[1:]]
        for device, _ in runs.run(self.files, [], *flags):
            for path, wanted, atol, call in self.checks:
                # A Vulkan driver may join the two parts of a reciprocal.
                rtol = 2**-23 * (device.runs_spirv and wanted.dtype.kind == "f")
                np.testing.assert_allclose(
                    np.load(path), wanted, rtol, atol, err_msg=f"{device.name}: {call}"
                )
                Path(path).unlink()


# A thread for each texel of 5 by 3, and for a frame around them. With odd sizes, a wider access than
# a narrow texel's would leave the buffer or change a neighbour.
PLACES = np.stack(np.meshgrid(range(-1, 6), range(-1, 4)), axis=-1).reshape(-1, 2)
ODD = [np.nan, np.inf, -np.inf, -0.0, 1, -1, 0.5 / 255, 1.5 / 255, 0.5, 1e30, 65520, -1.004]


def colors_for(format):
    if format.suffix != "f":
        bits = generator.integers(0, 2**32, (35, 4)).astype(images.DTYPES[format.suffix])
        return bits >> generator.integers(0, 32, bits.shape).astype(bits.dtype)
    colors = generator.uniform(-1.2, 1.2, (35, 4)).astype(np.float32)
    colors[8:11], colors[15:18] = np.reshape(ODD, (3, 4)), np.reshape(ODD[::-1], (3, 4))
    return colors


def inside(colors):
    return colors.reshape(5, 7, -1)[1:4, 1:6]


def copy_texels(calls, kernel, format, prefix):
    texels, colors = format.random(generator, (5, 3)), colors_for(format)
    with np.errstate(over="ignore"):
        written = inside(images.encode(format, colors))
    read = images.fetch(format, texels, PLACES).astype(colors.dtype)
    calls.add(kernel, [colors, (prefix, texels), (prefix, texels)], {0: read, 2: written})


def glsl_copy(suffix):
    return """#version 450
    #extension GL_EXT_samplerless_texture_functions : require
    layout(local_size_x = 7, local_size_y = 5) in;
    layout(binding = 0) buffer Colors { $vec4 colors[]; };
    layout(binding = 1) uniform $texture2D source;
    layout(binding = 2) writeonly uniform $image2D target;
    void main() {
      ivec2 at = ivec2(gl_LocalInvocationID) - 1;
      imageStore(target, at, colors[gl_LocalInvocationIndex]);
      colors[gl_LocalInvocationIndex] = texelFetch(source, at, 0);
    }""".replace("$", images.PREFIXES[suffix])


def packed(fields, widths):
    offsets = np.cumsum([0, *widths[:-1]])
    return (fields.astype(np.int64) << offsets).sum(axis=-1).astype(np.uint32)


def add_other_floats(calls):
    """Each is written with the values that it reads, so both are exact."""

    def round_trip(format, texels, colors, atol):
        padded = np.zeros((5, 7, 4), np.float32) + np.float32([0, 0, 0, "ufloat" in format])
        padded[1:4, 1:6] = colors
        inputs = [padded, (format, texels), (format, np.zeros_like(texels))]
        calls.add("main", inputs, {0: padded, 2: texels}, atol)

    fields = generator.integers(0, [1024, 1024, 1024, 4], (3, 5, 4))
    round_trip("rgb10a2unorm", packed(fields, [10, 10, 10, 2]), fields / [1023, 1023, 1023, 3], 0)
    steps = np.array([64, 64, 32])
    fields = generator.integers(steps, 31 * steps, (3, 5, 3))
    colors = np.dstack(
        [(1 + fields % steps / steps) * 2.0 ** (fields // steps - 15), np.ones((3, 5))]
    )
    round_trip("rg11b10ufloat", packed(fields, [11, 11, 10]), colors, 0)
    texels = generator.integers(0, 256, (3, 5, 4)).astype(np.uint8)
    texels[0, 0] = [0, 255, 10, 11]
    colors = texels / 255
    linear = np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)
    round_trip("rgba8unorm-srgb", texels, np.dstack([linear[..., :3], colors[..., 3]]), 1e-5)


for suffix in images.SCALARS:
    calls = Calls(f"any_{suffix}.comp", glsl_copy(suffix))
    for format in (format for format in images.FORMATS if format.suffix == suffix):
        copy_texels(calls, "main", format, images.name(format))
    if suffix == "f":
        add_other_floats(calls)
    calls.make()

BGRA = images.Format("BGRA", "UNORM_INT8")
DECLARED = [format for format in images.STORAGE_FORMATS if format.order == "RGBA"]
DECLARED += [format for format in images.STORAGE_FORMATS if "UNORM" in format.channel][:4] + [BGRA]
source = ""
for group, format in enumerate(DECLARED):
    name = images.name(format)
    source += f"""
    @group({group}) @binding(0) var<storage, read_write> colors_{name}: array<vec4<{images.SCALARS[format.suffix]}>>;
    @group({group}) @binding(1) var source_{name}: texture_storage_2d<{name}, read>;
    @group({group}) @binding(2) var target_{name}: texture_storage_2d<{name}, write>;
    @compute @workgroup_size(35) fn copy_{name}(@builtin(local_invocation_index) thread: u32) {{
      let at = vec2i(vec2(thread % 7, thread / 7)) - 1;
      textureStore(target_{name}, at, colors_{name}[thread]);
      colors_{name}[thread] = textureLoad(source_{name}, at);
    }}"""
calls = Calls("declared.wgsl", source)
for format in DECLARED:
    copy_texels(calls, f"copy_{images.name(format)}", format, "")
calls.make()

# The name of each kernel, its texture, and its coordinates.
SHAPES = [
    ("line", "1d", "p.x", 1),
    ("plane", "2d", "p.xy", 2),
    ("fixed", "2d", "p.xy", 2),
    ("layers", "2d_array", "p.xy, i32(p.z)", 2),
    ("volume", "3d", "p.xyz", 3),
]
source = """@group(0) @binding(0) var<storage, read_write> points: array<vec4f>;
@group(1) @binding(0) var smoother: sampler;"""
for binding, (name, shape, at, _) in enumerate(SHAPES, 1):
    source += f"""
    @group(0) @binding({binding}) var of_{name}: texture_{shape}<f32>;
    @compute @workgroup_size(256) fn {name}(@builtin(local_invocation_index) thread: u32) {{
      let p = points[thread];
      points[thread] = textureSampleLevel(of_{name}, smoother, {at}, 0.0);
    }}"""
fixed = ["--sampler=fixed.smoother=linear,mirrored,border", "--image-format=fixed.1=rg16snorm"]
calls, format = Calls("sampled.wgsl", source, *fixed), images.Format("RG", "SNORM_INT16")
SAMPLERS = [a | b for a in [EDGE, BORDER, REPEAT, MIRRORED] for b in [NEAREST, LINEAR]]
MIXED = LINEAR | MIRRORED | BORDER << 8
for name, shape, _, axes in SHAPES:
    count = axes + ("array" in shape)
    for sampler in [MIXED] + SAMPLERS * (name != "fixed"):
        texels = format.random(generator, (4, 3, 2)[:count])
        points = (generator.integers(-80, 80, (256, 4)) / 32).astype(np.float32)
        points[:, axes:] = np.trunc(points[:, axes:])
        points[0] = [1e6, -1e6, 0, 0]
        wanted = images.sample(images.with_border(format, texels), sampler, points, [0] * axes)
        calls.add(name, [points, texels, f"sampler={sampler}"], {0: wanted}, 1e-6)
calls.make()

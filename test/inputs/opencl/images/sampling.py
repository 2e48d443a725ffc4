# Every type of image under every addressing and filter mode, against the specification's formulas.
# REQUIRES: numpy
# RUN: rm -rf %t && mkdir %t && %python %s %t

import sys
from pathlib import Path

import numpy as np
from opencl_images import (
    BORDER,
    EDGE,
    LINEAR,
    MIRRORED,
    NEAREST,
    NONE,
    NORMALIZED,
    REPEAT,
    TYPES,
    Format,
    sample,
)
from opencl_runs import Program

SIZE, COUNT = (5, 3, 4), 256
MODES = [EDGE, BORDER, *(NORMALIZED | mode for mode in [EDGE, BORDER, REPEAT, MIRRORED])]
SAMPLERS = [mode | way for mode in [*MODES, NONE, NONE | NORMALIZED] for way in [NEAREST, LINEAR]]
WHOLE = [EDGE | NEAREST, BORDER | NEAREST]
KINDS = [kind for kind, (_, sampled) in TYPES.items() if sampled]
# One for each of those. Code that takes any format is several times as long.
FORMATS = {
    "rg16float": Format("RG", "HALF_FLOAT"),
    "r8unorm": Format("R", "UNORM_INT8"),
    "rgba8unorm": Format("RGBA", "UNORM_INT8"),
    "rgba32float": Format("RGBA", "FLOAT"),
    "r32float": Format("R", "FLOAT"),
}
LANES = {1: "x", 2: "xy", 3: "xyzw"}


def kernel(kind):
    """Each sampler is a constant. One more is an argument, which is folded nowhere."""
    lanes, rows = LANES[TYPES[kind][0]], []
    for row, sampler in enumerate([*SAMPLERS, "given"]):
        rows.append(f"read_imagef(in, {sampler}, at[i + {row * COUNT}].{lanes})")
    for sampler in WHOLE:
        rows.append(f"read_imagef(in, {sampler}, convert_int4(at[i]).{lanes})")
    stores = "".join(f"out[i + {row * COUNT}] = {call};\n" for row, call in enumerate(rows))
    return f"""kernel void of_{kind}({kind} in, sampler_t given, global float4 *at,
        global float4 *out) {{ int i = get_global_id(0); {stores} }}\n"""


def places(sampler, kind):
    """Many lie exactly between two texels, or on an edge. Without a mode, all stay inside."""
    size = np.array([*SIZE, 1])
    is_sampled = np.arange(4) < TYPES[kind][1]
    scale = np.where(is_sampled & bool(sampler & NORMALIZED), 1, size)
    found = generator.integers(-40, 57, (COUNT, 4)) / 16 * scale
    if sampler & 14 == NONE:
        found = np.where(is_sampled, generator.integers(4, 12, (COUNT, 4)) / 16 * scale, found)
    return found.astype(np.float32)


folder, generator = sys.argv[1], np.random.default_rng(0)
Path(folder, "sampling.cl").write_text("".join(map(kernel, KINDS)))
flags = [f"--image-format=of_{kind}.in={name}" for kind, name in zip(KINDS, FORMATS, strict=True)]
program = Program("sampling.cl", folder, *flags)
for number, (kind, format) in enumerate(zip(KINDS, FORMATS.values(), strict=True)):
    samplers = [*SAMPLERS, given := SAMPLERS[2 * number + 3]]
    texels = format.random(generator, SIZE[: TYPES[kind][0]])
    at = np.stack([places(sampler, kind) for sampler in samplers])
    cases = [*zip(samplers, at, strict=True), *((sampler, np.trunc(at[0])) for sampler in WHOLE)]
    expected = [sample(kind, format, texels, *case) for case in cases]
    inputs = [texels, f"u32={given}", at, np.zeros_like(expected, np.float32)]
    for found in program.run(f"of_{kind}", COUNT, inputs):
        for (sampler, _), actual, wanted in zip(cases, found[3], expected, strict=True):
            message = f"{kind} of {format} with the sampler {sampler:#x}"
            np.testing.assert_allclose(actual, wanted, 0, 2e-6, err_msg=message)

"""Runs programs through mtlc, and says how their results differ from the reference's."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .program import Array, Program

TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Device:
    name: str
    compile_flags: tuple[str, ...]
    run_flags: tuple[str, ...]


CPU = Device("the CPU device", (), ("--device=cpu", "--cpu-mode=harsh"))
MATRICES = Device("the CPU device with MSL 3.1", ("--msl-version=3.1",), CPU.run_flags)
CHECK = Device("the checking device", (), ("--check",))
VULKAN = Device("Vulkan", ("--gpu-family=mac2",), ("--device=vulkan",))


def grid_flags(program: Program) -> list[str]:
    if program.shading:
        return [f"--threadgroups={program.shading.threadgroups}"]
    sizes = program.launch.global_size if program.launch else ()
    return [f"--global-size={','.join(map(str, sizes))}"] if sizes else []


def result_prefixes(program: Program) -> list[str]:
    """What comes before a path in `--output` and `--expect`, for each result."""
    return [""] * len(program.result_types) + [f"{position}=" for position in program.written]


def write_source(programs: list[Program], folder: Path, stem: str) -> str:
    """Gives the name of the file for mtlc."""
    name, shading = stem + programs[0].suffix, programs[0].shading
    (folder / name).write_text("".join(program.source for program in programs))
    if not shading or not shading.glslang_flags:
        return name
    glslang = ["glslangValidator", "--quiet", *shading.glslang_flags, name, "-o", f"{stem}.spv"]
    subprocess.run(glslang, cwd=folder, check=True)
    return f"{stem}.spv"


def failure_of(command: list[str], folder: Path) -> str | None:
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"`mtlc {command[1]}` did not finish"
    if done.returncode == 0:
        return None
    errors = [line for line in done.stderr.splitlines() if "error" in line]
    return f"`mtlc {command[1]}` ended with {done.returncode}: {(errors or [done.stderr])[0][:300]}"


def failures(
    mtlc: str, device: Device, programs: list[Program], expected: list[list[Array]], folder: Path
) -> list[str | None]:
    """One library holds all `programs`, because starting the CPU device's compiler costs most."""
    pairs = list(zip(programs, expected, strict=True))

    def one_by_one() -> list[str | None]:
        return [failures(mtlc, device, [p], [wanted], folder)[0] for p, wanted in pairs]

    if len(programs) > 1 and programs[0].shading:
        return one_by_one()
    source, cache = write_source(programs, folder, "all"), "--cache-dir=cache"
    build = [mtlc, "compile", source, "-o", "all.mtl1", "--emit=spirv=spirv", "--no-cache", "-j1"]
    build += ["--metallib=never", "--partition=module", *device.compile_flags]
    run = [mtlc, "run", "all.mtl1", cache, *device.run_flags]
    refusal = failure_of(build, folder)
    found = [refusal or difference(run, program, wanted, folder) for program, wanted in pairs]
    # One program may have broken the library.
    return one_by_one() if len(programs) > 1 and all(found) else found


def difference(run: list[str], program: Program, expected: list[Array], folder: Path) -> str | None:
    function = "main" if program.shading else program.name
    command = [*run, f"--function={function}", *grid_flags(program)]
    for number, array in enumerate(program.inputs):
        np.save(folder / f"input{number}.npy", array)
        command.append(f"--input=input{number}.npy")
    command += [
        f"--output={prefix}result{n}.npy" for n, prefix in enumerate(result_prefixes(program))
    ]
    if failure := failure_of(command, folder):
        return failure
    for number, wanted in enumerate(expected):
        actual = np.load(folder / f"result{number}.npy")
        if (actual.shape, actual.itemsize) != (wanted.shape, wanted.itemsize):
            return (
                f"result {number} is {actual.dtype}{actual.shape}, not {wanted.dtype}{wanted.shape}"
            )
        actual = actual.view(wanted.dtype)
        if len(places := np.argwhere(np.atleast_1d(actual != wanted))):
            at = tuple(places[0].tolist()[: wanted.ndim])
            return f"result {number} has {actual[at]} at {list(at)}, not {wanted[at]}; {len(places)} differ"
    return None

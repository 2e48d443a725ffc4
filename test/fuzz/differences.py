"""Runs programs through mtlc, and says how their results differ from the reference's."""

import subprocess
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from devices import Device

from .program import Array, Call, Program

TIMEOUT_SECONDS = 600


def with_random_schedules(device: Device, seed: int) -> Device:
    """Each dispatch runs one of the candidates that `mtlc tune` could choose."""
    flags = (*device.compile_flags, f"--random-schedules={seed}")
    return replace(device, name=f"{device.name} with random schedules", compile_flags=flags)


def grid_flags(program: Program) -> list[str]:
    if program.shading:
        return [f"--threadgroups={program.shading.threadgroups}"]
    sizes = program.launch.global_size if program.launch else ()
    return [f"--global-size={','.join(map(str, sizes))}"] if sizes else []


def result_prefixes(program: Program) -> list[str]:
    """What comes before a path in `--output` and `--expect`, for each result."""
    return [""] * len(program.result_types) + [f"{position}=" for position in program.written]


def call_flags(program: Program, result_flags: list[str]) -> list[str]:
    """The flags of all calls, given one for each result. The inputs are `inputN.npy`."""
    inputs = iter(f"--input=input{number}.npy" for number in range(len(program.inputs)))
    function, results = "main" if program.shading else program.name, iter(result_flags)
    first, *later = (
        [f"--function={call.function}", *["--reset"] * call.is_reset, *grid_flags(program)]
        + [*islice(inputs, call.input_count), *islice(results, call.result_count)]
        for call in program.calls or [Call(function, len(program.inputs), len(result_flags))]
    )
    return first + [f"--then={' '.join(flags)}" for flags in later]


def write_source(programs: list[Program], folder: Path, stem: str) -> str:
    """Gives the name of the file for mtlc."""
    name, shading = stem + programs[0].suffix, programs[0].shading
    (folder / name).write_text("".join(program.source for program in programs))
    if not shading or not shading.glslang_flags:
        return name
    glslang = ["glslangValidator", "--quiet", *shading.glslang_flags, name, "-o", f"{stem}.spv"]
    subprocess.run(glslang, cwd=folder, check=True)
    return f"{stem}.spv"


def failure_of(command: list[str], folder: Path, device: Device) -> str | None:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            env=device.environment(),
        )
    except subprocess.TimeoutExpired:
        return f"`mtlc {command[1]}` did not finish"
    if done.returncode == 0:
        return None
    errors = [line for line in done.stderr.splitlines() if "error" in line]
    return f"`mtlc {command[1]}` ended with {done.returncode}: {(errors or [done.stderr])[0][:300]}"


def failures(
    mtlc: str,
    devices: list[Device],
    programs: list[Program],
    expected: list[list[Array]],
    folder: Path,
) -> list[list[str | None]]:
    """For each program, what is wrong on each of `devices`, which have the same `compile_flags`.

    One library holds all `programs`, because starting the CPU device's compiler costs most.
    """

    def in_halves() -> list[list[str | None]]:
        halves = [slice(len(programs) // 2), slice(len(programs) // 2, None)]
        return [
            found
            for half in halves
            for found in failures(mtlc, devices, programs[half], expected[half], folder)
        ]

    if len(programs) > 1 and programs[0].shading:
        return in_halves()
    source = write_source(programs, folder, "all")
    executable = Path("all.mtl1")
    flags = devices[0].to_compile(executable, "--no-cache", "-j1", "--partition=module")
    build = [mtlc, "compile", source, *flags]
    runs = [
        (device, [mtlc, "run", *device.to_run(executable, "--cache-dir=cache")])
        for device in devices
    ]
    refusal = failure_of(build, folder, devices[0])
    found = [
        [refusal or difference(device, run, program, wanted, folder) for device, run in runs]
        for program, wanted in zip(programs, expected, strict=True)
    ]
    # One program may have broken the library.
    is_broken = any(all(on_device) for on_device in zip(*found, strict=True))
    return in_halves() if len(programs) > 1 and is_broken else found


def difference(
    device: Device, run: list[str], program: Program, expected: list[Array], folder: Path
) -> str | None:
    for number, array in enumerate(program.inputs):
        np.save(folder / f"input{number}.npy", array)
    outputs = [
        f"--output={prefix}result{n}.npy" for n, prefix in enumerate(result_prefixes(program))
    ]
    if failure := failure_of([*run, *call_flags(program, outputs)], folder, device):
        return failure
    for number, wanted in enumerate(expected):
        actual = np.load(folder / f"result{number}.npy")
        if actual.shape != wanted.shape or not (
            program.errors or actual.itemsize == wanted.itemsize
        ):
            return (
                f"result {number} is {actual.dtype}{actual.shape}, not {wanted.dtype}{wanted.shape}"
            )
        if program.errors:
            agrees = np.isclose(actual, wanted, 0, program.errors[number], equal_nan=True)
        else:
            actual = actual.view(wanted.dtype)
            agrees = actual == wanted
        if len(places := np.argwhere(~np.atleast_1d(agrees))):
            at = tuple(places[0].tolist()[: wanted.ndim])
            return f"result {number} has {actual[at]} at {list(at)}, not {wanted[at]}; {len(places)} differ"
    return None

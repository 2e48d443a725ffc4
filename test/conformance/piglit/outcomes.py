"""Building one of piglit's programs, running its launches, and judging what comes out."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from devices import Device

from ..verdicts import Failure, Outcome, Verdict, call
from .programs import Launch, Program

# What an output buffer holds before the launch, so that a missing store shows.
UNWRITTEN = 0x5A


@dataclass(frozen=True)
class Tools:
    mtlc: str
    device: Device
    # Of piglit, to which its tests' `-I` flags refer.
    root: Path


def judge(program: Program, tools: Tools) -> list[Outcome]:
    """The outcome of each of the program's tests."""
    if need := program.needs():
        return [Outcome(Verdict.LEFT_OUT, f"it needs {need}")] * len(program.test_names)
    with tempfile.TemporaryDirectory() as scratch:
        executable, launches = Path(scratch, "a.mtl1"), program.launches()
        if not launches:
            return [_only_build(program, executable, tools)]
        outcomes: dict[int, Outcome] = {}
        pending = _batches(launches)
        while pending:
            batch = pending.pop()
            flags = {launches[at].kernel: _kernel_flags(launches[at]) for at in batch}
            try:
                _build(program, [flag for own in flags.values() for flag in own], executable, tools)
            except Failure as failure:
                # One kernel's error must not count against the others.
                if len(flags) > 1:
                    pending += [[at for at in batch if launches[at].kernel == k] for k in flags]
                else:
                    outcomes |= dict.fromkeys(batch, failure.outcome)
            else:
                outcomes |= {at: _run(launches[at], executable, tools) for at in batch}
        return [outcomes[at] for at in range(len(launches))]


def _kernel_flags(launch: Launch) -> list[str]:
    """What OpenCL settles at a launch, and mtlc when it compiles."""
    flags = [f"--kernel={launch.kernel}"]
    if launch.local_size:
        flags.append(f"--threadgroup-size={launch.kernel}={_commas(launch.local_size)}")
    for position, values in launch.inputs.items():
        if values.is_local:
            flags.append(f"--local-mem={launch.kernel}.{position}={values.rows.nbytes}")
    return flags


def _batches(launches: list[Launch]) -> list[list[int]]:
    """The launches by number, in as few groups as can each share one executable."""
    variants: dict[str, list[list[str]]] = {}
    batches: dict[int, list[int]] = {}
    for at, launch in enumerate(launches):
        seen, flags = variants.setdefault(launch.kernel, []), _kernel_flags(launch)
        if flags not in seen:
            seen.append(flags)
        batches.setdefault(seen.index(flags), []).append(at)
    return list(batches.values())


def _build(program: Program, flags: list[str], executable: Path, tools: Tools) -> None:
    # One partition is one run of the CPU device's compiler.
    command = [tools.mtlc, "compile", "-x", "cl", str(program.source)]
    command += tools.device.to_compile(executable, "--partition=module", *program.options, *flags)
    try:
        call(command, tools.root)
    except Failure as failure:
        # A test that gives no group size leaves the choice to the implementation.
        if "depends on the size of its work-group" not in failure.outcome.detail:
            raise
        call([*command, "--threadgroup-size=1"], tools.root)


def _only_build(program: Program, executable: Path, tools: Tools) -> Outcome:
    must_fail = program.setting("expect_build_fail") == "true"
    try:
        _build(program, [], executable, tools)
    except Failure as failure:
        # A bad option is wrong usage, which has a status of its own.
        is_bad_option = any(option in failure.outcome.detail for option in program.options)
        is_rejected = failure.outcome.verdict == Verdict.REFUSED or is_bad_option
        return Outcome(Verdict.PASSED) if must_fail and is_rejected else failure.outcome
    return Outcome(Verdict.WRONG, "it must not build") if must_fail else Outcome(Verdict.PASSED)


def _run(launch: Launch, executable: Path, tools: Tools) -> Outcome:
    command = [tools.mtlc, "run", *tools.device.to_run(executable), f"--function={launch.kernel}"]
    command += [f"--global-size={_commas(launch.global_size)}"]
    if launch.global_offset:
        command.append(f"--global-offset={_commas(launch.global_offset)}")
    arguments = sorted((launch.outputs | launch.inputs).items())
    passed = [(position, values) for position, values in arguments if not values.is_local]
    results = {position: executable.with_name(f"out{position}.npy") for position in launch.outputs}
    for number, (position, values) in enumerate(passed):
        path, given = executable.with_name(f"in{position}.npy"), position in launch.inputs
        contents = values.bytes if given else np.full_like(values.bytes, UNWRITTEN)
        np.save(path, contents.view("V1"))
        command.append(f"--input={path}")
        if position in launch.outputs:
            command.append(f"--output={number}={results[position]}")
    try:
        call(command)
    except Failure as failure:
        is_fault = "faulted" in failure.outcome.detail
        return Outcome(Verdict.WRONG, failure.outcome.detail) if is_fault else failure.outcome
    for position, expected in launch.outputs.items():
        if difference := expected.difference(np.load(results[position])):
            return Outcome(Verdict.WRONG, f"argument {position} {difference}")
    return Outcome(Verdict.PASSED)


def _commas(numbers: list[int]) -> str:
    return ",".join(map(str, numbers))

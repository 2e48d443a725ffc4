"""From seeds to verdicts, and from a failure to a small lit test."""

import shlex
import tempfile
from collections import deque
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from multiprocessing import get_context
from pathlib import Path
from subprocess import CalledProcessError

import devices
import numpy as np
from devices import Device

from . import differences, known_faults, references
from .functions import (
    attention,
    chains,
    graphs,
    indices,
    memrefs,
    orderings,
    quantized,
    rotations,
    rounding,
    siblings,
    state,
    tensors,
    vectors,
)
from .kernels import images as kernel_images
from .kernels import programs as kernels
from .program import Draws, PartName, Program
from .shaders import edges, images, modules

KINDS: dict[str, Callable[[Draws, str], Program]] = {
    "tensors": tensors.generate,
    "graphs": graphs.generate,
    "chains": chains.generate,
    "rotations": rotations.generate,
    "rounding": rounding.generate,
    "orderings": orderings.generate,
    "quantized": quantized.generate,
    "indices": indices.generate,
    "memrefs": memrefs.generate,
    "updates": state.generate_updates,
    "state": state.generate_state,
    "vectors": vectors.generate,
    "attention": attention.generate,
    "siblings": siblings.generate,
    "gpu": partial(kernels.generate, only_c=False),
    "opencl": partial(kernels.generate, only_c=True),
    "opencl_images": kernel_images.generate,
    "wgsl": partial(modules.generate, language="wgsl"),
    "glsl": partial(modules.generate, language="glsl"),
    "spirv": partial(modules.generate, language="spirv"),
    "edges": edges.generate,
    "textures": images.generate,
}
BATCH = 20
REFERENCE_CRASHED = "the reference crashed"
MOST_SHRINKING_STEPS = 150
# `--expect` has one tolerance for all elements.
COMPARISON = (
    "import numpy, sys; a, b, e = map(numpy.load, sys.argv[1:]); "
    "assert numpy.isclose(a, b, 0, e, equal_nan=True).all()"
)


@dataclass(frozen=True)
class Failure:
    kind: str
    seed: int
    device: Device
    message: str
    # Set if Vulkan alone fails, and both modes of the CPU device are right.
    fingerprint: str | None = None

    @property
    def is_skipped(self) -> bool:
        """lavapipe lacks some of what Metal has, such as room for 64 constants."""
        return self.message == REFERENCE_CRASHED or "which the Vulkan device lacks" in self.message

    @property
    def is_on_vulkan(self) -> bool:
        return self.device.run_flags == devices.VULKAN.run_flags

    def __str__(self) -> str:
        return f"{self.kind} {self.seed} on {self.device.name}: {self.message}"


def generate(kind: str, draws: Draws) -> Program:
    return KINDS[kind](draws, f"{kind}_{draws.program_seed}")


def try_seeds(mtlc: str, names: list[str], kind: str, seeds: range) -> list[Failure]:
    """In a process of its own, because the references run inside it and free nothing."""
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(try_here, mtlc, names, kind, seeds).result()
    except (BrokenProcessPool, CalledProcessError):
        if len(seeds) == 1:
            return [Failure(kind, seeds[0], devices.EXACT, REFERENCE_CRASHED)]
        halves = [seeds[: len(seeds) // 2], seeds[len(seeds) // 2 :]]
        return [failure for half in halves for failure in try_seeds(mtlc, names, kind, half)]


def try_here(mtlc: str, names: list[str], kind: str, seeds: range) -> list[Failure]:
    """`names` are among `devices.KINDS`."""
    programs = [generate(kind, Draws(seed, frozenset())) for seed in seeds]
    # Each mode of the CPU device in turn takes the variants without matrices.
    plain = [devices.HARSH, devices.EXACT][seeds.start // BATCH % 2]
    has_schedules = programs[0].launch is None and programs[0].shading is None
    found: list[Failure] = []
    with tempfile.TemporaryDirectory() as folder:
        expected = references.results(programs, Path(folder))
        every = [device for name in names for device in devices.KINDS[name]]
        for _, group in groupby(every, lambda device: device.compile_flags):
            chosen = [d.without_matrices() if has_schedules and d == plain else d for d in group]
            if has_schedules and seeds.start // BATCH % 3 == 2:
                chosen = [differences.with_random_schedules(d, seeds.start) for d in chosen]
            outcomes = differences.failures(mtlc, chosen, programs, expected, Path(folder))
            for seed, messages in zip(seeds, outcomes, strict=True):
                pairs = zip(chosen, messages, strict=True)
                found += [Failure(kind, seed, device, text) for device, text in pairs if text]
    elsewhere = {failure.seed for failure in found if not failure.is_on_vulkan}
    return [
        replace(failure, fingerprint=known_faults.fingerprint(programs[seeds.index(failure.seed)]))
        if "cpu" in names and failure.seed not in elsewhere
        else failure
        for failure in found
    ]


def shrink(mtlc: str, failure: Failure) -> tuple[Program, float]:
    """Leaves out each part, outer ones first, without which the program still fails.

    Also gives the share of the source that remains.
    """

    def attempt(left_out: frozenset[PartName]) -> tuple[Program, Draws]:
        draws = Draws(failure.seed, left_out)
        return generate(failure.kind, draws), draws

    def fails(program: Program) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            expected = references.results([program], Path(folder))
            [found] = differences.failures(
                mtlc, [failure.device], [program], expected, Path(folder)
            )
            return any(found)

    left_out: frozenset[PartName] = frozenset()
    smallest, root = attempt(left_out)
    pending, length = deque(reversed(root.parts)), len(smallest.source)
    for _ in range(MOST_SHRINKING_STEPS):
        if not pending:
            break
        part = pending.popleft()
        program, _ = attempt(left_out | {part.name})
        if len(program.source) < len(smallest.source) and fails(program):
            smallest, left_out = program, left_out | {part.name}
        else:
            pending.extend(reversed(part.parts))
    return smallest, len(smallest.source) / length


def write_test(program: Program, failure: Failure, parent: Path) -> Path:
    """A lit test with the reference's results. It and its Inputs folder can be moved into test/."""
    folder = parent / "Inputs" / program.name
    folder.mkdir(parents=True, exist_ok=True)
    source = differences.write_source([program], folder, "program")
    with tempfile.TemporaryDirectory() as scratch:
        [expected] = references.results([program], Path(scratch))
    device = failure.device
    flags = []
    for number, array in enumerate(program.inputs):
        np.save(folder / f"input{number}.npy", array)
    comparisons = []
    for number, prefix in enumerate(differences.result_prefixes(program)):
        np.save(folder / f"expected{number}.npy", expected[number])
        if program.errors:
            np.save(folder / f"errors{number}.npy", program.errors[number])
            flags.append(f"--output=%t.{number}.npy")
            files = f"%t.{number}.npy expected{number}.npy errors{number}.npy"
            comparisons.append(f"RUN: %python -c '{COMPARISON}' {files}")
        else:
            flags.append(f"--expect={prefix}expected{number}.npy")
    flags = [*device.compile_flags, *device.run_flags, *differences.call_flags(program, flags)]
    flags += [] if program.errors else ["--rtol=0", "--atol=0"]
    lines = [
        f"REQUIRES: {kind}"
        for kind in ["metal", "vulkan"]
        if any(device.run_flags == other.run_flags for other in devices.KINDS[kind])
    ]
    mtlc = "env MTLC_MATRICES=0 mtlc" if device.skips_matrices else "mtlc"
    lines += [f"RUN: cd %S/Inputs/{program.name}", f"RUN: {mtlc} run {source} {shlex.join(flags)}"]
    lines += comparisons
    test = parent / f"{program.name}.test"
    test.write_text("\n".join([f"Shrunk from {failure.kind} {failure.seed}.", "", *lines, ""]))
    return test

"""The devices on which tests of values run. Nothing else chooses one, or knows its flags.

MTLC_TEST_DEVICE is a key of `KINDS`. As a program, this file is `run-exactly` and `run-everywhere`.
"""

import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Device:
    """A device, in one mode."""

    name: str
    compile_flags: tuple[str, ...]
    run_flags: tuple[str, ...]
    # It may flush denormals, and its functions may err as far as Metal allows.
    is_rough: bool = True
    simd_width: int = 32
    runs_spirv: bool = False
    skips_matrices: bool = False

    def environment(self) -> dict[str, str]:
        """That of `mtlc run`."""
        return os.environ | ({"MTLC_MATRICES": "0"} if self.skips_matrices else {})

    def without_matrices(self) -> "Device":
        """It takes the variants that a GPU without `simdgroup_matrix` would."""
        return replace(self, name=f"{self.name} without matrices", skips_matrices=True)

    def to_compile(self, executable: Path, *flags: str) -> list[str]:
        """The arguments of `mtlc compile` that follow the source."""
        spirv = [f"--emit=spirv={executable.with_suffix('.spirv')}"] if self.runs_spirv else []
        return ["-o", str(executable), *spirv, *unless_given(self.compile_flags, flags), *flags]

    def to_run(self, program: Path, *flags: str) -> list[str]:
        """The arguments of `mtlc run`, for a source or for an executable."""
        own = () if program.suffix == ".mtl1" else self.compile_flags
        return [str(program), *flags, *unless_given(own, flags), *self.run_flags]


def unless_given(defaults: Iterable[str], flags: Iterable[str]) -> list[str]:
    given = {flag.partition("=")[0] for flag in flags}
    return [flag for flag in defaults if flag.partition("=")[0] not in given]


SOURCE = ("--metallib=never",)
# Only the exact mode has the arena that users get, and only the harsh one shows what is undefined.
EXACT = Device(
    "the CPU device in exact mode", SOURCE, ("--device=cpu", "--cpu-mode=exact"), is_rough=False
)
HARSH = Device("the CPU device in harsh mode", SOURCE, ("--device=cpu", "--cpu-mode=harsh"))
CHECK = Device("the checking device", SOURCE, ("--check",), is_rough=False)
# Tests see no driver but lavapipe, whose SIMD groups are too narrow for the default GPU family.
VULKAN = Device(
    "Vulkan", (*SOURCE, "--gpu-family=mac2"), ("--device=vulkan",), simd_width=8, runs_spirv=True
)
METALLIB = Device("Metal with a metallib", ("--metallib=always",), ("--device=metal",))
METAL_SOURCE = Device("Metal with source", SOURCE, ("--device=metal",))
# The Metal device's own code, with the CPU device's exact mode in place of a GPU.
METAL_DOUBLE = Device(
    "the test double for Metal", SOURCE, ("--device=metal-double",), is_rough=False
)

KINDS = {
    "cpu": [EXACT, HARSH],
    "check": [CHECK],
    "vulkan": [VULKAN],
    "metal": [METALLIB, METAL_SOURCE],
    "metal-double": [METAL_DOUBLE],
}


def kinds(*usual: str) -> list[str]:
    """The kind that MTLC_TEST_DEVICE names, or else the `usual` ones."""
    kind = os.environ.get("MTLC_TEST_DEVICE")
    if kind and kind not in KINDS:
        sys.exit(f"error: MTLC_TEST_DEVICE is `{kind}`, and must be one of {', '.join(KINDS)}")
    return [kind] if kind else list(usual)


def chosen(everywhere: bool = False) -> list[Device]:
    """By default the CPU device, and with `everywhere` also lavapipe if lit found it."""
    lavapipe = ["vulkan"] if everywhere and os.environ.get("VK_DRIVER_FILES") else []
    return [device for kind in kinds("cpu", *lavapipe) for device in KINDS[kind]]


def run_exactly(where: str, program: str, *flags: str) -> int:
    flags += ("--rtol=0", "--atol=0", "--timeout=60")
    runs = [device.to_run(Path(program), *flags) for device in chosen(where == "everywhere")]
    # Devices that differ only in how they compile run an executable alike.
    for arguments in dict.fromkeys(map(tuple, runs)):
        if status := subprocess.call(["mtlc", "run", *arguments]):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(run_exactly(*sys.argv[1:]))

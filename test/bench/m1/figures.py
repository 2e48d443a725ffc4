"""The figures of an executable's kernels, and whether they fit an M1."""

import dataclasses
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from .mesa import Mesa

LEAST_THREADS = 640
GPU_NAME = "Apple M1"


@dataclasses.dataclass(frozen=True)
class Kernel:
    name: str
    spirv: Path
    threadgroup_memory: int
    # False if every plan that has the kernel prefers another variant on an M1.
    is_run: bool


@dataclasses.dataclass(frozen=True)
class Figures:
    # Of 16 bits; a thread can have 256.
    registers: int
    spills: int
    # That one core holds at once, by their registers alone.
    threads: int
    code_bytes: int
    # Private arrays that stay in memory.
    scratch_bytes: int

    @property
    def fit(self) -> bool:
        return self.spills == 0 and self.threads >= LEAST_THREADS


def kernels_of(executable: Path) -> list[Kernel]:
    """The executable must have been compiled with `--emit spirv=DIR`."""
    try:
        manifest = json.loads(Path(f"{executable}.json").read_text())
    except (OSError, ValueError) as error:
        sys.exit(f"error: cannot read the manifest of {executable}: {error}")
    if not all("spirv" in kernel for kernel in manifest["kernels"]):
        sys.exit(f"error: {executable} has no SPIR-V; compile it with `--emit spirv=DIR`")
    is_run: dict[str, bool] = {}
    note_dispatches(manifest["functions"], True, is_run)
    return [
        Kernel(
            kernel["name"],
            executable.parent / kernel["spirv"],
            kernel["requires"]["threadgroup_memory"],
            is_run.get(kernel["name"], True),
        )
        for kernel in manifest["kernels"]
    ]


def note_dispatches(node: Any, is_reached: bool, is_run: dict[str, bool]) -> None:
    """Walks any part of the plans. An M1 can run every variant that is not for another GPU."""
    if isinstance(node, list):
        for part in node:
            note_dispatches(part, is_reached, is_run)
    elif isinstance(node, dict) and node.get("step") == "dispatch":
        is_run[node["kernel"]] = is_reached or is_run.get(node["kernel"], False)
    elif isinstance(node, dict) and node.get("step") == "choose":
        for variant in node["variants"]:
            suits = variant.get("gpu", GPU_NAME) == GPU_NAME
            note_dispatches(variant["steps"], is_reached and suits, is_run)
            is_reached &= not suits or bool(variant.get("conditions"))
        note_dispatches(node["otherwise"], is_reached, is_run)
    elif isinstance(node, dict):
        note_dispatches(list(node.values()), is_reached, is_run)


def measure(mesa: Mesa, files: list[Path]) -> list[Figures | str]:
    """For each file of SPIR-V, its figures, or why Mesa cannot build it."""
    script = Path(__file__).with_name("pipelines.py")
    found: list[Figures | str] = []
    while len(found) < len(files):
        command = mesa.start(Path(sys.executable).resolve(), "-I", script, *files[len(found) :])
        ran = subprocess.run(command, capture_output=True, text=True)
        # The first line says that the device is open.
        lines = ran.stdout.splitlines()
        if not lines:
            sys.exit(f"error: Mesa's driver does not start: {ran.stderr}")
        for it in map(json.loads, lines[1:]):
            names = ["GPRs", "Spills", "Threads", "Code size", "Scratch"]
            found.append(it.get("error") or Figures(*(it[name] for name in names)))
        if len(found) < len(files):
            reason = ran.stderr.strip().rpartition("\n")[2]
            found.append(reason or f"the driver ends with status {ran.returncode}")
    return found

"""Inputs with many kernels, and builds of them, for the tests of partitions and of the cache."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import read_mtl1


def enter_scratch_folder() -> None:
    """Empties the folder that the command line names, and works in it."""
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    os.makedirs(sys.argv[1])
    os.chdir(sys.argv[1])


def kernel(name: str, value: int, attributes: str = "", more: str = "") -> str:
    """A kernel that stores `value` and then does `more`."""
    return f"""gpu.func @{name}(%out: memref<1xi32>) kernel
    attributes {{known_block_size = array<i32: 1, 1, 1>{attributes}}} {{
  %zero = arith.constant 0 : index
  %value = arith.constant {value} : i32
  memref.store %value, %out[%zero] : memref<1xi32>
  {more}
  gpu.return
}}
"""


def distinct(count: int) -> list[str]:
    """The kernels k0, k1 and so on, of which each stores its number."""
    return [kernel(f"k{number}", number) for number in range(count)]


def module(functions: list[str]) -> str:
    return "gpu.module @kernels {\n" + "".join(functions) + "}\n"


def files(executable: str) -> dict[str, bytes]:
    """The contents of an executable and of the files beside it, by their endings."""
    paths = {ending: Path(executable + ending) for ending in ["", ".json", ".safetensors"]}
    return {ending: path.read_bytes() for ending, path in paths.items() if path.exists()}


@dataclass
class Build:
    files: dict[str, bytes]
    executable: dict[str, Any]
    manifest: dict[str, Any]
    # Standard error, without the table of --timing.
    messages: str
    # Whether the compiler parsed its input.
    parsed: bool
    # How many partitions did not come from the cache.
    compiled: int

    @property
    def partitions(self) -> dict[str, dict[str, Any]]:
        """Those of the first input, by id."""
        return {each["id"]: each for each in self.manifest["designs"][0]["partitions"]}


def build(source: str | list[str], *flags: str) -> Build:
    """Compiles a text, or a module of functions, with the cache in the current folder."""
    Path("in.mlir").write_text(source if isinstance(source, str) else module(source))
    command = ["mtlc", "compile", "in.mlir", "-o", "out.mtl1", "--cache-dir", "cache", "--timing"]
    if "--metallib" not in flags:
        command += ["--metallib", "never"]
    done = subprocess.run([*command, *flags], stderr=subprocess.PIPE, text=True, check=False)
    counts = re.search(r"partitions from the cache: (\d+) of (\d+)\n", done.stderr)
    assert done.returncode == 0 and counts, done.stderr
    return Build(
        files=files("out.mtl1"),
        executable=read_mtl1.load(Path("out.mtl1")),
        manifest=json.loads(Path("out.mtl1.json").read_text()),
        messages=re.sub(r"(?m)^ *[\d.]+ ms .*\n", "", done.stderr.replace(counts[0], "")),
        parsed=" ms  parse\n" in done.stderr,
        compiled=int(counts[2]) - int(counts[1]),
    )


def rebuild(source: str | list[str], *flags: str) -> Build:
    """Like `build`, and checks that all that it gives is the same without the cache."""
    cold = build(source, *flags, "--no-cache")
    warm = build(source, *flags)
    assert warm.files == cold.files, "the outputs differ from those of a cold build"
    assert warm.messages == cold.messages, (warm.messages, cold.messages)
    return warm


def stored_by(name: str) -> int:
    """Runs a kernel of the last build."""
    command = ["mtlc", "run", "out.mtl1", "--function", name, "--device", "cpu"]
    printed = subprocess.check_output([*command, "--threadgroups", "1", "--input", "1xi32=-1"])
    return int(printed.split(b"=")[1])

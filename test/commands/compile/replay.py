# RUN: %python %s %root
"""`--emit ir` output compiles to the same files as its source, for each input of several
suites that compiles without flags."""

import subprocess
import sys
import tempfile
from pathlib import Path

root = Path(sys.argv[1])
MLIR = ["frames", "frames/Inputs", "hosts", "kernels", "spirv-module", "tensors"]
FOLDERS = ["support/sources", "bench/programs", *(f"inputs/mlir/{name}" for name in MLIR)]
sources = sorted(path for folder in FOLDERS for path in (root / "test" / folder).glob("*.mlir"))


def compile_in(folder, source, *flags):
    """The output files by name, or the error."""
    folder.mkdir()
    command = ["mtlc", "compile", source, "-o", folder / "out.mtl1", "-g1", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in [0, 1], f"{source}: {done.stderr}"
    files = {path.name: path.read_bytes() for path in folder.glob("out.*")}
    return done.stderr if done.returncode else files


replayed = set()
for source in sources:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expected = compile_in(folder / "plain", source)
        if isinstance(expected, str):
            continue
        first, second = folder / "first.mlir", folder / "second.mlir"
        for step, arguments in [
            ("emit", [source, f"--emit=ir={first}"]),
            ("replay", [first, f"--emit=ir={second}"]),
            ("again", [second]),
        ]:
            found = compile_in(folder / step, *arguments)
            assert found == expected, f"{source}, {step}: {found if isinstance(found, str) else ''}"
        replayed.add(source.stem)

needed = {"attention", "bindings", "defaults", "host-memrefs", "mixed-accesses", "model", "twins"}
assert needed <= replayed, needed - replayed

"""Prints what Mesa's compiler for the M1 makes of each kernel, and fails if one does not fit."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..decoders import source as decoders
from ..decoders.shapes import SHAPES
from ..gpu.language.catalog import CASES
from ..handwritten import builds
from ..models import prepare
from ..models.catalog import MODELS
from ..models.prepare import ROOT
from .figures import LEAST_THREADS, Figures, Kernel, kernels_of, measure
from .mesa import Mesa

HEADER = (
    f"| {'Kernel':<56} | Registers | Spills | Threads | Code, KB | Scratch, B | Threadgroup, B |\n"
    f"|{'':-<58}|----------:|-------:|--------:|---------:|-----------:|---------------:|"
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench-m1", description=__doc__)
    add = parser.add_argument
    what = "inputs of mtlc, or executables (default: every benchmark and model)"
    add("files", nargs="*", type=Path, metavar="FILE", help=what)
    add("--no-models", action="store_true", help="leave the models out of the default")
    add("--flag", action="append", default=[], help="for mtlc, as in --flag=-DTILE=16")
    add("--mtlc", default=ROOT / "target/release/mtlc", help="the compiler")
    folder = os.environ.get("MTLC_MESA", ROOT / "target/mesa")
    where = "where Mesa is, or gets, unpacked (default: $MTLC_MESA, or target/mesa)"
    add("--mesa", type=Path, default=folder, metavar="DIR", help=where)
    return parser.parse_args()


def inputs(arguments: argparse.Namespace) -> Iterator[tuple[str, Path | str, list[str]]]:
    """Each with the name that the table gives it, and its flags. Text is MLIR."""
    if arguments.files:
        yield from ((file.name, file, []) for file in arguments.files)
        return
    programs = sorted((ROOT / "test/bench/programs").rglob("*.mlir"))
    yield from ((file.stem, file, []) for file in programs)
    yield from ((f"hand-written {file.name}", file, []) for file in builds.sources())
    yield from ((f"language {name}", case.source, []) for name, case in CASES.items())
    if arguments.no_models:
        return
    yield from ((name, prepare.source(name), model.flags()) for name, model in MODELS.items())
    for name, shape in SHAPES.items():
        for weights in ["f16", "q4"]:
            yield f"{name}-{weights}", decoders.module(shape, "f16", weights == "q4"), []


def compiled(source: Path | str, folder: Path, mtlc: Path, flags: list[str]) -> Path:
    file = source if isinstance(source, Path) else folder / "program.mlir"
    if isinstance(source, str):
        file.write_text(source)
    if file.suffix == ".mtl1":
        return file
    outputs = ["-o", str(folder / "out.mtl1"), f"--emit=spirv={folder / 'spirv'}"]
    command = [str(mtlc), "compile", str(file), *outputs, "--metallib=never", *flags]
    if status := subprocess.run(command).returncode:
        sys.exit(status)
    return folder / "out.mtl1"


def row(name: str, kernel: Kernel, it: Figures) -> str:
    return (
        f"| {name:<56} | {it.registers:9} | {it.spills:6} | {it.threads:7} "
        f"| {it.code_bytes / 1024:8.1f} | {it.scratch_bytes:10} | {kernel.threadgroup_memory:14} |"
    )


def main() -> int:
    arguments = parse_arguments()
    mesa = Mesa(arguments.mesa)
    print(HEADER, flush=True)
    judged, misfits, unused, unbuilt = 0, [], [], []
    for program, source, flags in inputs(arguments):
        with tempfile.TemporaryDirectory() as folder:
            kernels = kernels_of(
                compiled(source, Path(folder), arguments.mtlc, flags + arguments.flag)
            )
            results = measure(mesa, [kernel.spirv for kernel in kernels])
        for kernel, figures in zip(kernels, results, strict=True):
            name = f"{program}: {kernel.name}"
            if isinstance(figures, str):
                unbuilt.append(f"{name}: {figures}")
            elif not kernel.is_run:
                unused.append(row(name, kernel, figures))
            else:
                print(row(name, kernel, figures), flush=True)
                judged += 1
                misfits += [] if figures.fit else [name]
    if unused:
        print("\nAn M1 runs other variants than these:\n", HEADER, *unused, sep="\n")
    if unbuilt:
        print("\nMesa cannot build these:\n", *unbuilt, sep="\n")
    print(
        f"\n{'FAIL' if misfits else 'PASS'}: of {judged} kernels under Mesa {mesa.version}, "
        f"with spills or under {LEAST_THREADS} threads: {', '.join(misfits) or 'none'}"
    )
    return 1 if misfits else 0


if __name__ == "__main__":
    sys.exit(main())

"""Checks whole models against onnxruntime, and compares compiling them with IREE."""

import argparse
import subprocess
import sys
from pathlib import Path

import onnx

from ..decoders import real
from . import bundle, compilers, exported
from .cases import check
from .catalog import BUNDLED, MODELS, SMOLLM2, floats
from .prepare import CACHE, ROOT, source, with_sizes, write_cases

# The decoder that is written in linalg, which has a benchmark of its own in place of a bundle.
LINALG_DECODER = "smollm2-linalg"
NAMES = [*MODELS, *exported.NAMES, LINALG_DECODER]
# Those that must compile `compilers.LEAST_SPEEDUP` times as fast as with IREE.
TIMED = {"minilm", "minilm-dynamic", "smollm2"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask models", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="MODEL", help=f"of {', '.join(NAMES)} (default: all)")
    add("--device", default="cpu", help="where kernels run (default: cpu); `none` only compiles")
    add("--flag", action="append", default=[], help="for mtlc, as in --flag=--gpu-family=mac2")
    add("--runs", type=int, default=3, help="timed runs of each compiler; 0 leaves out IREE")
    add("--mtlc", default=str(ROOT / "target/release/mtlc"), help="the compiler to test")
    add("--bundle", type=Path, metavar="DIR", help="instead, write a folder to run on a GPU")
    arguments = parser.parse_args()
    known = list(BUNDLED) if arguments.bundle else NAMES
    if unknown := set(arguments.names) - set(known):
        parser.error(f"{unknown.pop()} is not one of {', '.join(known)}")
    arguments.names = arguments.names or known
    return arguments


def try_model(name: str, arguments: argparse.Namespace) -> bool:
    (folder := CACHE / name).mkdir(parents=True, exist_ok=True)
    if name == LINALG_DECODER:
        tensors, mtlc = floats(SMOLLM2.fetch(CACHE).read_bytes()), Path(arguments.mtlc)
        return arguments.device == "none" or real.check(
            tensors, mtlc, arguments.device, folder, arguments.flag
        )

    entry, executable = MODELS.get(name), str(folder / "model.mtl1")
    model = source(name) if entry else exported.source(name)
    build = [arguments.mtlc, "compile", "-q", str(model), "-o", executable, "--no-cache"]
    build += ["--metallib=never", *(entry.flags() if entry else [exported.STATE]), *arguments.flag]
    spirv = [f"--emit=spirv={folder / 'spirv'}"] if arguments.device == "vulkan" else []
    subprocess.run(build + spirv, check=True)
    run = [arguments.mtlc, "run", executable, "--device", arguments.device]
    if arguments.device == "none":
        print(name, flush=True)
        outcomes = []
    elif entry:
        cases = write_cases(name, model, folder)
        outcomes = [check(name, case, run) for case in cases]
    else:
        outcomes = [exported.check(name, model, run, folder)]

    if arguments.runs > 0:
        if entry and entry.sizes:
            onnx.save(with_sizes(model, entry.sizes), model := folder / "fixed.onnx")
        speedup = compilers.compare(build, model, folder, arguments.runs)
        if name in TIMED and speedup is not None and speedup < compilers.LEAST_SPEEDUP:
            print(f"  which is UNDER THE GOAL of {compilers.LEAST_SPEEDUP}")
            outcomes.append(False)
    return all(outcomes)


def main() -> int:
    arguments = parse_arguments()
    if arguments.bundle:
        bundle.write(arguments.bundle, arguments.names, Path(arguments.mtlc), arguments.flag)
        return 0
    outcomes = [try_model(name, arguments) for name in arguments.names]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())

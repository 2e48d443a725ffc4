"""Compiles the benchmark of decoders into a folder that runs without the compiler."""

import argparse
import importlib.util
import subprocess
import tempfile
from pathlib import Path

from .. import bundles
from . import llama_cpp, source
from .runtime import LIBRARY
from .shapes import SHAPES

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parents[2]
NAMES = [f"{shape}-{weights}" for shape in SHAPES for weights in ["f16", "q4"]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench-gpu decoders", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="DECODER", help=f"of {', '.join(NAMES)} (default: not tiny)")
    add("--bundle", type=Path, default=ROOT / "target/bench-decoders", metavar="DIR")
    add("--tools", type=Path, default=ROOT / "target/release", help="where mtlc and libmtlc are")
    add("--llama-cpp", type=Path, metavar="PREFIX", help="a conda environment with llama.cpp")
    add("--flag", action="append", default=[], help="for mtlc, as in --flag=--gpu-family=mac2")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no decoder called {unknown.pop()}")
    if arguments.llama_cpp and not importlib.util.find_spec("gguf"):
        parser.error("llama.cpp's models are written by the package gguf; install it with pip")
    return arguments


def compile_decoder(mtlc: Path, text: str, executable: Path, flags: list[str]) -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(text)
        file.flush()
        outputs = ["-o", str(executable), f"--emit=spirv={executable.with_suffix('.spirv')}"]
        subprocess.run(
            [mtlc, "compile", file.name, *outputs, "--metallib=never", *flags], check=True
        )


def main() -> None:
    arguments = parse_arguments()
    bundle = arguments.bundle
    bundles.start(bundle, "decoders.run", {LIBRARY: arguments.tools / LIBRARY})
    bundles.copy_package(PACKAGE, bundle)
    (bundle / "mtlc").mkdir(exist_ok=True)
    if arguments.llama_cpp:
        llama_cpp.pack(arguments.llama_cpp, bundle / "llama.cpp")
        bundles.copy_package(Path(importlib.import_module("gguf").__path__[0]), bundle)
    for name in arguments.names or [name for name in NAMES if not name.startswith("tiny")]:
        shape, _, weights = name.rpartition("-")
        text = source.module(SHAPES[shape], "f16", weights == "q4")
        compile_decoder(
            arguments.tools / "mtlc", text, bundle / f"mtlc/{name}.mtl1", arguments.flag
        )
    bundles.announce(bundle)


if __name__ == "__main__":
    main()

"""Compiles the kernels of language models, into a folder that runs without the compiler."""

import argparse
import shutil
import subprocess
from pathlib import Path

from ... import bundles
from .catalog import CASES, select

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE.parents[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench-gpu language", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="PROGRAM", help="take only these programs; * matches any text")
    default = "target/bench-language"
    add("--bundle", type=Path, default=ROOT / default, help=f"default: {default}")
    add("--tools", type=Path, default=ROOT / "target/release", help="where mtlc and mtlc-run are")
    add("--gpu-family", help="passed to mtlc; mac2 suits lavapipe")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    bundle, names = arguments.bundle, select(arguments.names, list(CASES))
    shutil.rmtree(bundle / "mtlc", ignore_errors=True)
    (bundle / "mtlc").mkdir(parents=True)
    bundles.start(bundle, "bench.gpu.language.run", {"mtlc-run": arguments.tools / "mtlc-run"})
    bundles.copy_package(PACKAGE, bundle / "bench")
    for shared in ["__init__.py", "packing.py"]:
        shutil.copy(PACKAGE.parent / shared, bundle / "bench")
    for name in names:
        stem = bundle / "mtlc" / name
        Path(f"{stem}.mlir").write_text(CASES[name].source)
        flags = ["-o", f"{stem}.mtl1", "--metallib", "never", "--emit", f"spirv={stem}"]
        flags += ["--gpu-family", arguments.gpu_family] if arguments.gpu_family else []
        subprocess.run([arguments.tools / "mtlc", "compile", f"{stem}.mlir", *flags], check=True)
    bundles.announce(bundle)


if __name__ == "__main__":
    main()

"""Compiles the hand-written kernels, into a folder that runs on a machine with a GPU."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from .. import bundles
from . import builds
from .builds import LANGUAGES, UNCHECKED, Build

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parents[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench-gpu handwritten", description=__doc__)
    add, tools = parser.add_argument, ROOT / "target/release"
    add("names", nargs="*", metavar="KERNEL", help="take only these kernels")
    add("--forms", default=",".join(LANGUAGES), help="take only these (default: %(default)s)")
    add(
        "--bundle", type=Path, default=ROOT / "target/bench-handwritten", help="the folder to write"
    )
    add("--mtlc", type=Path, default=tools / "mtlc", help="the compiler")
    add("--mtlc-run", type=Path, default=tools / "mtlc-run", help="the runner to carry")
    add("--flag", action="append", default=[], help="for mtlc, as in --flag=--math=fast")
    add("--variant", default="", help="add to the bundle, under this name beside its own builds")
    return parser.parse_args()


def build_unchecked(source: Path, executable: Path, mtlc: Path) -> None:
    """mtlc writes the manifest, and the device gets the SPIR-V just as glslang wrote it."""
    binary = executable.with_suffix(".glslang")
    glslang = ["glslangValidator", "--quiet", "--target-env", "vulkan1.1"]
    subprocess.run([*glslang, source, "-o", binary], check=True)
    build(binary, executable, mtlc, ["-x", "spirv"])
    path = Path(f"{executable}.json")
    manifest = json.loads(path.read_text())
    (kernel,) = manifest["kernels"]
    binary.replace(executable.parent / kernel["spirv"])
    del kernel["spirv_hash"]
    path.write_text(json.dumps(manifest))


def build(source: Path, executable: Path, mtlc: Path, flags: list[str]) -> None:
    outputs = ["-o", str(executable), f"--emit=spirv={executable.with_suffix('')}"]
    subprocess.run([mtlc, "compile", source, *outputs, "--metallib=never", *flags], check=True)


def main() -> None:
    arguments = parse_arguments()
    bundle, sources = arguments.bundle, builds.sources()
    if unknown := set(arguments.names) - {source.stem for source in sources}:
        sys.exit(f"error: there is no kernel {', '.join(sorted(unknown))}")
    if unknown := set(arguments.forms.split(",")) - set(LANGUAGES):
        sys.exit(f"error: there is no form {', '.join(sorted(unknown))}")

    if not arguments.variant:
        shutil.rmtree(bundle / "builds", ignore_errors=True)
    (bundle / "builds").mkdir(parents=True, exist_ok=True)
    bundles.start(bundle, "handwritten.run", {"mtlc-run": arguments.mtlc_run})
    bundles.copy_package(PACKAGE, bundle)

    for source in sources:
        ours = Build(source.stem, source.suffix[1:], arguments.variant)
        if ours.form not in arguments.forms.split(","):
            continue
        if arguments.names and ours.kernel not in arguments.names:
            continue
        build(source, ours.executable(bundle), arguments.mtlc, arguments.flag)
        peer = ours.peer.executable(bundle)
        if ours.peer.form == UNCHECKED and not peer.exists():
            build_unchecked(source.with_suffix(".comp"), peer, arguments.mtlc)
    bundles.announce(bundle)


if __name__ == "__main__":
    main()

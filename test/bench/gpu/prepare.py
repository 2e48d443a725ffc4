"""Compiles the GPU benchmark with mtlc and IREE, into a folder that runs without either."""

import argparse
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import bundles
from . import iree_build, programs
from .programs import Program

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parents[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench-gpu prepare", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="PROGRAM", help="take only these programs")
    add("--bundle", type=Path, default=ROOT / "target/bench-gpu", help="default: target/bench-gpu")
    add("--tools", type=Path, default=ROOT / "target/release", help="where mtlc and mtlc-run are")
    add("--keep-iree", action="store_true", help="reuse IREE's kernels that the bundle holds")
    add("--gpu-family", help="passed to mtlc; mac2 suits lavapipe")
    add("--tuning", action="store_true", help="for --tune: add mtlc and sources, and no IREE")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    bundle, mtlc = arguments.bundle, arguments.tools / "mtlc"
    folder = ROOT / "test/bench/programs"
    sources = sorted(folder.glob("*.mlir")) + sorted(folder.glob("held-out/*.mlir"))
    if unknown := set(arguments.names) - {source.stem for source in sources}:
        sys.exit(f"error: there is no program {', '.join(sorted(unknown))}")
    sources = [path for path in sources if not arguments.names or path.stem in arguments.names]

    for compiler in ["mtlc", "iree"]:
        (bundle / compiler).mkdir(parents=True, exist_ok=True)
    bundles.start(bundle, "gpu.run", {"mtlc-run": arguments.tools / "mtlc-run"})
    bundles.copy_package(PACKAGE, bundle)

    target = ["--gpu-family", arguments.gpu_family] if arguments.gpu_family else []
    if arguments.tuning:
        (bundle / "tuning").mkdir(exist_ok=True)
        (bundle / "tuning/flags").write_text(" ".join(target))
        subprocess.run(["strip", "-o", bundle / "tuning/mtlc", mtlc], check=True)

    def build(source: Path) -> Program:
        program = Program.of_source(source)
        ours, theirs = program.executable(bundle, "mtlc"), program.executable(bundle, "iree")
        flags = ["--metallib", "never", "--emit", f"spirv={ours.with_suffix('')}"]
        subprocess.run([mtlc, "compile", source, "-o", ours, *flags, *target], check=True)
        if arguments.tuning:
            shutil.copy(source, bundle / "tuning")
        elif not (arguments.keep_iree and theirs.exists()):
            iree_build.build(program, source, mtlc, theirs)
        return program

    with ThreadPoolExecutor(4) as pool:
        programs.write_list(bundle, list(pool.map(build, sources)))
    bundles.announce(bundle)


if __name__ == "__main__":
    main()

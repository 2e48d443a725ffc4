"""Puts the OpenCL platform and its benchmarks into a folder that runs on a machine with a GPU."""

import argparse
import shutil
import subprocess
from pathlib import Path

from .. import bundles

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask bench-gpu platform", description=__doc__)
    add = parser.add_argument
    add("--bundle", type=Path, default=ROOT / "target/bench-platform", help="the folder to write")
    add("--tools", type=Path, default=ROOT / "target/release", help="has mtlc and the platform")
    arguments = parser.parse_args()
    bundle, tools = arguments.bundle, arguments.tools

    carried = {name: tools / name for name in ["mtlc", "libmtlc_opencl.so"]}
    bundles.start(bundle, "bench.opencl_platform.run", carried)
    for package in [PACKAGE, PACKAGE.with_name("handwritten")]:
        bundles.copy_package(package, bundle / "bench")
    shutil.copy(PACKAGE.parent / "__init__.py", bundle / "bench")
    shutil.copy(ROOT / "test/support/opencl_images.py", bundle)
    host = [f"-I{ROOT}/test/runtime/opencl/Inputs", str(PACKAGE / "host.c")]
    subprocess.run(["cc", "-O2", *host, "-lOpenCL", "-o", bundle / "host"], check=True)
    # mtlc gets each program as a binary, so that the other machine needs no clang.
    for source in (bundle / "bench" / PACKAGE.name / "kernels").glob("*.cl"):
        command = [tools / "mtlc", "opencl-program", "--stage=executable", source]
        source.with_suffix(".binary").write_bytes(subprocess.check_output(command))
    bundles.announce(bundle)


if __name__ == "__main__":
    main()

"""Puts the OpenCL platform and its benchmarks into a folder that runs on a machine with a GPU."""

import argparse
import shutil
import subprocess
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parents[2]
ENTRY = "import sys\n\nfrom bench.opencl_platform.run import main\n\nsys.exit(main())\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask bench-gpu platform", description=__doc__)
    add = parser.add_argument
    add("--bundle", type=Path, default=ROOT / "target/bench-platform", help="the folder to write")
    add("--tools", type=Path, default=ROOT / "target/release", help="has mtlc and the platform")
    arguments = parser.parse_args()
    bundle, tools = arguments.bundle, arguments.tools

    ignored = shutil.ignore_patterns("__pycache__")
    for package in [PACKAGE, PACKAGE.with_name("handwritten")]:
        copy = bundle / "bench" / package.name
        shutil.copytree(package, copy, ignore=ignored, dirs_exist_ok=True)
    shutil.copy(PACKAGE.parent / "__init__.py", bundle / "bench")
    shutil.copy(ROOT / "test/support/opencl_images.py", bundle)
    (bundle / "__main__.py").write_text(ENTRY)
    for tool in ["mtlc", "libmtlc_opencl.so"]:
        subprocess.run(["strip", "-o", bundle / tool, tools / tool], check=True)
    host = [f"-I{ROOT}/test/runtime/opencl/Inputs", str(PACKAGE / "host.c")]
    subprocess.run(["cc", "-O2", *host, "-lOpenCL", "-o", bundle / "host"], check=True)
    # mtlc gets each program as a binary, so that the other machine needs no clang.
    for source in (bundle / "bench" / PACKAGE.name / "kernels").glob("*.cl"):
        command = [tools / "mtlc", "opencl-program", "--stage=executable", source]
        source.with_suffix(".binary").write_bytes(subprocess.check_output(command))
    print(f"Copy {bundle} to a machine with a GPU, and there run `python3 {bundle.name}`.")


if __name__ == "__main__":
    main()

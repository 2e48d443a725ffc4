"""Compiles models with seeded weights into a small folder that runs on a machine with a GPU."""

import importlib.metadata
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from ..gpu.iree_build import compile_for_apple
from .catalog import MODELS
from .prepare import convert, write_cases

PACKAGE = Path(__file__).resolve().parent
ENTRY = "import sys\n\nfrom models.on_gpu import main\n\nsys.exit(main())\n"


def write(bundle: Path, names: list[str], mtlc: Path, flags: list[str]) -> None:
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE, bundle / PACKAGE.name, ignore=ignored, dirs_exist_ok=True)
    (bundle / "__main__.py").write_text(ENTRY)
    subprocess.run(["strip", "-o", bundle / "mtlc-run", mtlc.with_name("mtlc-run")], check=True)
    runtime = importlib.metadata.distribution("iree-base-runtime")
    for tool in ["iree-run-module", "iree-benchmark-module"]:
        shutil.copy(str(runtime.locate_file(f"iree/_runtime_libs/{tool}")), bundle)
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            build(name, Path(folder), mtlc, flags)
            with tarfile.open(bundle / f"{name}.tar.xz", "w:xz", preset=1) as archive:
                archive.add(folder, name)
    print(f"Copy {bundle} to a machine with a GPU, and there run `python3 {bundle.name}`.")


def build(name: str, folder: Path, mtlc: Path, flags: list[str]) -> None:
    converted = convert(name, is_seeded=True)
    write_cases(name, converted, folder)
    source, module = converted / "model.mlir", converted / "apple.vmfb"
    outputs = ["-o", str(folder / "model.mtl1"), f"--emit=spirv={folder / 'spirv'}"]
    subprocess.run([mtlc, "compile", source, *outputs, "--metallib=never", *flags], check=True)
    if MODELS[name].has_fixed_sizes:
        if not module.exists():
            compile_for_apple(source.read_text(), f"-o={module}")
        shutil.copy(module, folder)

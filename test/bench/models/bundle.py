"""Compiles models with seeded weights into a small folder that runs on a machine with a GPU."""

import importlib.metadata
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import onnx

from .. import bundles
from ..gpu.iree_build import compile_for_apple
from .catalog import BUNDLED, MODELS
from .compilers import iree_importer
from .prepare import CACHE, reseed, source, with_sizes, write_cases

PACKAGE = Path(__file__).resolve().parent


def write(bundle: Path, names: list[str], mtlc: Path, flags: list[str]) -> None:
    bundles.start(bundle, "models.on_gpu", {"mtlc-run": mtlc.with_name("mtlc-run")})
    bundles.copy_package(PACKAGE, bundle)
    runtime = importlib.metadata.distribution("iree-base-runtime")
    for tool in ["iree-run-module", "iree-benchmark-module"]:
        shutil.copy(str(runtime.locate_file(f"iree/_runtime_libs/{tool}")), bundle)
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            build(name, Path(folder), mtlc, flags)
            with tarfile.open(bundle / f"{name}.tar.xz", "w:xz", preset=1) as archive:
                archive.add(folder, name)
    bundles.announce(bundle)


def build(name: str, folder: Path, mtlc: Path, flags: list[str]) -> None:
    (kept := CACHE / f"{name}-seeded").mkdir(parents=True, exist_ok=True)
    path, text, module = (kept / file for file in ["model.onnx", "model.mlir", "apple.vmfb"])
    model = with_sizes(source(name), MODELS[name].sizes)
    reseed(model)
    # IREE calls its function what the graph is called.
    model.graph.name = "main"
    onnx.save(model, path)
    write_cases(name, path, folder)
    outputs = ["-o", str(folder / "model.mtl1"), f"--emit=spirv={folder / 'spirv'}"]
    subprocess.run([mtlc, "compile", path, *outputs, "--metallib=never", *flags], check=True)
    if BUNDLED[name]:
        if not module.exists():
            subprocess.run(iree_importer(path, text), check=True)
            compile_for_apple(text.read_text(), f"-o={module}")
        shutil.copy(module, folder)

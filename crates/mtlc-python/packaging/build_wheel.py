"""The build backend: maturin's, after building the `mtlc` command for it to pack.

maturin builds an extension or a program, but not both. As a program of its own, the command starts
without an interpreter.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin

# What pyproject.toml names as maturin's `data`.
DATA = Path("target/wheel-data")
# `mtlc compile --emit hat` looks for the runtime in ../lib.
PLACES = {"mtlc": "scripts", "libmtlc.a": "data/lib"}
NEEDS = (
    "Building mtlc needs Rust 1.95 and MLIR 22. `cargo xtask demo` in a checkout installs MLIR, "
    "and MLIR_SYS_220_PREFIX names one that is elsewhere."
)


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    shutil.rmtree(DATA, ignore_errors=True)
    for file in build_tools():
        if file.name in PLACES:
            (DATA / PLACES[file.name]).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, DATA / PLACES[file.name])
    subprocess.run(["strip", "-x", DATA / "scripts/mtlc"], check=True)
    subprocess.run(["sh", "crates/mtlc-capi/prelink.sh", DATA / "data/lib/libmtlc.a"], check=True)
    return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Mapping[str, Any] | None = None
) -> str:
    DATA.mkdir(parents=True, exist_ok=True)
    return str(maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings))


def build_sdist(sdist_directory: str, config_settings: Mapping[str, Any] | None = None) -> str:
    DATA.mkdir(parents=True, exist_ok=True)
    return str(maturin.build_sdist(sdist_directory, config_settings))


def build_tools() -> list[Path]:
    """Builds as `cargo xtask build` does, so that either reuses the other's work."""
    command = [os.environ.get("CARGO", "cargo"), "build", "--workspace", "--release", "--locked"]
    command += ["--lib", "--bin=mtlc", "--message-format=json-render-diagnostics"]
    try:
        built = subprocess.run(command, env=with_llvm(), stdout=subprocess.PIPE, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}\n{NEEDS}")
    messages = map(json.loads, built.stdout.splitlines())
    return [Path(file) for message in messages for file in message.get("filenames", [])]


def with_llvm() -> dict[str, str]:
    """The environment, with Homebrew's LLVM on a Mac. .cargo/config.toml has Debian's."""
    environment = dict(os.environ)
    if sys.platform == "darwin" and "MLIR_SYS_220_PREFIX" not in environment:
        brew = subprocess.check_output(["brew", "--prefix"], text=True).strip()
        environment["MLIR_SYS_220_PREFIX"] = f"{brew}/opt/llvm@22"
        environment["LIBCLANG_PATH"] = f"{brew}/opt/llvm@22/lib"
        environment["LIBRARY_PATH"] = f"{brew}/lib"
    return environment

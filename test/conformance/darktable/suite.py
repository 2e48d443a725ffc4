"""Compiles darktable's kernels, and has it develop a picture with and without mtlc's platform."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..command import ROOT
from . import picture

# What darktable passes to `clBuildProgram`.
OPTIONS = ["-w", "-cl-fast-relaxed-math"]
OVER_THE_LIMIT = "and the limit is 16"
# The platform then passes the values in a buffer.
TOO_MANY_CONSTANTS, IN_BUFFER = "and the limit is 64", "--values-in-buffer"
LEAST_MODULES = 10
# darktable turns a device off when it first meets it, if that is a processor or slow. These settings
# are those of a device that its user has turned on.
DEVICE_SETTINGS = "0 0 0 16 16 128 0 0 1.0"


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask conformance darktable", description=__doc__)
    add = parser.add_argument
    add("--only", choices=["kernels", "picture"], help="do one of the two")
    add("--device", choices=["cpu", "vulkan", "metal"], default="cpu", help="default: cpu")
    add("--tools", type=Path, default=ROOT / "target/release", help="has mtlc and the platform")
    return parser.parse_args(words)


def compile_kernels(source: Path, mtlc: Path, folder: Path) -> tuple[int, list[str]]:
    """How many kernels compile, and those that have too many bindings. Any other error is fatal."""
    text = re.sub(r"//.*?$|/\*.*?\*/|^#if 0$.*?^#endif", "", source.read_text(), flags=re.M | re.S)
    command = [str(mtlc), "compile", str(source), *OPTIONS, "--threadgroup-size=8,8"]
    command += ["-o", str(folder / "kernels.mtl1"), "--metallib=never", "--no-cache", "-q", "-j1"]
    flags = {}
    for name, parameters in re.findall(r"kernel\s+void\s+(\w+)\s*\(([^{]*)\)\s*\{", text):
        local = re.findall(r"\b(?:__)?local\s[^,]*?(\w+)\s*(?:,|$)", parameters)
        flags[name] = [f"--kernel={name}", *(f"--local-mem={name}.{it}=4096" for it in local)]
    too_large: list[str] = []
    while True:
        chosen = [flag for name in flags if name not in too_large for flag in flags[name]]
        done = subprocess.run([*command, *chosen], stderr=subprocess.PIPE, text=True)
        if done.returncode == 0:
            return len(flags) - len(too_large), too_large
        refused = re.findall(rf"kernel `(\w+)` has \d+ .*{OVER_THE_LIMIT}", done.stderr)
        if not refused and TOO_MANY_CONSTANTS in done.stderr and IN_BUFFER not in command:
            command.append(IN_BUFFER)
        elif not refused:
            sys.exit(done.stderr)
        too_large += refused


def compile_all(darktable: Path, mtlc: Path, folder: Path) -> None:
    kernels = darktable.parents[1] / "share/darktable/kernels"
    names = re.findall(r"^\w+\.cl", (kernels / "programs.conf").read_text(), re.M)
    counts = [compile_kernels(kernels / name, mtlc, folder) for name in names]
    too_large = [name for _, refused in counts for name in refused]
    print(f"{sum(count for count, _ in counts)} kernels of {len(names)} programs compile")
    print(f"Over 16 bindings: {', '.join(too_large) or 'none'}", flush=True)


def develop(folder: Path, environment: dict[str, str], *settings: str) -> tuple[NDArray[Any], str]:
    """The picture's colors from 0 to 1, and darktable's log."""
    result = folder / "result.ppm"
    result.unlink(missing_ok=True)
    command = ["darktable-cli", "picture.dng", "picture.xmp", result.name, "--core"]
    command += ["--configdir", "settings", "--cachedir", "cache", "-d", "perf", "-d", "opencl"]
    command += [word for setting in settings for word in ["--conf", setting]]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode != 0 or not result.exists():
        sys.exit(f"{done.stdout}{done.stderr}error: darktable-cli failed")
    samples = result.read_bytes()[-6 * picture.WIDTH * picture.HEIGHT :]
    return np.frombuffer(samples, ">u2") / 65535, done.stdout + done.stderr


def compare(tools: Path, device: str, folder: Path) -> bool:
    picture.write_raw(folder / "picture.dng")
    picture.write_history(folder / "picture.xmp")
    environment = {"OCL_ICD_VENDORS": str(tools / "libmtlc_opencl.so"), "MTLC_DEVICE": device}
    # With no device of this number, darktable uses none, but it tells the name of ours.
    expected, log = develop(folder, environment, "opencl=TRUE", "opencl_device_priority=+9/9/9/9/9")
    name = re.search(r"CANONICAL NAME: +(\w+)", log)
    if not name or " on GPU" in log:
        sys.exit(f"{log}error: darktable did not meet the platform, or did not leave it alone")
    settings = ["opencl=TRUE", "opencl_checksum=OFF", "opencl_device_priority=*/*/*/*/*"]
    found, log = develop(folder, environment, *settings, f"cldevice_v4_{name[1]}={DEVICE_SETTINGS}")
    places = re.findall(r"processed `(.*?) *' on (\w+)", log)
    for place, text in [("GPU", "On the platform"), ("CPU", "Without it")]:
        modules = [module for module, where in places if where == place]
        print(f"{text}, {len(modules)} modules: {', '.join(modules)}")
    difference = 255 * np.abs(found - expected).max()
    print(f"The largest difference from the picture without OpenCL is {difference:.3f}/255")
    if sum(where == "GPU" for _, where in places) < LEAST_MODULES or "falling back" in log:
        sys.exit(f"{log}error: darktable fell back to the processor")
    return bool(difference <= 1)


def main(words: list[str]) -> int:
    arguments, darktable = parse_arguments(words), shutil.which("darktable-cli")
    if not darktable:
        sys.exit("error: darktable-cli is not on PATH; install Debian's package darktable")
    tools = arguments.tools.resolve()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "picture":
            compile_all(Path(darktable).resolve(), tools / "mtlc", Path(folder))
        is_right = arguments.only == "kernels" or compare(tools, arguments.device, Path(folder))
    return 0 if is_right else 1

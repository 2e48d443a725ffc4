"""Checks whole models against onnxruntime, and compares compiling them with iree-compile."""

import argparse
import importlib
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from ..decoders import real
from . import bundle
from .cases import check
from .catalog import MODELS, SMOLLM2, floats
from .prepare import CACHE, ROOT, convert, write_cases

# It is checked on its own terms, and has a benchmark of its own in place of a bundle.
DECODER = "smollm2"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask models", description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="MODEL",
        help=f"of {', '.join([*MODELS, DECODER])} (default: all)",
    )
    add("--device", default="cpu", help="where kernels run (default: cpu)")
    add("--flag", action="append", default=[], help="for mtlc, as in --flag=--gpu-family=mac2")
    add("--runs", type=int, default=3, help="timed runs of each compiler; 0 leaves out IREE")
    add("--mtlc", default=str(ROOT / "target/release/mtlc"), help="the compiler to test")
    add("--bundle", type=Path, metavar="DIR", help="instead, write a folder to run on a GPU")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*MODELS, *([] if arguments.bundle else [DECODER])}:
        parser.error(f"there is no model called {unknown.pop()}")
    return arguments


def count_dispatches(manifest: Path) -> int:
    """The dispatch steps of the plans, at any depth, without those of variants."""
    steps: list[str | None] = []
    unused: list[str] = []

    def note(entry: dict[str, Any]) -> dict[str, Any]:
        steps.append(entry.get("step"))
        unused.extend(step["step"] for it in entry.get("variants", []) for step in it["steps"])
        return entry

    json.loads(manifest.read_text(), object_hook=note)
    return steps.count("dispatch") - unused.count("dispatch")


def compare_compilers(folder: Path, build: list[str], runs: int) -> None:
    tools = Path(importlib.import_module("iree.compiler").__path__[0], "_mlir_libs")
    iree = [str(tools / "iree-compile"), str(folder / "model.mlir"), f"-o={folder / 'model.vmfb'}"]
    iree += ["--iree-hal-target-device=metal", "--iree-metal-compile-to-metallib=false"]
    report = folder / "iree.json"
    dump = "--iree-scheduling-dump-statistics"
    done = subprocess.run(
        [*iree, f"{dump}-format=json", f"{dump}-file={report}"], capture_output=True, text=True
    )
    commands = {"mtlc": build}
    dispatches = {"mtlc": count_dispatches(folder / "model.mtl1.json")}
    if done.returncode == 0:
        commands["IREE"] = iree
        statistic = json.loads(report.read_text())["stream-aggregate"]["execution"]
        dispatches["IREE"] = statistic["dispatch-count"]
    else:
        print(f"  IREE does not compile it: {done.stderr.partition(chr(10))[0][:200]}")

    measure = [sys.executable, "-I", str(Path(__file__).with_name("measure.py"))]
    samples: dict[str, list[list[float]]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            samples[name].append(
                list(map(float, subprocess.check_output(measure + command).split()))
            )
    for name, costs in samples.items():
        seconds, peak = (statistics.median(column) for column in zip(*costs, strict=True))
        print(f"  {name}: {seconds:.2f} s, {peak / 2**20:.0f} MiB, {dispatches[name]} dispatches")


def main() -> int:
    arguments = parse_arguments()
    names = [name for name in arguments.names or MODELS if name != DECODER]
    if arguments.bundle:
        bundle.write(arguments.bundle, names, Path(arguments.mtlc), arguments.flag)
        return 0
    all_match = True
    for name in names:
        folder = convert(name, is_seeded=False)
        executable = str(folder / "model.mtl1")
        build = [arguments.mtlc, "compile", str(folder / "model.mlir"), "-o", executable]
        build += ["--no-cache", "--metallib=never", *arguments.flag]
        subprocess.run(build, check=True)
        run = [arguments.mtlc, "run", executable, "--device", arguments.device]
        for case in write_cases(name, folder, folder):
            all_match &= check(name, case, run)
        if arguments.runs > 0:
            compare_compilers(folder, build, arguments.runs)
    if not arguments.names or DECODER in arguments.names:
        (folder := CACHE / DECODER).mkdir(parents=True, exist_ok=True)
        tensors, mtlc = floats(SMOLLM2.fetch(CACHE)), Path(arguments.mtlc)
        all_match &= real.check(tensors, mtlc, arguments.device, folder, arguments.flag)
    return 0 if all_match else 1


if __name__ == "__main__":
    sys.exit(main())

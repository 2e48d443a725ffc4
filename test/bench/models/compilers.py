"""What it costs to compile a model's file: with mtlc, and with IREE's importer and compiler."""

import importlib
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import onnx

LEAST_SPEEDUP = 15
# The importer knows few operators of older opsets, so it upgrades those first.
OLDEST_OPSET = 17


def iree_importer(model: Path, text: Path) -> list[str]:
    imports = onnx.load(model, load_external_data=False).opset_import
    is_old = any(it.version < OLDEST_OPSET for it in imports if not it.domain)
    upgrade = [f"--opset-version={OLDEST_OPSET}"] if is_old else []
    tool = [sys.executable, "-m", "iree.compiler.tools.import_onnx"]
    return [*tool, str(model), *upgrade, "-o", str(text)]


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


def cost(commands: list[list[str]]) -> tuple[float, float]:
    """The seconds of the commands together, and the most bytes that one of them takes."""
    measure = [sys.executable, "-I", str(Path(__file__).with_name("measure.py"))]
    outputs = [subprocess.check_output(measure + it, stderr=subprocess.PIPE) for it in commands]
    seconds, peaks = zip(*(map(float, output.split()) for output in outputs), strict=True)
    return sum(seconds), max(peaks)


def compare(build: list[str], model: Path, folder: Path, runs: int) -> float | None:
    """How many times as fast `build`, which writes model.mtl1 in `folder`, is as IREE on `model`."""
    tools = Path(importlib.import_module("iree.compiler").__path__[0], "_mlir_libs")
    text, report = folder / "model.mlir", folder / "iree.json"
    dump = "--iree-scheduling-dump-statistics"
    iree = [str(tools / "iree-compile"), str(text), f"-o={folder / 'model.vmfb'}"]
    iree += ["--iree-hal-target-device=metal", "--iree-metal-compile-to-metallib=false"]
    iree += [f"{dump}-format=json", f"{dump}-file={report}"]
    routes = {"mtlc": [build], "IREE": [iree_importer(model, text), iree]}
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in routes}
    for _ in range(runs):
        for name, commands in list(routes.items()):
            try:
                samples[name].append(cost(commands))
            except subprocess.CalledProcessError as error:
                if name == "mtlc":
                    raise
                problem = next((it for it in error.stderr.splitlines() if b"rror" in it), b"")
                print(f"  IREE does not compile it: {problem.decode(errors='replace')[:200]}")
                del routes[name]
    text.unlink(missing_ok=True)

    dispatches, medians = {"mtlc": count_dispatches(folder / "model.mtl1.json")}, {}
    if "IREE" in routes:
        totals = json.loads(report.read_text())["stream-aggregate"]
        dispatches["IREE"] = totals["execution"]["dispatch-count"]
    for name in routes:
        seconds, peak = (statistics.median(it) for it in zip(*samples[name], strict=True))
        print(f"  {name}: {seconds:.2f} s, {peak / 2**20:.0f} MiB, {dispatches[name]} dispatches")
        medians[name] = seconds
    if "IREE" not in medians:
        return None
    print(f"  mtlc is {medians['IREE'] / medians['mtlc']:.1f} times as fast", flush=True)
    return float(medians["IREE"] / medians["mtlc"])

"""Times `mtlc compile` on an ONNX model of over 2 GB against `cp`, and measures its memory.

Usage: python -m bench.large_model [--runs N] [--mtlc PATH]
"""

import argparse
import contextlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

ROOT = Path(__file__).resolve().parents[2]
MOST_COPIES = 3
MOST_OWN_BYTES = 300e6
WIDTH, LAYERS = 4096, 33

Command = Sequence[str | Path]


def timed(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def own_memory(command: Command) -> int:
    """The most bytes that the command holds beside mapped files, sampled each millisecond on Linux."""
    process, most = subprocess.Popen(command), 0
    while process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            most = max(most, int(found[1]) * 1024 if found else 0)
        time.sleep(0.001)
    assert process.returncode == 0 and most > 0
    return most


def compiling(mtlc: Path, model: Path, folder: Path) -> Command:
    return [mtlc, "compile", model, "-o", folder / "m.mtl1", "-q", "--no-cache", "--metallib=never"]


def write_large_model(folder: Path) -> tuple[Path, Path]:
    """Layers with 2.2 GB of external weights, of which every other is transposed."""
    graph = helper.make_graph([], "large", [], [])
    weight = np.random.default_rng(0).standard_normal((WIDTH, WIDTH), np.float32)
    with (data := folder / "large.data").open("wb") as file:
        for layer in range(LAYERS):
            tensor = graph.initializer.add(
                name=f"w{layer}", dims=weight.shape, data_type=TensorProto.FLOAT
            )
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value=data.name)
            tensor.external_data.add(key="offset", value=str(file.tell()))
            (weight / (64 + layer)).tofile(file)
            operands = [f"x{layer}", tensor.name]
            graph.node.append(helper.make_node("Gemm", operands, [f"p{layer}"], transB=layer % 2))
            graph.node.append(helper.make_node("Tanh", [f"p{layer}"], [f"x{layer + 1}"]))
    for values, name in [(graph.input, "x0"), (graph.output, f"x{LAYERS}")]:
        values.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", WIDTH]))
    onnx.save(helper.make_model(graph), model := folder / "large.onnx")
    return model, data


def against_copying(mtlc: Path, folder: Path, runs: int) -> bool:
    model, data = write_large_model(folder)
    commands: list[Command] = [
        compiling(mtlc, model, folder),
        ["cp", "--reflink=never", data, folder / "m.copy"],
    ]

    def alone(command: Command) -> float:
        """Neither waits for the other's writes, or for an old file to be freed."""
        for output in folder.glob("m.*"):
            output.unlink()
        subprocess.run(["sync", data], check=True)
        return timed(command)

    samples = [[alone(command) for command in commands] for _ in range(runs)]
    ours, copying = map(statistics.median, zip(*samples, strict=True))
    memory = own_memory(commands[0])
    print(
        f"{data.stat().st_size / 1e9:.1f} GB: mtlc {ours:.2f} s, cp {copying:.2f} s: "
        f"{ours / copying:.2f} times as long, in {memory / 1e6:.0f} MB beside the mapped files"
    )
    return ours <= MOST_COPIES * copying and memory <= MOST_OWN_BYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--mtlc", type=Path, default=ROOT / "target/release/mtlc")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as folder:
        is_met = against_copying(given.mtlc, Path(folder), given.runs)
    print("Both goals are met." if is_met else "A goal is missed.")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())

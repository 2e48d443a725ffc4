"""Times a HAT package with 100 MB of weights against the plain compile of the same model."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
LAYERS, WIDTH = 24, 1024
MOST_RATIO = 3.0

Weights = list[NDArray[np.float32]]


def write_mlir(path: Path, weights: Weights) -> None:
    row, matrix = f"tensor<1x{WIDTH}xf32>", f"tensor<{WIDTH}x{WIDTH}xf32>"
    lines = [
        f"func.func @main(%x0: {row}) -> {row} {{",
        f"%zero = arith.constant dense<0.0> : {row}",
    ]
    for at in range(LAYERS):
        lines += [
            f"%w{at} = arith.constant dense_resource<w{at}> : {matrix}",
            f"%y{at} = linalg.matmul ins(%x{at}, %w{at} : {row}, {matrix})"
            f" outs(%zero : {row}) -> {row}",
            f"%x{at + 1} = math.tanh %y{at} : {row}",
        ]
    blobs = ", ".join(f'w{at}: "0x04000000{it.tobytes().hex()}"' for at, it in enumerate(weights))
    lines += [
        f"return %x{LAYERS} : {row} }}",
        "{-# dialect_resources: { builtin: {",
        blobs,
        "}} #-}",
    ]
    path.write_text("\n".join(lines))


def write_onnx(path: Path, weights: Weights) -> None:
    nodes = []
    for at in range(LAYERS):
        nodes.append(helper.make_node("MatMul", [f"x{at}", f"w{at}"], [f"y{at}"]))
        nodes.append(helper.make_node("Tanh", [f"y{at}"], [f"x{at + 1}"]))
    first, last = (
        helper.make_tensor_value_info(f"x{at}", TensorProto.FLOAT, [1, WIDTH]) for at in (0, LAYERS)
    )
    tensors = [numpy_helper.from_array(it, f"w{at}") for at, it in enumerate(weights)]
    onnx.save(helper.make_model(helper.make_graph(nodes, "layers", [first], [last], tensors)), path)


def seconds(mtlc: Path, model: Path, has_package: bool) -> float:
    """Each run writes into an empty folder, so that none pays for removing another's files."""
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as folder:
        command = [str(mtlc), "compile", "-q", "--no-cache", "--metallib=never", str(model)]
        command += ["-o", "model.mtl1", *(["--emit=hat=model.hat"] if has_package else [])]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask bench package", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", type=Path, metavar="MODEL", help="instead of the generated ones")
    add("--runs", type=int, default=5)
    add("--mtlc", type=Path, default=ROOT / "target/release/mtlc", help="the compiler")
    arguments = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as folder:
        models = [model.resolve() for model in arguments.models]
        if not models:
            generator = np.random.default_rng(0)
            weights = [generator.standard_normal((WIDTH, WIDTH), np.float32) for _ in range(LAYERS)]
            models = [Path(folder, "layers.mlir"), Path(folder, "layers.onnx")]
            write_mlir(models[0], weights)
            write_onnx(models[1], weights)
        print("| Model | Plain compile, s | With a HAT package, s | Ratio |\n|---|--:|--:|--:|")
        for model in models:
            runs = [
                [
                    seconds(arguments.mtlc.resolve(), model, has_package)
                    for has_package in (False, True)
                ]
                for _ in range(arguments.runs)
            ]
            plain, package = (statistics.median(times) for times in zip(*runs, strict=True))
            ratios.append(package / plain)
            print(f"| {model.name} | {plain:.2f} | {package:.2f} | {ratios[-1]:.2f} |")
    if max(ratios) >= MOST_RATIO:
        sys.exit(f"a package must build in under {MOST_RATIO} times the plain compile")


if __name__ == "__main__":
    main()

"""Checks and times decoders on this machine's GPU, beside llama.cpp and torch.compile."""

import argparse
import importlib
import math
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from . import llama_cpp, report, shapes
from .runtime import Decoder
from .shapes import Array, Shape, Weights

BUNDLE = Path(__file__).resolve().parents[1]
CONTEXT = 512
TOKENS = 32
RUNS = 5
# The logits after the prompt are checked, and after this many more tokens.
CHECKED = 3
# Of each logit's error, relative to the root of their mean square. Activations are in f16.
TOLERANCE = 0.03


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python3 {BUNDLE.name}", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="DECODER", help="run only these")
    add("--data", type=Path, metavar="DIR", help="keeps expected logits and llama.cpp's models")
    add("--prepare", action="store_true", help="only fill that folder")
    add("--peers", nargs="*", choices=["llama.cpp", "torch"], default=["llama.cpp", "torch"])
    add("--torch-device", choices=["cuda", "cpu"], default="cuda", help="cpu suits lavapipe")
    return parser.parse_args()


class Case:
    def __init__(self, name: str, data: Path, arguments: argparse.Namespace) -> None:
        self.name, self.arguments = name, arguments
        self.shape: Shape = shapes.SHAPES[name.rpartition("-")[0]]
        self.weights: Weights = shapes.seeded(self.shape, np.float16, name.endswith("-q4"))
        generator = np.random.default_rng(1)
        self.tokens = generator.integers(0, self.shape.vocabulary, CONTEXT + CHECKED).tolist()
        self.expected, self.model = data / f"{name}.npy", data / f"{name}.gguf"
        if "llama.cpp" in arguments.peers and not self.model.exists():
            llama_cpp.write_model(self.shape, self.weights, self.model.with_suffix(".part"))
            self.model.with_suffix(".part").rename(self.model)
        if not self.expected.exists():
            pytorch = importlib.import_module(f"{__package__}.pytorch")
            inputs = self.shape, self.weights, self.tokens, CHECKED + 1, arguments.torch_device
            np.save(self.expected, pytorch.logits(*inputs))

    def is_right(self, decoder: Decoder) -> bool:
        calls = [self.tokens[:CONTEXT], *([token] for token in self.tokens[CONTEXT:])]
        expected: Array = np.load(self.expected)
        errors = np.abs(np.array([decoder.logits(tokens) for tokens in calls]) - expected)
        error = errors.max() / np.sqrt(np.mean(expected**2))
        if not error <= TOLERANCE:
            print(f"error: {self.name}: a logit is off by {error:.2g}", file=sys.stderr)
        return bool(error <= TOLERANCE)

    def time(self, decoder: Decoder) -> tuple[float, float, int]:
        """The seconds for a token and for the prompt, and the dispatches of a token."""
        tokens, prompts = [], []
        for _ in range(RUNS):
            decoder.reset()
            begin = time.perf_counter()
            token = decoder.next_token(self.tokens[:CONTEXT])
            prompts.append(time.perf_counter() - begin)
            before, begin = decoder.counts(), time.perf_counter()
            for _ in range(TOKENS):
                token = decoder.next_token([token])
            tokens.append((time.perf_counter() - begin) / TOKENS)
        dispatches = decoder.counts().since(before).dispatches // TOKENS
        return statistics.median(tokens), statistics.median(prompts), dispatches

    def measure(self) -> report.Row:
        executable, peers = BUNDLE / f"mtlc/{self.name}.mtl1", self.arguments.peers
        decoder = Decoder(BUNDLE, "vulkan", executable, self.weights)
        token, prompt, dispatches = (
            self.time(decoder) if self.is_right(decoder) else (math.nan, math.nan, 0)
        )
        decoder.close()
        llama, torch = (math.nan, math.nan), math.nan
        if "llama.cpp" in peers:
            llama = llama_cpp.time(BUNDLE / "llama.cpp", self.model, CONTEXT, TOKENS)
        if "torch" in peers and not self.name.endswith("-q4"):
            pytorch, device = (
                importlib.import_module(f"{__package__}.pytorch"),
                self.arguments.torch_device,
            )
            torch = pytorch.time_token(self.shape, self.weights, CONTEXT, TOKENS, device)
        return report.Row(self.name, dispatches, token, llama[0], torch, prompt, llama[1])


def main() -> int:
    arguments = parse_arguments()
    known = sorted(path.name.removesuffix(".mtl1") for path in BUNDLE.glob("mtlc/*.mtl1"))
    if unknown := set(arguments.names) - set(known):
        sys.exit(f"error: the bundle has no decoder {unknown.pop()}; it has {', '.join(known)}")
    if "llama.cpp" in arguments.peers and not (BUNDLE / "llama.cpp").exists():
        sys.exit("error: the bundle has no llama.cpp; prepare it with --llama-cpp, or give --peers")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        data = arguments.data or Path(folder)
        data.mkdir(parents=True, exist_ok=True)
        cases = list(pool.map(lambda name: Case(name, data, arguments), arguments.names or known))
        if arguments.prepare:
            return 0
        print(report.HEADER, flush=True)
        rows = []
        for case in cases:
            rows.append(case.measure())
            print(rows[-1], flush=True)
    goals = report.goals(rows) if "llama.cpp" in arguments.peers else []
    for is_met, text in goals:
        print(f"{'PASS' if is_met else 'FAIL'}: {text}")
    return 0 if all(met for met, _ in goals) and all(row.dispatches for row in rows) else 1

"""SmolLM2-135M-Instruct as PyTorch exports it, with its caches as state."""

import importlib
import re
import shlex
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..decoders.real import MOST_DISPATCHES, PROMPT
from ..decoders.shapes import BLOCK
from .cases import compare
from .prepare import CACHE, ROOT

NAMES = ["smollm2", "smollm2-4bit"]
STATE = "--state=past.*=present.*"
# The calls after the prompt.
TOKENS = 3
COUNTS = (
    r"dispatches (\d+), waits (\d+), bytes to the device (\d+), to the host (\d+), copied (\d+)"
)
# The word in which kernels report a failed check also comes back.
FAULT_BYTES = 4


def source(name: str) -> Path:
    """Exports the model, which takes minutes, unless that was done before."""
    folder = CACHE / "exported"
    plain, packed = folder / "decoder.onnx", folder / "decoder-4bit.onnx"
    if not plain.exists():
        python = ROOT / "target/pytorch/bin/python"
        if not python.exists():
            raise SystemExit("error: exporting SmolLM2 needs PyTorch; run `cargo xtask setup`")
        subprocess.run([python, ROOT / "docs/examples/export_chat_model.py", folder], check=True)
    if name == NAMES[0]:
        return plain
    if not packed.exists():
        tools = importlib.import_module("onnxruntime.quantization.matmul_nbits_quantizer")
        quantizer = tools.MatMulNBitsQuantizer(str(plain), block_size=BLOCK)
        quantizer.process()
        quantizer.model.save_model_to_file(str(packed), use_external_data_format=True)
    return packed


def greedy_calls(model: Path) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """The tokens of each call and their logits, as onnxruntime continues the prompt."""
    session = importlib.import_module("onnxruntime").InferenceSession(model)
    tokens, *caches = session.get_inputs()
    past = [np.zeros((*it.shape[:2], 0, it.shape[3]), np.float32) for it in caches]
    ids, calls = np.array([PROMPT]), []
    for _ in range(1 + TOKENS):
        names = [it.name for it in [tokens, *caches]]
        logits, *past = session.run(None, dict(zip(names, [ids, *past], strict=True)))
        calls.append((ids, logits))
        ids = logits[:, -1:].argmax(2)
    return calls


def check(name: str, model: Path, run: list[str], folder: Path) -> bool:
    """Makes onnxruntime's calls on one state, and checks their logits and what a token costs."""
    calls, flags = greedy_calls(model), []
    for number, (ids, _) in enumerate(calls):
        np.save(path := folder / f"tokens{number}.npy", ids)
        own = [f"--input={path}", f"--output={folder / f'logits{number}.npy'}"]
        flags += [f"--then={shlex.join(own)}"] if number else own
    done = subprocess.run([*run, *flags, "--statistics"], stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)

    logits = [np.load(folder / f"logits{number}.npy") for number in range(len(calls))]
    actual, expected = np.concatenate(logits, 1), np.concatenate([it for _, it in calls], 1)
    matches = compare(f"{name} on {actual.shape[1]} tokens", actual, expected, 1e-3)
    matches &= np.array_equal(actual.argmax(2), expected.argmax(2))
    dispatches, waits, sent, received, copied = map(int, re.findall(COUNTS, done.stderr)[-1])
    is_lean = dispatches <= MOST_DISPATCHES and waits == 1 and copied == 0
    is_lean &= sent <= calls[-1][0].nbytes and received <= logits[-1].nbytes + FAULT_BYTES
    print(
        f"  a token {'takes' if is_lean else 'TAKES TOO MUCH:'} {dispatches} dispatches, {waits} "
        f"wait, {sent} bytes to the device, {received} back and {copied} copied",
        flush=True,
    )
    return matches and is_lean

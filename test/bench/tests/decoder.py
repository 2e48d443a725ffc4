# A tiny decoder gives NumPy's logits, in a few dispatches and with nothing but tokens crossing.
#
# REQUIRES: numpy
# RUN: %python %s %t %tools

import re
import sys
from pathlib import Path

import numpy as np
from bench.decoders import shapes, source
from bench.decoders.prepare import compile_decoder
from bench.decoders.runtime import Decoder

folder, tools = map(Path, sys.argv[1:])
folder.mkdir(exist_ok=True)
shape = shapes.SHAPES["tiny"]


def logits(weights, tokens):
    """After each of `tokens`, without caches."""
    w = {
        name: it.expand() if isinstance(it, shapes.Quantized) else it
        for name, it in weights.items()
    }
    w = {name: it.astype(np.float64) for name, it in w.items()}
    count, half = len(tokens), shape.head_size // 2
    turns = np.exp(1j * np.outer(range(count), shape.rotary_base ** (-np.arange(half) / half)))

    def norm(x, name):
        return w[name] * x / np.sqrt((x * x).mean(1, keepdims=True) + shapes.NORM_EPSILON)

    def heads(x, name):
        own = (x @ w[name].T).reshape(count, -1, 2 * half).swapaxes(0, 1)
        return own.repeat(shape.heads // len(own), 0)

    x = w["embed_tokens"][tokens]
    for layer in (f"layers.{number}" for number in range(shape.layers)):
        y = norm(x, f"{layer}.input_layernorm")
        q, k, v = (heads(y, f"{layer}.self_attn.{kind}_proj") for kind in "qkv")
        q, k = ((it[..., :half] + 1j * it[..., half:]) * turns for it in [q, k])
        powers = np.tril(np.exp((q @ k.conj().swapaxes(1, 2)).real / np.sqrt(2 * half)))
        mixed = powers / powers.sum(2, keepdims=True) @ v
        x = x + mixed.swapaxes(0, 1).reshape(count, -1) @ w[f"{layer}.self_attn.o_proj"].T
        y = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (y @ w[f"{layer}.mlp.{kind}_proj"].T for kind in ["gate", "up"])
        x = x + (gate / (1 + np.exp(-gate)) * up) @ w[f"{layer}.mlp.down_proj"].T
    return norm(x, "norm") @ w["embed_tokens"].T


weights, tokens = shapes.seeded(shape, np.float16, is_quantized=True), [5, 200, 17, 17, 3, 99, 42]
executable, expected = folder / "tiny.mtl1", logits(weights, tokens)
text, ir = source.module(shape, "f16", is_quantized=True), folder / "tiny.mlir"
compile_decoder(tools / "mtlc", text, executable, [f"--emit=ir={ir}"])

# Weights in blocks are read in words, of which each holds eight.
runs = re.findall(r'name = "matrix_vectors", [^}]*run = (\d+)', ir.read_text())
assert runs and min(map(int, runs)) >= 8, runs

decoder = Decoder(tools, "cpu", executable, weights)
np.testing.assert_allclose(decoder.logits(tokens[:4]), expected[3], atol=0.02)
np.testing.assert_allclose(decoder.logits(tokens[4:5]), expected[4], atol=0.02)

# The function for any number of tokens fuses nearly as well as that for one, if it is given one.
for position, function, each in [(5, decoder.token, 6), (6, decoder.prompt, 8)]:
    decoder.token, before = function, decoder.counts()
    assert decoder.next_token([tokens[position]]) == expected[position].argmax()
    counts = decoder.counts().since(before)
    assert counts.dispatches <= each * shape.layers + 6, counts
    assert (counts.waits, counts.bytes_to_device) == (1, 8) and counts.bytes_to_host <= 12, counts

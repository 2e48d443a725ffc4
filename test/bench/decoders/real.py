"""Checks the greedy tokens of SmolLM2-135M-Instruct with its real weights, and what each costs."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from . import source
from .prepare import compile_decoder
from .runtime import Decoder
from .shapes import BLOCK, NORM_EPSILON, SHAPES, Array, Quantized, Weights

SHAPE = SHAPES["smollm2-135m"]
# "The three primary colors of light are"
PROMPT = [504, 1296, 3003, 4683, 282, 1420, 359]
# What `generate` of transformers 5.27 on PyTorch 2.10 adds to it without sampling.
PYTORCH_F32 = [2382, 28, 10245, 28, 284, 5724, 30, 1216, 4683, 359, 260, 768]
PYTORCH_F16 = [2382, 28, 4461, 28, 284, 2654, 30, 1216, 4683, 359, 260, 3003]
MOST_DISPATCHES = 270
# A token is an i64. The word in which kernels report a failed check also comes back.
MOST_BYTES = (8, 12)


def check(
    tensors: dict[str, Array], mtlc: Path, device: str, folder: Path, flags: list[str]
) -> bool:
    """`tensors` are those of the model's file, in f32."""
    arrays = {name: tensors[f"model.{name}.weight"] for name in SHAPE.weights()}
    wide: Weights = {**arrays}
    narrow: Weights = {name: it.astype(np.float16) for name, it in arrays.items()}
    packed: Weights = {
        name: Quantized.of(it) if it.ndim == 2 else it for name, it in arrays.items()
    }
    cases = [
        ("f32", "f32", wide, "PyTorch", PYTORCH_F32),
        ("f16", "f16", narrow, "PyTorch", PYTORCH_F16),
        ("4 bits", "f32", packed, "onnxruntime", onnxruntime_tokens(packed, len(PYTORCH_F32))),
    ]
    all_match = True
    for name, element, weights, peer, expected in cases:
        executable = folder / "decoder.mtl1"
        compile_decoder(mtlc, source.module(SHAPE, element, weights is packed), executable, flags)
        decoder = Decoder(mtlc.parent, device, executable, weights)
        tokens = [decoder.next_token(PROMPT)]
        while len(tokens) < len(expected):
            before = decoder.counts()
            tokens.append(decoder.next_token(tokens[-1:]))
        dispatches, waits, *moved = decoder.counts().since(before)
        decoder.close()
        is_lean = (
            dispatches <= MOST_DISPATCHES and waits == 1 and all(np.less_equal(moved, MOST_BYTES))
        )
        print(
            f"smollm2 in {name} {'matches' if tokens == expected else 'DIFFERS FROM'} {peer} for "
            f"{len(tokens)} tokens; each {'takes' if is_lean else 'TAKES TOO MUCH:'} {dispatches} "
            f"dispatches, {waits} wait, {moved[0]} bytes to the device and {moved[1]} back",
            flush=True,
        )
        all_match &= tokens == expected and is_lean
    return all_match


def onnxruntime_tokens(weights: Weights, count: int) -> list[int]:
    model = Graph(weights).decoder(len(PROMPT) + count).SerializeToString()
    session, tokens = importlib.import_module("onnxruntime").InferenceSession(model), list(PROMPT)
    for _ in range(count):
        [logits] = session.run(None, {"tokens": np.array([tokens])})
        tokens.append(int(logits[0, -1].argmax()))
    return tokens[len(PROMPT) :]


class Graph:
    """The decoder without caches, in onnxruntime's own operators."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of a value, or an array."""
        names = [it if isinstance(it, str) else self.constant(it) for it in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, array: Array) -> str:
        self.constants.append(onnx.numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def matrix(self, name: str) -> Quantized:
        weight = self.weights[name]
        assert isinstance(weight, Quantized)
        return weight

    def linear(self, x: str, name: str) -> str:
        weight = self.matrix(name)
        rows, blocks = weight.scales.shape
        sizes = {"K": blocks * BLOCK, "N": rows, "bits": 4, "block_size": BLOCK}
        return self.add(
            "MatMulNBits", x, weight.packed, weight.scales, domain="com.microsoft", **sizes
        )

    def norm(self, x: str, name: str) -> str:
        return self.add("RMSNormalization", x, self.weights[name], epsilon=NORM_EPSILON)

    def decoder(self, longest: int) -> onnx.ModelProto:
        add, half = self.add, SHAPE.head_size // 2
        angles = np.outer(np.arange(longest), SHAPE.rotary_base ** (-np.arange(half) / half))
        tables = [self.constant(np.asarray(it(angles), np.float32)) for it in [np.cos, np.sin]]
        ones = add("Expand", np.array(1), add("Shape", "tokens"))
        positions = add("CumSum", ones, np.array(1), exclusive=1)
        x = add("Gather", self.matrix("embed_tokens").expand(), "tokens")
        for layer in (f"layers.{number}" for number in range(SHAPE.layers)):
            y = self.norm(x, f"{layer}.input_layernorm")
            q, k, v = (self.linear(y, f"{layer}.self_attn.{kind}_proj") for kind in "qkv")
            q = add("RotaryEmbedding", q, *tables, positions, num_heads=SHAPE.heads)
            k = add("RotaryEmbedding", k, *tables, positions, num_heads=SHAPE.key_heads)
            y = add(
                "Attention",
                q,
                k,
                v,
                is_causal=1,
                q_num_heads=SHAPE.heads,
                kv_num_heads=SHAPE.key_heads,
            )
            x = add("Add", x, self.linear(y, f"{layer}.self_attn.o_proj"))
            y = self.norm(x, f"{layer}.post_attention_layernorm")
            gate, up = (self.linear(y, f"{layer}.mlp.{kind}_proj") for kind in ["gate", "up"])
            y = add("Mul", add("Mul", gate, add("Sigmoid", gate)), up)
            x = add("Add", x, self.linear(y, f"{layer}.mlp.down_proj"))
        describe = onnx.helper.make_tensor_value_info
        tokens = describe("tokens", onnx.TensorProto.INT64, [1, "count"])
        logits = describe(
            self.linear(self.norm(x, "norm"), "embed_tokens"), onnx.TensorProto.FLOAT, None
        )
        graph = onnx.helper.make_graph(self.nodes, "decoder", [tokens], [logits], self.constants)
        sets = [onnx.helper.make_opsetid(*it) for it in [("", 23), ("com.microsoft", 1)]]
        return onnx.helper.make_model(graph, opset_imports=sets, ir_version=11)

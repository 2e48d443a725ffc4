"""The decoder in PyTorch: the source of expected logits, and with torch.compile a competitor."""

import statistics
import time
from typing import Any

import torch

from .shapes import NORM_EPSILON, Array, Quantized, Shape, Weights

F = torch.nn.functional


class Decoder:
    """Its caches have room for `length` tokens. Quantized weights are expanded once."""

    def __init__(
        self, shape: Shape, weights: Weights, length: int, dtype: Any, device: str
    ) -> None:
        def load(weight: Array | Quantized) -> torch.Tensor:
            if not isinstance(weight, Quantized):
                return torch.from_numpy(weight).to(device).to(dtype)
            packed, scales = (
                torch.from_numpy(it).to(device) for it in [weight.packed, weight.scales]
            )
            codes = torch.stack([packed & 15, packed >> 4], -1).flatten(2).to(scales.dtype)
            return ((codes - 8) * scales[..., None]).flatten(1).to(dtype)

        self.shape, self.weights = shape, {name: load(weight) for name, weight in weights.items()}
        size = (shape.key_heads, length, shape.head_size)
        self.caches = [
            torch.zeros(size, dtype=dtype, device=device) for _ in range(2 * shape.layers)
        ]
        self.positions = torch.arange(length, device=device)
        exponents = torch.arange(0, shape.head_size, 2, device=device) / shape.head_size
        angles = (self.positions[:, None] * shape.rotary_base**-exponents).repeat(1, 2)
        self.cos, self.sin = angles.cos().to(dtype), angles.sin().to(dtype)

    def forward(self, tokens: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        """The logits after each token."""
        x = self.weights["embed_tokens"][tokens]
        for number in range(self.shape.layers):
            layer = f"layers.{number}"
            x = x + self.attend(self.norm(x, f"{layer}.input_layernorm"), number, positions)
            y = self.norm(x, f"{layer}.post_attention_layernorm")
            gate, up = (self.linear(y, f"{layer}.mlp.{kind}_proj") for kind in ["gate", "up"])
            x = x + self.linear(F.silu(gate) * up, f"{layer}.mlp.down_proj")
        return self.linear(self.norm(x, "norm"), "embed_tokens")

    def linear(self, x: torch.Tensor, name: str) -> torch.Tensor:
        return F.linear(x, self.weights[name])

    def norm(self, x: torch.Tensor, name: str) -> torch.Tensor:
        return F.rms_norm(x, x.shape[1:], self.weights[name], NORM_EPSILON)

    def attend(self, x: torch.Tensor, number: int, positions: torch.Tensor) -> torch.Tensor:
        def rotate(x: torch.Tensor) -> torch.Tensor:
            low, high = x.chunk(2, -1)
            return x * self.cos[positions] + torch.cat([-high, low], -1) * self.sin[positions]

        name, size = f"layers.{number}.self_attn", (len(x), -1, self.shape.head_size)
        q, k, v = (self.linear(x, f"{name}.{it}_proj").view(size).transpose(0, 1) for it in "qkv")
        keys, values = self.caches[2 * number : 2 * number + 2]
        keys[:, positions], values[:, positions] = rotate(k), v
        mask = positions[:, None] >= self.positions
        operands = [it[None] for it in [rotate(q), keys, values]]
        mixed = F.scaled_dot_product_attention(*operands, mask, enable_gqa=True)[0]
        return self.linear(mixed.transpose(0, 1).flatten(1), f"{name}.o_proj")


def logits(shape: Shape, weights: Weights, tokens: list[int], last: int, device: str) -> Array:
    """In f32, after each of the `last` tokens."""
    decoder = Decoder(shape, weights, len(tokens), torch.float32, device)
    result: Array = (
        decoder.forward(torch.tensor(tokens, device=device), decoder.positions)[-last:]
        .cpu()
        .numpy()
    )
    return result


def time_token(shape: Shape, weights: Weights, context: int, count: int, device: str) -> float:
    """The median seconds for a token after `context` others, in f16 and with CUDA graphs."""
    decoder = Decoder(shape, weights, context + count, torch.float16, device)
    for cache in decoder.caches:
        torch._dynamo.mark_static_address(cache)
    step = torch.compile(lambda *at: decoder.forward(*at).argmax(1), mode="reduce-overhead")
    token, times = 0, []
    for position in [*range(context, context + count)] * 2:
        begin = time.perf_counter()
        token = int(step(*torch.tensor([[token], [position]], device=device)))
        times.append(time.perf_counter() - begin)
    return statistics.median(times[count:])

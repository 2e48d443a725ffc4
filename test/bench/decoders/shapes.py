"""The sizes of decoders, and their weights."""

import dataclasses
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# The weights that share a scale, in 4 bits.
BLOCK = 32
NORM_EPSILON = 1e-5
# After this many elements a seeded weight repeats. It is a prime, so that rows differ.
PERIOD = 1_000_003


@dataclasses.dataclass(frozen=True)
class Shape:
    """The embedding is also the last matrix."""

    layers: int
    width: int
    heads: int
    key_heads: int
    hidden: int
    vocabulary: int
    rotary_base: float

    @property
    def head_size(self) -> int:
        return self.width // self.heads

    def weights(self) -> dict[str, tuple[int, ...]]:
        """Under the names that transformers gives them. A matrix has a row for each output."""
        width, keys = self.width, self.key_heads * self.head_size
        layer = {
            "input_layernorm": (width,),
            "self_attn.q_proj": (width, width),
            "self_attn.k_proj": (keys, width),
            "self_attn.v_proj": (keys, width),
            "self_attn.o_proj": (width, width),
            "post_attention_layernorm": (width,),
            "mlp.gate_proj": (self.hidden, width),
            "mlp.up_proj": (self.hidden, width),
            "mlp.down_proj": (width, self.hidden),
        }
        sizes: dict[str, tuple[int, ...]] = {"embed_tokens": (self.vocabulary, width)}
        for number in range(self.layers):
            sizes |= {f"layers.{number}.{name}": size for name, size in layer.items()}
        return sizes | {"norm": (width,)}


SHAPES = {
    "smollm2-135m": Shape(30, 576, 9, 3, 1536, 49152, 100_000),
    "llama-3.2-1b": Shape(16, 2048, 32, 8, 8192, 128256, 500_000),
    "tiny": Shape(2, 96, 6, 2, 160, 211, 10_000),
}


@dataclasses.dataclass(frozen=True)
class Quantized:
    """A matrix as onnxruntime's MatMulNBits holds it: two weights in a byte, the first below."""

    # Rows, blocks and bytes. A weight is its four bits less 8, times the scale of its block.
    packed: Array
    scales: Array

    @staticmethod
    def of(matrix: Array) -> "Quantized":
        blocks = matrix.astype(np.float32).reshape(len(matrix), -1, BLOCK)
        largest = np.take_along_axis(blocks, np.abs(blocks).argmax(2)[..., None], 2)
        scales = (largest / -8).astype(matrix.dtype)
        steps = np.divide(blocks, scales, out=np.zeros_like(blocks), where=scales != 0)
        codes = np.clip(np.rint(steps) + 8, 0, 15).astype(np.uint8)
        return Quantized(codes[..., ::2] | codes[..., 1::2] << 4, scales[..., 0])

    def expand(self) -> Array:
        codes = np.stack([self.packed & 15, self.packed >> 4], -1).reshape(*self.scales.shape, -1)
        steps = (codes.view(np.int8) - 8).astype(self.scales.dtype)
        return np.reshape(steps * self.scales[..., None], (len(steps), -1))


Weights = dict[str, Array | Quantized]


def seeded(shape: Shape, dtype: Any, is_quantized: bool) -> Weights:
    """Random weights, scaled so that each product keeps the magnitude of its input."""
    generator = np.random.default_rng(0)
    normal, codes = generator.standard_normal(PERIOD), generator.integers(1, 16, (2, PERIOD))
    packed = (codes[0] | codes[1] << 4).astype(np.uint8)
    weights: Weights = {}
    for name, size in shape.weights().items():

        def fill(values: Array, size: tuple[int, ...], name: str = name) -> Array:
            return np.resize(np.roll(values, zlib.crc32(name.encode()) % PERIOD), size)

        if len(size) == 1:
            weights[name] = (1 + fill(normal, size) / 8).astype(dtype)
        elif is_quantized:
            blocks = (size[0], size[1] // BLOCK)
            scales = (fill(normal, blocks) / 4 / size[1] ** 0.5).astype(dtype)
            weights[name] = Quantized(fill(packed, (*blocks, BLOCK // 2)), scales)
        else:
            weights[name] = fill((normal / size[1] ** 0.5).astype(dtype), size)
    return weights

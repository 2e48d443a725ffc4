"""A decoder in linalg, op by op as transformers computes it, with its caches as state.

Each function takes tokens and then the weights. It gives the likeliest next token, and all logits.
"""

import math

from exporter import Function, Size, Tensor

from ..packing import unpack_level
from .shapes import BLOCK, NORM_EPSILON, Shape


def module(shape: Shape, element: str, is_quantized: bool) -> str:
    """`prompt` takes any number of tokens, and `token` one."""
    cache = Tensor("", element, (1, shape.key_heads, "?", shape.head_size)).type
    names = [f"{kind}{number}" for number in range(shape.layers) for kind in "kv"]
    lines = [f"ml_program.global private mutable @{name} : {cache}\n" for name in names]
    functions: dict[str, Size] = {"prompt": "?", "token": 1}
    for name, count in functions.items():
        lines.append(Decoder(Function(name), shape, element).write(count, is_quantized))
    return "".join(lines)


class Decoder:
    def __init__(self, f: Function, shape: Shape, element: str) -> None:
        self.f, self.shape, self.element = f, shape, element
        self.weights: dict[str, list[Tensor]] = {}

    def write(self, count: Size, is_quantized: bool) -> str:
        f, shape = self.f, self.shape
        tokens = f.argument("i64", [1, count])
        for name, size in shape.weights().items():
            parts = [(self.element, size)]
            if is_quantized and len(size) == 2:
                blocks = (size[0], size[1] // BLOCK)
                parts = [("i8", (*blocks, BLOCK // 2)), (self.element, blocks)]
            self.weights[name] = [f.argument(*part) for part in parts]

        count, past = tokens.shape[1], self.cache("k0").shape[2]
        positions = f.expand(f.arange(past, count), 0, count, 1)
        keys = f.arange(0, f.arithmetic("addi", past, count))
        is_visible = f.apply("arith.cmpi sge,", positions, keys, to="i1")
        mask = f.where(is_visible, f.fill(0, self.element, []), -math.inf)
        rotation = self.rotation(positions)

        x = self.embed(tokens)
        for number in range(shape.layers):
            x = f.apply("arith.addf", x, self.attend(x, number, mask, rotation))
            x = f.apply("arith.addf", x, self.feed_forward(x, f"layers.{number}"))
        last = x if count == 1 else f.slice(x, 1, f.arithmetic("subi", count, 1), 1)
        logits = f.collapse(self.linear(self.norm(last, "norm"), "embed_tokens"), 0, 2)
        return f.returning(f.max_and_argmax(logits)[1], logits)

    def weight(self, name: str) -> Tensor:
        f, [stored, *scales] = self.f, self.weights[name]
        if not scales:
            return stored
        empty = f.empty(self.element, [*scales[0].shape, BLOCK])
        inputs, inits = [(stored, ["d0", "d1", "d2 floordiv 2"])], [(empty, ["d0", "d1", "d2"])]
        body = f"{unpack_level('%a', 2, self.element)}\n    linalg.yield %level : {self.element}"
        [codes] = f.generic(3, inputs, inits, body)
        scale = f.expand(scales[0], 1, scales[0].shape[1], 1)
        return f.collapse(f.apply("arith.mulf", f.apply("arith.subf", codes, 8), scale), 1, 2)

    def embed(self, tokens: Tensor) -> Tensor:
        f, table = self.f, self.weight("embed_tokens")
        body = f"""%row = arith.index_cast %a : i64 to index
            %column = linalg.index 2 : index
            %r = tensor.extract {table.name}[%row, %column] : {table.type}"""
        column = f.expand(tokens, 1, tokens.shape[1], 1)
        return f.map(body, self.element, column, shape=(self.shape.width,))

    def linear(self, x: Tensor, name: str) -> Tensor:
        f = self.f
        product = f.matmul(f.collapse(x, 0, 2), f.transpose(self.weight(name), [1, 0]))
        return f.expand(product, 0, *x.shape[:2])

    def norm(self, x: Tensor, name: str) -> Tensor:
        f, wide = self.f, self.f.cast(x, "f32")
        total = f.reduce("arith.addf", f.apply("arith.mulf", wide, wide), 0)
        variance = f.apply(
            "arith.addf", f.apply("arith.divf", total, self.shape.width), NORM_EPSILON
        )
        normed = f.apply("arith.mulf", wide, f.apply("math.rsqrt", variance))
        return f.apply("arith.mulf", self.weight(name), f.cast(normed, self.element))

    def rotation(self, positions: Tensor) -> list[Tensor]:
        """The cosines and sines for each position and each element of a head."""
        f, half = self.f, self.shape.head_size // 2
        numbers = ", ".join(f"{self.shape.rotary_base ** (-n / half):.9e}" for n in range(half))
        rates = f.tensor(f"arith.constant dense<[{numbers}]> :", "f32", [half])
        angles = f.apply("arith.mulf", f.cast(positions, "f32"), rates)
        angles = f.concat(1, angles, angles)
        return [f.cast(f.apply(name, angles), self.element) for name in ["math.cos", "math.sin"]]

    def rotate(self, x: Tensor, rotation: list[Tensor]) -> Tensor:
        f, half = self.f, self.shape.head_size // 2
        straight = f.apply("arith.mulf", x, rotation[0])
        low, high = (f.slice(x, 3, start, half) for start in [0, half])
        turned = f.concat(3, f.apply("arith.negf", high), low)
        return f.apply("arith.addf", straight, f.apply("arith.mulf", turned, rotation[1]))

    def cache(self, name: str) -> Tensor:
        sizes = (1, self.shape.key_heads, "?", self.shape.head_size)
        return self.f.tensor(f"ml_program.global_load @{name} :", self.element, sizes)

    def append(self, name: str, new: Tensor) -> Tensor:
        """The whole cache, with each head repeated for its group."""
        f, heads = self.f, self.shape.key_heads
        grown = f.concat(2, self.cache(name), new)
        f.lines.append(f"ml_program.global_store @{name} = {grown}")
        sizes = (1, heads, self.shape.heads // heads, *grown.shape[2:])
        return f.collapse(f.broadcast(f.expand(grown, 1, heads, 1), sizes), 1, 2)

    def attend(self, x: Tensor, number: int, mask: Tensor, rotation: list[Tensor]) -> Tensor:
        f, shape, name = self.f, self.shape, f"layers.{number}.self_attn"
        x = self.norm(x, f"layers.{number}.input_layernorm")

        def heads(kind: str, count: int) -> Tensor:
            flat = self.linear(x, f"{name}.{kind}_proj")
            return f.transpose(f.expand(flat, 2, count, shape.head_size), [0, 2, 1, 3])

        q, k, v = heads("q", shape.heads), heads("k", shape.key_heads), heads("v", shape.key_heads)
        q, k = self.rotate(q, rotation), self.rotate(k, rotation)
        k, v = self.append(f"k{number}", k), self.append(f"v{number}", v)
        scores = f.matmul(q, f.transpose(k, [0, 1, 3, 2]))
        logits = f.apply("arith.addf", f.apply("arith.mulf", scores, shape.head_size**-0.5), mask)
        mixed = f.matmul(f.cast(f.softmax(f.cast(logits, "f32")), self.element), v)
        return self.linear(f.collapse(f.transpose(mixed, [0, 2, 1, 3]), 2, 2), f"{name}.o_proj")

    def feed_forward(self, x: Tensor, layer: str) -> Tensor:
        f = self.f
        x = self.norm(x, f"{layer}.post_attention_layernorm")
        gate = self.linear(x, f"{layer}.mlp.gate_proj")
        damping = f.apply("arith.addf", f.apply("math.exp", f.apply("arith.negf", gate)), 1)
        gate = f.apply("arith.divf", gate, damping)
        gated = f.apply("arith.mulf", gate, self.linear(x, f"{layer}.mlp.up_proj"))
        return self.linear(gated, f"{layer}.mlp.down_proj")

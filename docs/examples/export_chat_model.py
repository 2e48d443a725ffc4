"""Writes a language model for chat.py: python export_chat_model.py FOLDER [CHECKPOINT].

It needs torch, transformers and onnxscript. The model takes `input_ids` and each cache `past.*`,
and gives `logits` and the longer caches `present.*`.
"""

import sys
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache


class Decoder(torch.nn.Module):  # type: ignore[misc]
    """A model of transformers, with plain tensors for its cache."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, past: list[Any]) -> tuple[Any, ...]:
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
        logits = self.model(input_ids, past_key_values=cache, use_cache=True).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def export(checkpoint: str, path: Path) -> None:
    model = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    config = model.config
    caches = [f"{n}.{kind}" for n in range(config.num_hidden_layers) for kind in ["key", "value"]]
    past = [torch.zeros(1, config.num_key_value_heads, 5, config.head_dim) for _ in caches]
    torch.onnx.export(
        Decoder(model).eval(),
        (torch.ones(1, 3, dtype=torch.int64), past),
        path,
        dynamo=True,
        opset_version=18,
        input_names=["input_ids", *(f"past.{name}" for name in caches)],
        output_names=["logits", *(f"present.{name}" for name in caches)],
        dynamic_shapes=({1: "tokens"}, [{2: "past"} for _ in caches]),
    )


def main(folder: str, checkpoint: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> None:
    AutoTokenizer.from_pretrained(checkpoint).save_pretrained(folder)
    export(checkpoint, Path(folder, "decoder.onnx"))


if __name__ == "__main__":
    main(*sys.argv[1:])

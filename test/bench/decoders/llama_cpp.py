"""llama.cpp as a competitor: conda-forge's build, through Vulkan."""

import importlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np

from .shapes import NORM_EPSILON, Quantized, Shape, Weights

NAMES = {
    "embed_tokens": "token_embd",
    "layers.": "blk.",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.o_proj": "attn_output",
    "self_attn.": "attn_",
    "mlp.": "ffn_",
    "_proj": "",
}
# These make it use no unit that an M1 lacks.
DISABLED = ["COOPMAT", "COOPMAT2", "INTEGER_DOT_PRODUCT"]
LIBRARIES = ["ggml*.so.0", "llama.so.0", "llama-common.so.0", "stdc++.so.6"]
# The back end for BLAS needs MKL, which is large and of no use here.
NO_BLAS = "void *ggml_backend_blas_reg(void) { return 0; }"


def pack(prefix: Path, folder: Path) -> None:
    """Copies llama-bench and its libraries from the conda environment at `prefix`."""
    libraries = [path for name in LIBRARIES for path in prefix.glob(f"lib/lib{name}")]
    for part in ["bin", "lib"]:
        (folder / part).mkdir(parents=True, exist_ok=True)
    shutil.copy(prefix / "bin/llama-bench", folder / "bin")
    for path in libraries:
        subprocess.run(["strip", "-o", folder / "lib" / path.name, path], check=True)
    command = ["cc", "-shared", "-xc", "-", "-o", str(folder / "lib/libggml-blas.so.0")]
    subprocess.run(command, input=NO_BLAS, text=True, check=True)


def write_model(shape: Shape, weights: Weights, path: Path) -> None:
    """The order of the weights within a block or a head differs, which does not change the time."""
    gguf = importlib.import_module("gguf")
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(8192)
    writer.add_block_count(shape.layers)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.hidden)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.key_heads)
    writer.add_vocab_size(shape.vocabulary)
    writer.add_rope_freq_base(shape.rotary_base)
    writer.add_layer_norm_rms_eps(NORM_EPSILON)
    writer.add_tokenizer_model("none")
    for name, weight in weights.items():
        for ours, theirs in NAMES.items():
            name = name.replace(ours, theirs)
        name = ("output_norm" if name == "norm" else name) + ".weight"
        if isinstance(weight, Quantized):
            scales = weight.scales.astype(np.float16)[..., None].view(np.uint8)
            blocks = np.concatenate([scales, weight.packed], -1).reshape(len(scales), -1)
            writer.add_tensor(name, blocks, raw_dtype=gguf.GGMLQuantizationType.Q4_0)
        else:
            writer.add_tensor(name, weight.astype(np.float32) if weight.ndim == 1 else weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def time(folder: Path, model: Path, context: int, tokens: int) -> tuple[float, float]:
    """The seconds for a token after `context` others, and for a prompt of that many.

    Each is the median of its runs, with or without flash attention, whichever is quicker.
    """
    environment = os.environ | {f"GGML_VK_DISABLE_{unit}": "1" for unit in DISABLED}

    def best(*flags: str) -> float:
        command = [str(folder / "bin/llama-bench"), "-m", str(model), "-fa", "0,1", "-o", "json"]
        text = subprocess.check_output(
            [*command, *flags], env=environment, stderr=subprocess.DEVNULL
        )
        runs = json.loads(text)
        if not all(run["gpu_info"] for run in runs):
            raise SystemExit("error: llama.cpp found no GPU")
        return min(float(np.median(run["samples_ns"])) for run in runs) / 1e9

    token = best("-p", "0", "-n", str(tokens), "-d", str(context)) / tokens
    return token, best("-p", str(context), "-n", "0")

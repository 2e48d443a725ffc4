"""The models, as ONNX, each with inputs to try."""

import hashlib
import json
import os
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

Inputs = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Download:
    repository: str
    file: str
    sha256: str

    def fetch(self, cache: Path) -> Path:
        path = cache / f"{self.sha256[:16]}-{Path(self.file).name}"
        if not path.exists():
            hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
            url = f"{hub}/{self.repository}/resolve/main/{self.file}"
            print(f"Downloading {url}", flush=True)
            with urllib.request.urlopen(url, timeout=300) as response:
                path.with_suffix(".part").write_bytes(response.read())
            path.with_suffix(".part").rename(path)
        if hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            raise SystemExit(f"error: {path} is not the file that is expected; delete it")
        return path


@dataclass(frozen=True)
class Model:
    download: Download
    inputs: Callable[[], list[Inputs]]
    # For `--dim`.
    sizes: dict[str, int] = field(default_factory=dict)
    # Makes the model, where the download holds only its weights.
    build: Callable[[bytes], onnx.ModelProto] | None = None

    def flags(self) -> list[str]:
        return [f"--dim={name}={size}" for name, size in self.sizes.items()]


def tokens(batch: int, length: int) -> Inputs:
    """Random words, of which the last quarter is padding."""
    words = np.random.default_rng(length).integers(1000, 30000, (batch, length))
    mask = np.broadcast_to(np.arange(length) < length - length // 4, words.shape).astype(np.int64)
    return {"input_ids": words, "attention_mask": mask, "token_type_ids": np.zeros_like(words)}


def floats(safetensors: bytes) -> Inputs:
    """The tensors of f32 or bf16 in a file, as f32."""
    start, tensors = 8 + int.from_bytes(safetensors[:8], "little"), {}
    for name, entry in json.loads(safetensors[8:start]).items():
        if stored := {"F32": np.uint32, "BF16": np.uint16}.get(entry.get("dtype")):
            first, end = (start + offset for offset in entry["data_offsets"])
            bits: NDArray[Any] = np.frombuffer(safetensors[first:end], stored)
            wide = bits.astype(np.uint32) << 32 - 8 * bits.itemsize
            tensors[name] = wide.view(np.float32).reshape(entry["shape"])
    return tensors


def resnet18(safetensors: bytes) -> onnx.ModelProto:
    """The network around timm's weights, for one image of 224 by 224."""
    weights = [onnx.numpy_helper.from_array(it, name) for name, it in floats(safetensors).items()]
    nodes: list[onnx.NodeProto] = []

    def add(operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(nodes)}"
        nodes.append(onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def window(size: int, stride: int) -> dict[str, list[int]]:
        return {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}

    def convolve(x: str, kernel: str, norm: str, size: int, stride: int) -> str:
        x = add("Conv", x, f"{kernel}.weight", **window(size, stride))
        parts = ["weight", "bias", "running_mean", "running_var"]
        return add("BatchNormalization", x, *[f"{norm}.{part}" for part in parts])

    x = add("MaxPool", add("Relu", convolve("image", "conv1", "bn1", 7, 2)), **window(3, 2))
    for layer in range(1, 5):
        for block in range(2):
            name, stride = f"layer{layer}.{block}", 2 if layer > 1 and block == 0 else 1
            y = add("Relu", convolve(x, f"{name}.conv1", f"{name}.bn1", 3, stride))
            y = convolve(y, f"{name}.conv2", f"{name}.bn2", 3, 1)
            if stride > 1:
                x = convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", 1, stride)
            x = add("Relu", add("Add", x, y))
    x = add("Gemm", add("Flatten", add("GlobalAveragePool", x)), "fc.weight", "fc.bias", transB=1)

    image = onnx.helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 224, 224])
    logits = onnx.helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, 1000])
    graph = onnx.helper.make_graph(nodes, "resnet18", [image], [logits], weights)
    opset = [onnx.helper.make_opsetid("", 17)]
    return onnx.helper.make_model_gen_version(graph, opset_imports=opset)


def image() -> Inputs:
    return {"image": np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)}


def phonemes() -> Inputs:
    """A short word between the marks of a sentence, without the noise that a voice usually has."""
    ids = np.array([[1, 0, 20, 0, 59, 0, 24, 0, 27, 0, 2]])
    scales = np.array([0, 1, 0], np.float32)
    return {"input": ids, "input_lengths": np.array([ids.size]), "scales": scales}


MINILM = Download(
    "Xenova/all-MiniLM-L6-v2",
    "onnx/model.onnx",
    "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
)
QUANTIZED_MINILM = Download(
    "Xenova/all-MiniLM-L6-v2",
    "onnx/model_quantized.onnx",
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
)
PIPER = Download(
    "rhasspy/piper-voices",
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22",
)
RESNET18 = Download(
    "timm/resnet18.a1_in1k",
    "model.safetensors",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)
SMOLLM2 = Download(
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "model.safetensors",
    "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
)
MODELS = {
    "minilm": Model(MINILM, lambda: [tokens(1, 128)], {"batch_size": 1, "sequence_length": 128}),
    "minilm-dynamic": Model(MINILM, lambda: [tokens(1, 37), tokens(2, 16), tokens(1, 128)]),
    "minilm-quantized": Model(QUANTIZED_MINILM, lambda: [tokens(1, 12)]),
    "piper": Model(PIPER, lambda: [phonemes()]),
    "resnet18": Model(RESNET18, lambda: [image()], build=resnet18),
}
# Those whose weights can be replaced by seeded ones, each with whether IREE builds it for the GPU.
BUNDLED = {"minilm": True, "minilm-dynamic": False, "resnet18": True}

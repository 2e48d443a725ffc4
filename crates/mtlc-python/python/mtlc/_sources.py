"""What `compile` and `tune` take, as inputs of the command."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _pytorch
from ._errors import CompileError

# The language of contents, by how they start or by what only that language has. The first counts.
SIGNS = {
    "spv": rb"\A(\x03\x02\x23\x07|\x07\x23\x02\x03)",
    "onnx": rb"\A\x08",
    "mlir": rb"\AML\xefR|^\s*(func\.func|gpu\.(module|func)|spirv\.module|module\b.*\{)",
    "comp": rb"^\W*#\s*version\s+\d",
    "wgsl": rb"@\s*compute\b",
    "metal": rb"#\s*include\s*<metal_|\[\[\s*(kernel|buffer|thread\w+)\b|\(\s*(const\s+)?device\s",
    "cl": rb"\b(__)?kernel\s+(void|__attribute__)|\b__kernel\b",
}


@dataclass
class Sources:
    """Inputs as the command takes them."""

    files: list[str] = field(default_factory=list)
    flags: dict[str, Any] = field(default_factory=dict)
    # The standard input.
    text: bytes = b""


def gather(
    inputs: Sequence[Any], language: str | None, scratch: Path, export: _pytorch.Export
) -> Sources:
    """Contents go to standard input where they can, and otherwise into files in `scratch`."""
    if inputs and _pytorch.is_model(inputs[0]):
        return Sources([str(export.run(inputs[0], inputs[1:], scratch))])
    if export.is_asked_for():
        raise CompileError("`example_inputs` and `dynamic_shapes` are for a PyTorch module")
    inputs = [it for given in inputs for it in (given if type(given) in (list, tuple) else [given])]
    if not inputs:
        raise CompileError("there is nothing to compile; pass a path, source text or a model")
    sources = Sources(flags={"language": language})
    for number, given in enumerate(inputs):
        if is_path(given):
            path = os.fsdecode(given)
            sources.files.append("./-" if path == "-" else path)
            continue
        contents = contents_of(given)
        extension = language or guess_language(contents)
        if len(inputs) == 1 and extension != "onnx":
            return Sources(["-"], {"language": extension}, contents)
        file = scratch / f"source{number + 1}.{extension}"
        file.write_bytes(contents)
        sources.files.append(str(file))
    return sources


def is_path(given: Any) -> bool:
    if not isinstance(given, str):
        return isinstance(given, os.PathLike)
    # Every program has a brace or a second line.
    return "\n" not in given and ("{" not in given or os.path.exists(given))


def contents_of(given: Any) -> bytes:
    if isinstance(given, str):
        return given.encode(errors="surrogateescape")
    if isinstance(given, bytes | bytearray | memoryview):
        return bytes(given)
    if hasattr(given, "SerializeToString"):
        return bytes(given.SerializeToString())
    raise CompileError(
        f"cannot compile a {type(given).__name__}; pass a path, source text, the bytes of a file, "
        "an onnx.ModelProto or a PyTorch module"
    )


def guess_language(contents: bytes) -> str:
    found = (name for name, sign in SIGNS.items() if re.search(sign, contents, re.MULTILINE))
    if language := next(found, None):
        return language
    raise CompileError('the language of this text is not clear; pass one, as in language="wgsl"')

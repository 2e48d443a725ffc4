"""`compile` and `tune`."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _command, _host, _sources
from ._device import Device, choose
from ._errors import CompileError
from ._module import Module, load_on
from ._pytorch import Export


def compile(
    *inputs: Any,
    example_inputs: Any = None,
    dynamic_shapes: Any = None,
    language: str | None = None,
    output: str | os.PathLike[str] | None = None,
    device: Device | str = "auto",
    check: bool = False,
    **flags: Any,
) -> Module:
    """Compiles the inputs into one executable, and loads it.

    Args:
        inputs: Paths of any files that `mtlc compile` takes, source text, the bytes of a file, or
            an `onnx.ModelProto`. Or one PyTorch module, followed by its example inputs.
        example_inputs: Those of a PyTorch module: a tensor, a tuple, or a dict of names. A dict may
            add to those that follow the module.
        dynamic_shapes: Which of their sizes may vary, as for `torch.export.export`.
        language: That of all inputs, such as "wgsl". By default, a file's extension or a text's
            keywords tell.
        output: Also keep the executable at this path, for `load`.
        device: Where it will run: a `Device`, or the name of one.
        check: Run on the CPU device, and raise `CheckError` at races and accesses out of bounds.
        flags: Any flag of `mtlc compile`, with `_` for `-`. True stands for a flag alone, a list
            repeats it, a dict gives `NAME=VALUE` for each item, and integers give `X,Y,Z`:
            `math="fast", define={"N": 4}, dim={"batch": 1}, threadgroup_size=(8, 8)`.

    Raises:
        CompileError: With the place and the cause. Warnings are issued as `CompileWarning`.
    """
    output = flags.pop("o", output)
    check_folder(output)
    device = choose(device, check, flags)
    with tempfile.TemporaryDirectory(prefix="mtlc-") as folder:
        scratch = Path(folder)
        export = Export(example_inputs, dynamic_shapes)
        sources = _sources.gather(inputs, flags.pop("x", language), scratch, export)
        path = Path(output) if output is not None else scratch / "module.mtl1"
        emit = _command.values_of(flags.pop("emit", None) or [])
        defaults: dict[str, Any] = {"quiet": "q" not in flags, "argument_names": True}
        if output is None and not emit:
            # Every device takes source, so Apple's tools would only cost time.
            defaults["metallib"] = "never"
        if device.check and "g" not in flags:
            # Level 3 has the sources for reports to quote. A model is too large for that.
            is_model = any(file.lower().endswith(".onnx") for file in sources.files)
            defaults["debug_level"] = 2 if is_model else 3
        spirv = None
        if device.kind == "vulkan" and not any(kind.startswith("spirv=") for kind in emit):
            spirv = Path(f"{path}.spirv")
            emit.append(f"spirv={spirv}")
        flags = defaults | flags | sources.flags | {"o": path, "emit": emit}
        _command.run("compile", sources.files, flags, text=sources.text, scratch=scratch)
        return load_on(device, path, spirv if output is None else None)


def tune(
    *inputs: Any,
    output: str | os.PathLike[str],
    arguments: Sequence[Any] | Mapping[str, Any] = (),
    seconds: float | None = None,
    device: Device | str = "auto",
    example_inputs: Any = None,
    dynamic_shapes: Any = None,
    language: str | None = None,
    **flags: Any,
) -> str:
    """Finds the fastest schedules for a device, for `compile(..., tuning=output)`.

    Args:
        inputs: One program, in any form that `compile` takes.
        output: The tuning file. It keeps what was found if the search is interrupted.
        arguments: The arguments to time the function with, which dynamic sizes need: arrays, or
            types such as "512x64xf32", in order or for a model by name. By default they are made
            up, or are the example inputs of a PyTorch module with dynamic shapes.
        seconds: The limit on the search, which is 60 by default.
        device: The device to tune for.
        example_inputs, dynamic_shapes, language: As for `compile`.
        flags: Any other flag of `mtlc tune`, such as `function="decode"`.

    Returns:
        The summary that `mtlc tune` prints.
    """
    check_folder(output)
    with tempfile.TemporaryDirectory(prefix="mtlc-") as folder:
        scratch = Path(folder)
        export = Export(example_inputs, dynamic_shapes)
        sources = _sources.gather(inputs, flags.pop("x", language), scratch, export)
        given: Any = flags.pop("input", arguments)
        if isinstance(given, str) or hasattr(given, "shape"):
            given = [given]
        if not given and dynamic_shapes is not None and not flags.keys() & {"dim", "state"}:
            given = export.tensors
        listed = given.values() if isinstance(given, Mapping) else given
        texts = [as_input(value, scratch / f"input{n}.npy") for n, value in enumerate(listed)]
        values = dict(zip(given, texts, strict=True)) if isinstance(given, Mapping) else texts
        name = device.kind if isinstance(device, Device) else device
        flags |= sources.flags | {"o": output, "input": values, "seconds": seconds, "device": name}
        return _command.run("tune", sources.files, flags, text=sources.text, scratch=scratch)


def check_folder(output: str | os.PathLike[str] | None) -> None:
    """The command would say the same, but only after a module is exported."""
    if output is not None and not Path(output).parent.is_dir():
        raise CompileError(f"cannot write {output}: its folder does not exist", kind="write")


def as_input(value: Any, file: Path) -> str | os.PathLike[str]:
    """The value of an `--input`. An array is saved as `file`."""
    if isinstance(value, str | os.PathLike):
        return value
    array = _host.as_array(value)
    has_no_width = array.dtype == np.float64 and _host.is_literal(value)
    np.save(file, array.astype(np.float32) if has_no_width else array)
    return file

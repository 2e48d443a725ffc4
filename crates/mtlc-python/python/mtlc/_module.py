"""Loaded executables."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from . import _arguments, _native
from ._arguments import Parameter
from ._device import Device, DeviceArray, choose
from ._elements import Array
from ._errors import MissingAttributeError, NotFoundError, bad_argument
from ._exports import Function, Kernel, Timing, UntypedKernel


class Module:
    """One instance of an executable on a device. `compile` and `load` make one.

    `module.name` and `module["name"]` give a function or a kernel. Calling the module calls its
    only function, or else its only kernel. Any number of threads may share a module.

    Attributes:
        device: Where it runs.
        functions, kernels: What it exports, by name.
    """

    def __init__(self, native: _native.Module, device: Device) -> None:
        self._native, self.device = native, device
        self.functions: dict[str, Function] = {}
        self.kernels: dict[str, Kernel] = {}
        kernel = Kernel if native.has_manifest() else UntypedKernel
        for name, signature, is_kernel, parameters, results in native.exports():
            takes = [Parameter(it, is_of_kernel=is_kernel) for it in parameters]
            if is_kernel:
                self.kernels[name] = kernel(native, device, name, signature, takes)
            else:
                gives = map(Parameter, results)
                self.functions[name] = Function(native, device, name, signature, takes, gives)
        self._exports: dict[str, Function | Kernel] = {**self.kernels, **self.functions}
        # As plain attributes they are found fastest, and completed by shells.
        for name, export in self._exports.items():
            if name not in vars(self) and not hasattr(Module, name):
                setattr(self, name, export)

    def __getitem__(self, name: str) -> Any:
        if name not in self._exports:
            raise NotFoundError(self._lacks(name))
        return self._exports[name]

    def __getattr__(self, name: str) -> Any:
        if "_exports" not in vars(self):
            raise AttributeError(name)
        raise MissingAttributeError(self._lacks(name))

    def __contains__(self, name: object) -> bool:
        return name in self._exports

    def __iter__(self) -> Iterator[str]:
        return iter(self._exports)

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Calls the only function, or else dispatches the only kernel."""
        return self._only()(*arguments, **named)

    def benchmark(self, /, *arguments: Any, **named: Any) -> Timing:
        """Times the only function, or else the only kernel, by its `benchmark`."""
        return self._only().benchmark(*arguments, **named)

    def __repr__(self) -> str:
        exports = [*self.functions.values(), *self.kernels.values()]
        lines = "".join(f"\n  {export._signature}" for export in exports)
        return f"<mtlc.Module on {self.device.name}{lines}>"

    def instance(self) -> "Module":
        """Another instance, with the initial state. It shares the weights and the kernels."""
        return Module(self._native.instance(), self.device)

    def fork(self) -> "Module":
        """Another instance, with a copy of this one's state."""
        return Module(self._native.fork(), self.device)

    def reset(self) -> None:
        """Gives the state its initial values."""
        self._native.reset()

    def state(self) -> dict[str, Array]:
        """A copy of the state, such as a model's caches, by name."""
        makers = {name: part._maker(self.device) for name, part in self._globals().items()}
        return dict(self._native.state(makers))

    def set_state(self, values: Mapping[str, Any]) -> None:
        """Replaces the parts of the state that `values` names."""
        parts = self._globals()
        for name in values.keys() - parts.keys():
            raise NotFoundError(f"no state is called `{name}`; the names are {list(parts)}")
        given = [it.numpy() if isinstance(it, DeviceArray) else it for it in values.values()]
        taken, _ = _arguments.prepare("set_state", [parts[name] for name in values], given)
        self._native.set_state(list(zip(values, taken, strict=True)))

    def _only(self) -> Function | Kernel:
        candidates = self.functions or self.kernels
        if len(candidates) != 1:
            raise bad_argument(f"choose what to call, as in module[name](...), from\n{self!r}")
        (only,) = candidates.values()
        return only

    def _globals(self) -> dict[str, Parameter]:
        parts = [Parameter({**it, "is_written": False}) for it in self._native.globals()]
        return {part.name or "": part for part in parts}

    def _lacks(self, name: str) -> str:
        return f"there is no function or kernel `{name}` in\n{self!r}"


def load(
    path: str | os.PathLike[str], *, device: Device | str = "auto", check: bool = False
) -> Module:
    """Loads an executable, with the manifest and the weights beside it.

    Args:
        path: What `mtlc compile -o` or `compile(output=...)` wrote. The files are read at once.
        device: A `Device`, or the name of one.
        check: Run on the CPU device, and raise `CheckError` at races and accesses out of bounds.
    """
    return load_on(choose(device, check, {}), Path(path))


def load_on(device: Device, path: Path, spirv: Path | None = None) -> Module:
    """`spirv` is the folder of `--emit spirv`, if that is about to be removed."""
    modules = None
    if spirv is not None:
        files = sorted(spirv.glob("*.spv"), key=lambda file: int(file.name.partition("-")[0]))
        modules = [file.read_bytes() for file in files]
    return Module(device._native.load(path, modules), device)

"""The functions and kernels of a module."""

import functools
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self, SupportsIndex

import numpy as np

from . import _arguments, _native
from ._arguments import Parameter
from ._device import Device, DeviceArray
from ._errors import MissingAttributeError, NotFoundError, bad_argument

Grid = SupportsIndex | Sequence[SupportsIndex]


@dataclass(frozen=True)
class Timing:
    """How fast a call is, once its kernels are compiled and its arguments are on the device.

    Attributes:
        seconds: The median time of one call, by the GPU's clock where there is one.
        latency_seconds: The median time of one call alone, by the host's clock.
        samples, calls_per_sample: How many calls were timed.
        bytes: The size of the array arguments and results.
        operations: The arithmetic operations of one call, if they are known.
    """

    seconds: float
    latency_seconds: float
    samples: int
    calls_per_sample: int
    bytes: int
    operations: int | None


class Results(tuple[Any, ...]):
    """The results of a function that has several: a tuple that also takes their names."""

    _names: Sequence[str | None] = ()

    @classmethod
    def _of(cls, values: Iterable[Any], names: Sequence[str | None]) -> Self:
        results = cls(values)
        results._names = names
        # `__getattr__` is not asked for the methods of a tuple.
        for name in ("count", "index"):
            if name in names:
                setattr(results, name, results[name])
        return results

    def keys(self) -> list[str]:
        """The names of those that have one, so that `dict(results)` works."""
        return [name for name in self._names if name]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self._names:
                raise NotFoundError(f"no result is called `{key}`; the names are {self.keys()}")
            key = self._names.index(key)
        return super().__getitem__(key)

    def __getattr__(self, name: str) -> Any:
        if name not in self._names:
            raise MissingAttributeError(
                f"no result is called `{name}`; the names are {self.keys()}"
            )
        return self[name]


class Export:
    """What functions and kernels have in common.

    Attributes:
        name: Its name in the module.
        parameters: What it takes, in order.
        results: What it gives. A kernel gives nothing.
    """

    def __init__(
        self,
        module: _native.Module,
        device: Device,
        name: str,
        signature: str,
        parameters: Iterable[Parameter],
        results: Iterable[Parameter] = (),
    ) -> None:
        self._signature = signature
        self.name, self.parameters, self.results = name, tuple(parameters), tuple(results)
        makers = [result._maker(device) for result in self.results]
        self._callee = module.callee(name, self._plain_parameters(), makers, np.ndarray)

    def __repr__(self) -> str:
        return f"<mtlc.{type(self).__name__} {self._signature}>"

    def _plain_parameters(self) -> list["_native.Plain | None"]:
        """Those whose usual arguments the extension takes by itself."""
        return [
            None if it._plain is None else (it._plain, it._element, it.is_written)
            for it in self.parameters
        ]

    def _parameters_for(self, values: Sequence[Any]) -> Sequence[Parameter]:
        return self.parameters

    def _run(self, values: tuple[Any, ...], named: Mapping[str, Any], *how: Any) -> Any:
        """Makes any call. Without names, callers first try the extension alone."""
        if len(values) == 1 and isinstance(values[0], Mapping):
            named, values = dict(**values[0], **named), ()
        parameters = self._parameters_for(values)
        values = _arguments.in_order(self._signature, parameters, values, named)
        if named and (returned := self._callee.run(values, *how)) is not None:
            return returned
        taken, staged = _arguments.prepare(self.name, parameters, values)
        returned = self._callee.run(taken, *how)
        for array, copy in staged:
            array[...] = copy
        return returned


class Function(Export):
    """A function on tensors, such as a model. It chooses and launches its own kernels.

    Attributes:
        name, parameters, results: Its signature.
    """

    def __call__(
        self,
        /,
        *arguments: Any,
        on_device: bool | int | str | Iterable[int | str] = False,
        timeout: float | None = None,
        **named: Any,
    ) -> Any:
        """Gives None, one array or `Results`, as the function has no, one or more results.

        Args:
            arguments, named: NumPy arrays, anything with DLPack, device arrays, numbers or lists.
                They are converted only if no value changes. One mapping may hold all, by name.
            on_device: Whether results stay on the device, or the positions or names of those that do.
            timeout: Seconds after which the call is stopped, not counting the time to compile.
        """
        kept: Sequence[int] | None = None
        if on_device is not False:
            kept = self._every_position if on_device is True else self._positions(on_device)
        if timeout is not None:
            timeout = check_seconds(timeout)
        if named or (outputs := self._callee.run(arguments, None, kept, timeout, None)) is None:
            outputs = self._run(arguments, named, None, kept, timeout, None)
        if type(outputs) is not list:
            return outputs
        return Results._of(outputs, [result.name for result in self.results]) if outputs else None

    def benchmark(self, /, *arguments: Any, seconds: float = 1.0, **named: Any) -> Timing:
        """Makes the call, and then repeats it for about `seconds` to time it.

        Arguments and state are left as by the one call.
        """
        return Timing(**self._run(arguments, named, None, None, None, check_seconds(seconds)))

    def dispatch(self, /, *arguments: Any, **named: Any) -> NoReturn:
        """Refuses, because only a kernel takes a grid."""
        raise bad_argument(f"`{self.name}` is a function, which chooses its own grids; call it")

    @functools.cached_property
    def _every_position(self) -> tuple[int, ...]:
        return tuple(range(len(self.results)))

    def _positions(self, chosen: int | str | Iterable[int | str]) -> Sequence[int]:
        every = self._every_position
        names = [result.name for result in self.results]
        try:
            keys = [chosen] if isinstance(chosen, int | str) else chosen
            return [names.index(key) if isinstance(key, str) else every[key] for key in keys]
        except (IndexError, TypeError, ValueError):
            problem = f"`on_device` is {chosen!r}, which names no result of {self._signature}"
            raise bad_argument(problem) from None


class Kernel(Export):
    """A hand-written kernel, which the caller launches on a grid.

    Attributes:
        name, parameters: Its signature.
    """

    @property
    def threadgroup_size(self) -> tuple[int, ...]:
        """The threads of one threadgroup, along each of the three axes."""
        return tuple(self._callee.threadgroup_size())

    def dispatch(
        self,
        /,
        *arguments: Any,
        threadgroups: Grid | DeviceArray | None = None,
        global_size: Grid | None = None,
        global_offset: Grid | None = None,
        timeout: float | None = None,
        **named: Any,
    ) -> None:
        """Runs the kernel, which changes the arrays that it writes in place.

        Args:
            arguments, named: As for a function. Records and `bytes` are passed as their bytes.
            threadgroups: Their number along up to three axes, or a device array of three `uint32`.
            global_size: Or else the number of threads. It must be a multiple of the threadgroup
                size, except for OpenCL C without barriers.
            global_offset: In OpenCL C, the global id of the first work-item.
            timeout: Seconds after which the kernel is stopped, not counting the time to compile.
        """
        launch = self._launch(threadgroups, global_size, global_offset)
        if timeout is not None:
            timeout = check_seconds(timeout)
        if named or self._callee.run(arguments, launch, None, timeout, None) is None:
            self._run(arguments, named, launch, None, timeout, None)

    __call__ = dispatch

    def benchmark(
        self,
        /,
        *arguments: Any,
        threadgroups: Grid | DeviceArray | None = None,
        global_size: Grid | None = None,
        global_offset: Grid | None = None,
        seconds: float = 1.0,
        **named: Any,
    ) -> Timing:
        """Runs the kernel, and then repeats it for about `seconds` to time it.

        The arguments are left as by the one run.
        """
        launch = self._launch(threadgroups, global_size, global_offset)
        return Timing(**self._run(arguments, named, launch, None, None, check_seconds(seconds)))

    def _launch(self, groups: Any, threads: Any, offset: Any) -> "_native.Launch":
        if (groups is None) == (threads is None):
            raise bad_argument(f"kernel `{self.name}` needs one of threadgroups= and global_size=")
        grid = groups if threads is None else threads
        if type(grid) is int and 0 <= grid < 1 << 32 and offset is None:
            return grid, 1, 1, None if threads is None else 1, None
        if isinstance(groups, DeviceArray):
            if groups.shape != (3,) or groups.dtype.name not in ("int32", "uint32"):
                raise bad_argument(f"`threadgroups` must be three uint32, and is {groups}")
            if offset is not None:
                raise bad_argument("a grid in a device array takes no `global_offset`")
            return groups._value
        sizes = axes(grid)
        x, y, z = (*sizes, 1, 1)[:3]
        first = None if offset is None else (*axes(offset), 0, 0)[:3]
        return x, y, z, None if threads is None else len(sizes), first


class UntypedKernel(Kernel):
    """A kernel without a manifest. Arrays fill its bindings in order, and scalars its constants."""

    def _plain_parameters(self) -> list["_native.Plain | None"]:
        return [None] * len(self.parameters)

    def _parameters_for(self, values: Sequence[Any]) -> Sequence[Parameter]:
        def parameter(is_written: bool) -> Parameter:
            described: _native.Described = {
                "name": None,
                "element": None,
                "shape": None,
                "type_name": "any array",
                "is_written": is_written,
            }
            return Parameter(described, is_of_kernel=True)

        # Scalars may stand anywhere among the arrays.
        bindings = iter(self.parameters)
        is_array = [isinstance(value, bytes | bytearray) or bool(ndim(value)) for value in values]
        found = [next(bindings, None) if is_one else None for is_one in is_array]
        return [parameter(it is not None and it.is_written) for it in found]


def ndim(value: Any) -> int:
    return len(getattr(value, "shape", ()))


def axes(grid: Any) -> list[int]:
    if type(grid) is tuple and 0 < len(grid) < 4:
        if all(type(size) is int and 0 <= size < 1 << 32 for size in grid):
            return list(grid)
    try:
        is_several = isinstance(grid, Sequence) or ndim(grid) > 0
        sizes = list(map(operator.index, grid if is_several else [grid]))
    except TypeError:
        sizes = []
    if not 1 <= len(sizes) <= 3 or min(sizes) < 0 or max(sizes) >= 1 << 32:
        raise bad_argument(f"a grid is one to three whole numbers below 2**32, not {grid!r}")
    return sizes


def check_seconds(seconds: float) -> float:
    if ndim(seconds) > 0 or not seconds > 0:
        raise bad_argument(f"a time must be a positive number of seconds, not {seconds!r}")
    # Longer than any program runs, and within what the runtime counts.
    return min(seconds, 1e9)

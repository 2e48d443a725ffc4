"""Runs and times OpenCL C under the machine's own OpenCL, through ctypes."""

import ctypes
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

# From the OpenCL headers.
DEVICE_TYPES = {"cpu": 2, "gpu": 4, "any": 0xFFFFFFFF}
DEVICE_NAME, DRIVER_VERSION = 0x102B, 0x102D
QUEUE_PROFILING_ENABLE, MEM_COPY_HOST_PTR = 2, 32
PROGRAM_BUILD_LOG, KERNEL_COMPILE_WORK_GROUP_SIZE = 0x1183, 0x11B1
PROFILING_COMMAND_START, PROFILING_COMMAND_END = 0x1282, 0x1283

# The sampling of `mtlc run --benchmark`.
LEAST_SAMPLES, SAMPLE_SECONDS, MOST_CALLS = 5, 0.002, 100


class Error(Exception):
    pass


class Device:
    """The first device of a kind, on whichever platform has one."""

    def __init__(self, kind: str, library: str = "libOpenCL.so.1") -> None:
        try:
            self.library = ctypes.CDLL(library)
        except OSError as error:
            raise Error(f"OpenCL is not installed: {error}") from error
        platforms, count, self.id = (c_void_p * 16)(), c_uint(), c_void_p()
        self.call("GetPlatformIDs", len(platforms), platforms, byref(count))
        wanted = c_uint64(DEVICE_TYPES[kind]), 1, byref(self.id), None
        if all(
            self.library.clGetDeviceIDs(c_void_p(it), *wanted) for it in platforms[: count.value]
        ):
            raise Error(f"no OpenCL platform has a {kind.upper()}")
        self.context = self.create("Context", None, 1, byref(self.id), None, None)
        self.name = self.text("GetDeviceInfo", self.id, DEVICE_NAME)
        self.driver = self.text("GetDeviceInfo", self.id, DRIVER_VERSION)

    def call(self, name: str, *arguments: Any) -> None:
        if status := self.library[f"cl{name}"](*arguments):
            raise Error(f"cl{name} failed with {status}")

    def create(self, name: str, *arguments: Any) -> c_void_p:
        function, status = self.library[f"clCreate{name}"], ctypes.c_int()
        function.restype = c_void_p
        handle = function(*arguments, byref(status))
        if status.value:
            raise Error(f"clCreate{name} failed with {status.value}")
        return c_void_p(handle)

    def text(self, name: str, *arguments: Any) -> str:
        text = ctypes.create_string_buffer(1 << 20)
        self.call(name, *arguments, c_size_t(len(text)), text, None)
        return text.value.decode(errors="replace")

    def program(self, source: str | bytes) -> c_void_p:
        """Bytes are a binary."""
        if isinstance(source, str):
            text = ctypes.c_char_p(source.encode())
            return self.create("ProgramWithSource", self.context, 1, byref(text), None)
        binary = byref(c_size_t(len(source))), byref(ctypes.c_char_p(source))
        return self.create("ProgramWithBinary", self.context, 1, byref(self.id), *binary, None)

    @contextmanager
    def launch(
        self, source: str | bytes, name: str, arguments: Sequence[Any], threadgroups: Sequence[int]
    ) -> Iterator["Launch"]:
        """`arguments` are NumPy's arrays and scalars. The kernel must state its threadgroup size."""
        with ExitStack() as cleanup:
            yield Launch(self, cleanup, source, name, arguments, threadgroups)


class Launch:
    """A kernel with its arguments on the device."""

    def __init__(
        self,
        device: Device,
        cleanup: ExitStack,
        source: str | bytes,
        name: str,
        arguments: Sequence[Any],
        threadgroups: Sequence[int],
    ) -> None:
        def own(kind: str, handle: c_void_p) -> c_void_p:
            cleanup.callback(device.call, f"Release{kind}", handle)
            return handle

        self.call, self.arguments = device.call, arguments
        context, create = device.context, device.create
        profiling = c_uint64(QUEUE_PROFILING_ENABLE)
        self.queue = own("CommandQueue", create("CommandQueue", context, device.id, profiling))
        program = own("Program", device.program(source))
        if device.library.clBuildProgram(program, 1, byref(device.id), b"", None, None):
            raise Error(device.text("GetProgramBuildInfo", program, device.id, PROGRAM_BUILD_LOG))
        self.kernel = own("Kernel", create("Kernel", program, name.encode()))

        self.buffers = {}
        for index, argument in enumerate(arguments):
            array = np.ascontiguousarray(argument)
            size, data = c_size_t(array.nbytes), c_void_p(array.ctypes.data)
            if np.ndim(argument) > 0:
                buffer = create("Buffer", context, c_uint64(MEM_COPY_HOST_PTR), size, data)
                self.buffers[index] = own("MemObject", buffer)
                size, data = c_size_t(ctypes.sizeof(buffer)), c_void_p(ctypes.addressof(buffer))
            self.call("SetKernelArg", self.kernel, index, size, data)

        self.local_size = (c_size_t * 3)()
        query = KERNEL_COMPILE_WORK_GROUP_SIZE, c_size_t(ctypes.sizeof(self.local_size))
        self.call("GetKernelWorkGroupInfo", self.kernel, device.id, *query, self.local_size, None)
        counts = zip(self.local_size, [*threadgroups, 1, 1], strict=False)
        self.global_size = (c_size_t * 3)(*(size * count for size, count in counts))

    def run(self, calls: int = 1) -> float:
        """Calls the kernel back to back, and gives the device's seconds for one call."""
        events = {call: c_void_p() for call in [0, calls - 1]}
        grid = 3, None, self.global_size, self.local_size
        for call in range(calls):
            event = byref(events[call]) if call in events else None
            self.call("EnqueueNDRangeKernel", self.queue, self.kernel, *grid, 0, None, event)
        self.call("Finish", self.queue)
        start = self.nanoseconds(events[0], PROFILING_COMMAND_START)
        end = self.nanoseconds(events[calls - 1], PROFILING_COMMAND_END)
        for handle in events.values():
            self.call("ReleaseEvent", handle)
        return (end - start) / 1e9 / calls

    def nanoseconds(self, event: c_void_p, moment: int) -> int:
        value = c_uint64()
        self.call("GetEventProfilingInfo", event, moment, c_size_t(8), byref(value), None)
        return value.value

    def read(self, index: int) -> NDArray[Any]:
        """What an argument holds now."""
        array = np.empty(self.arguments[index].shape, self.arguments[index].dtype)
        place = c_size_t(0), c_size_t(array.nbytes), c_void_p(array.ctypes.data)
        self.call("EnqueueReadBuffer", self.queue, self.buffers[index], 1, *place, 0, None, None)
        return array

    def time(self, seconds: float) -> float:
        """The median seconds for one call, sampled as `mtlc run --benchmark` does."""
        self.run()
        end, calls = time.monotonic() + seconds / 4, 1
        while True:
            calls = min(max(round(SAMPLE_SECONDS / self.run(calls)), 1), MOST_CALLS)
            if time.monotonic() >= end:
                break
        end = time.monotonic() + seconds
        samples: list[float] = []
        while len(samples) < LEAST_SAMPLES or time.monotonic() < end:
            samples.append(self.run(calls))
        return statistics.median(samples)

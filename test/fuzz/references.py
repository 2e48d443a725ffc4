"""The right results, from sources that share none of mtlc's lowering."""

import ctypes
import functools
import importlib
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from .program import Array, Program

TO_LLVM = [
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries copy-before-write"
    " allow-return-allocs-from-loops"
    " function-boundary-type-conversion=identity-layout-map",
    "--convert-linalg-to-loops",
    "--lower-vector-mask",
    "--lower-vector-multi-reduction",
    "--convert-vector-to-scf=full-unroll",
    "--memref-expand",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--llvm-request-c-wrappers",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


def results(programs: list[Program], folder: Path) -> list[list[Array]]:
    """The programs are all shaders, all kernels, or all functions."""
    if shadings := [program.shading for program in programs if program.shading]:
        return [shading.results for shading in shadings]
    if programs[0].launch:
        return with_pocl(programs)
    unknown = [program for program in programs if not program.answers]
    found = iter(with_mlir(unknown, folder) if unknown else [])
    return [program.answers or next(found) for program in programs]


def with_mlir(programs: list[Program], folder: Path) -> list[list[Array]]:
    """MLIR's own path to the processor, without optimization."""
    llvm, library = Path(os.environ["MLIR_SYS_220_PREFIX"]), folder / "reference.so"
    link = [f"-L{llvm}/lib", f"-Wl,-rpath,{llvm}/lib", "-lmlir_c_runner_utils", "-lm"]
    text = "".join(program.reference for program in programs)
    for tool, *flags in [
        ["mlir-opt", *TO_LLVM],
        ["mlir-translate", "--mlir-to-llvmir"],
        ["clang", "-w", "-shared", "-fPIC", "-o", str(library), "-x", "ir", "-", *link],
    ]:
        command = [str(llvm / "bin" / tool), *flags]
        text = subprocess.run(
            command, input=text, text=True, capture_output=True, check=True
        ).stdout
    loaded = ctypes.CDLL(str(library))
    return [call(loaded[f"_mlir_ciface_{program.name}"], program) for program in programs]


def call(function: Any, program: Program) -> list[Array]:
    """A memref is two pointers, an offset, and then its sizes and its strides."""

    def descriptor(array: Array) -> Array:
        strides = [int(np.prod(array.shape[axis + 1 :])) for axis in range(array.ndim)]
        return np.array([array.ctypes.data] * 2 + [0, *array.shape, *strides], np.int64)

    signature = program.source.partition(") ->")[0].split(", ")
    arrays = [array.copy() for array in program.inputs]
    returned = np.zeros(sum(3 + 2 * rank for _, rank in program.result_types), np.int64)
    descriptors = [descriptor(array) for array in arrays]
    arguments = [
        int(array) if parameter.endswith(": index") else words.ctypes.data
        for array, words, parameter in zip(arrays, descriptors, signature, strict=False)
    ]
    if program.result_types:
        arguments.insert(0, returned.ctypes.data)
    function(*map(ctypes.c_int64, arguments))

    found, words = [], returned.tolist()
    for dtype, rank in program.result_types:
        (_, address, offset, *layout), words = words[: 3 + 2 * rank], words[3 + 2 * rank :]
        # A slice is returned as a view, whatever layout its type claims.
        shape, strides = layout[:rank], [stride * dtype.itemsize for stride in layout[rank:]]
        size = dtype.itemsize + sum((n - 1) * step for n, step in zip(shape, strides, strict=True))
        data = ctypes.string_at(address + offset * dtype.itemsize, size)
        found.append(np.ndarray(shape, dtype, data, strides=strides).copy())
    found += [arrays[position] for position in program.written]
    # LLVM defines only the low bit of a stored i1.
    return [np.array(a.view(np.uint8) & 1, bool) if a.dtype == np.bool_ else a for a in found]


@functools.cache
def pocl() -> tuple[Any, Any]:
    """pyopencl, and a queue on PoCL."""
    os.environ |= {"POCL_KERNEL_CACHE": "0", "POCL_DEVICES": "basic", "PYOPENCL_NO_CACHE": "1"}
    cl = importlib.import_module("pyopencl")
    [platform] = [p for p in cl.get_platforms() if p.name == "Portable Computing Language"]
    return cl, cl.CommandQueue(cl.Context(platform.get_devices()))


def with_pocl(programs: list[Program]) -> list[list[Array]]:
    cl, queue = pocl()
    launches = [program.launch for program in programs if program.launch]
    source = "".join(launch.opencl for launch in launches)
    built = cl.Program(queue.context, source).build(["-w", "-cl-opt-disable"])
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    found = []
    for program, launch in zip(programs, launches, strict=True):
        arguments = [
            cl.Buffer(queue.context, flags, hostbuf=array) if array.ndim else array[()]
            for array in program.inputs
        ]
        cl.Kernel(built, program.name)(queue, launch.global_size, launch.group_size, *arguments)
        written = [np.empty_like(program.inputs[position]) for position in program.written]
        for array, position in zip(written, program.written, strict=True):
            cl.enqueue_copy(queue, array, arguments[position])
        found.append(written)
    return found

"""Builds the kernels that IREE would send to Metal, as an executable for the Vulkan device.

mtlc compiles empty kernels with the interfaces of IREE's. Their SPIR-V is then replaced by IREE's,
and the manifest gets IREE's dispatches as its plan, so one runtime times both compilers.
"""

import importlib.metadata
import json
import re
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .iree_host import FILL_KERNEL, Host, Kernel, capture
from .programs import Program

TARGET = r"(#iree_gpu\.target<.*?max_workgroup_counts = \[.*?\]>>)"
APPLE_SIMD_WIDTH = 32

# From the SPIR-V specification.
HEADER_WORDS = 5
OP_EXECUTION_MODE, OP_CAPABILITY = 16, 17
LOCAL_SIZE = 17
SUBGROUP_CAPABILITIES = range(61, 69)


def build(program: Program, source: Path, mtlc: Path, executable: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        host = Host(program, host_code(source.read_text(), folder))
        modules = {
            name: next(Path(folder).glob(f"*_{name}.spv")).read_bytes() for name in host.kernels
        }

    kernels = [empty_kernel(name, host.kernels[name], spirv) for name, spirv in modules.items()]
    text = f"gpu.module @kernels {{{FILL_KERNEL}{''.join(kernels)}}}"
    flags = ["-x", "mlir", "--metallib", "never", "--emit", f"spirv={executable.with_suffix('')}"]
    subprocess.run(
        [mtlc, "compile", "-", "-o", executable, *flags], input=text, text=True, check=True
    )

    path = Path(f"{executable}.json")
    manifest = json.loads(path.read_text())
    manifest["functions"] = [host.plan()]
    for kernel in manifest["kernels"]:
        if spirv := modules.get(kernel["name"]):
            (executable.parent / kernel["spirv"]).write_bytes(spirv)
            del kernel["spirv_hash"]
            if any(words[0] in SUBGROUP_CAPABILITIES for words in operands(spirv, OP_CAPABILITY)):
                kernel["requires"]["simd_width"] = APPLE_SIMD_WIDTH
    path.write_text(json.dumps(manifest))


def compile_for_apple(source: str, *flags: str) -> str:
    """Compiles for Vulkan the kernels that IREE would send to Metal.

    IREE has no Vulkan target for Apple's GPUs, so another is given the description of Metal's.
    """
    early = "--compile-to=preprocessing"
    (apple,) = capture(TARGET, iree_compile(source, "--iree-hal-target-device=metal", early))
    vulkan = ["--iree-hal-target-device=vulkan", "--iree-vulkan-target=ampere"]
    retargeted, count = re.subn(TARGET, apple, iree_compile(source, *vulkan, early))
    if count != 1:
        raise ValueError(f"IREE's output describes {count} GPUs")
    return iree_compile(retargeted, "--compile-from=preprocessing", *flags)


def host_code(source: str, folder: str) -> str:
    """The kernels go into `folder`."""
    return compile_for_apple(
        source,
        "--compile-to=hal",
        # These two change only the host code, which then records its commands in the function.
        "--iree-hal-indirect-command-buffers=false",
        "--iree-hal-memoization=false",
        f"--iree-hal-dump-executable-binaries-to={folder}",
    )


def iree_compile(text: str, *flags: str) -> str:
    package = importlib.metadata.distribution("iree-base-compiler")
    program = str(package.locate_file("iree/compiler/_mlir_libs/iree-compile"))
    return subprocess.check_output([program, "-", *flags], input=text, text=True)


def empty_kernel(name: str, kernel: Kernel, spirv: bytes) -> str:
    types = ["memref<1xi32>"] * kernel.bindings + ["i32"] * kernel.constants
    arguments = ", ".join(f"%a{index}: {ty}" for index, ty in enumerate(types))
    x, y, z = next(mode[2:] for mode in operands(spirv, OP_EXECUTION_MODE) if mode[1] == LOCAL_SIZE)
    size = f"known_block_size = array<i32: {x}, {y}, {z}>"
    # IREE binds results last. The runtime orders dispatches by what their interfaces write.
    body = f"""%at = arith.constant 0 : index
        %zero = arith.constant 0 : i32
        memref.store %zero, %a{kernel.bindings - 1}[%at] : memref<1xi32>
        gpu.return"""
    return f"gpu.func @{name}({arguments}) kernel attributes {{{size}}} {{ {body} }}\n"


def operands(spirv: bytes, opcode: int) -> Iterator[tuple[int, ...]]:
    """Those of each instruction with this opcode."""
    words = struct.unpack(f"<{len(spirv) // 4}I", spirv)
    start = HEADER_WORDS
    while start < len(words):
        end = start + (words[start] >> 16)
        if words[start] & 0xFFFF == opcode:
            yield words[start + 1 : end]
        start = end

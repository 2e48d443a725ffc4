"""Builds a pipeline of each SPIR-V file that is named, and prints the driver's figures as JSON.

This runs under Mesa's libraries, in a process of its own, and needs only the standard library.
"""

import array
import ctypes
import json
import struct
import sys
from ctypes import byref, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

# From the Vulkan and SPIR-V headers.
APPLICATION, INSTANCE, QUEUE, DEVICE, MODULE, STAGE = 0, 1, 2, 3, 16, 18
COMPUTE_PIPELINE, PIPELINE_LAYOUT, SET_LAYOUT = 29, 30, 32
EXECUTABLE_FEATURES, EXECUTABLE, STATISTIC = 1000269000, 1000269003, 1000269004
VULKAN_1_3, COMPUTE, CAPTURE_STATISTICS = 1 << 22 | 3 << 12, 0x20, 0x40
UNIFORM_BUFFER, STORAGE_BUFFER, PUSH_CONSTANT_BYTES = 6, 7, 256
OP_ENTRY_POINT, OP_CAPABILITY, OP_VARIABLE, OP_DECORATE = 15, 17, 59, 71
BINDING, UNIFORM, COOPERATIVE_MATRIX = 33, 2, 6022
# A structure's type and `pNext`, a name, a description, the value's format, and the value.
STATISTIC_LAYOUT = struct.Struct("IP256s256sIQ")

vulkan = ctypes.CDLL("libvulkan.so.1")
# What the structures point to must outlive them.
kept: list[Any] = []


def place(data: bytes) -> int:
    kept.append(ctypes.create_string_buffer(data))
    return ctypes.addressof(kept[-1])


def info(kind: int, layout: str, *fields: Any, chain: int = 0) -> int:
    """The address of a Vulkan structure, whose further fields are laid out as by `struct`."""
    return place(struct.pack(f"IP{layout}0P", kind, chain, *fields))


def call(function: Any, *arguments: Any) -> None:
    """Plain integers are passed as addresses or handles."""
    if status := function(*(c_void_p(it) if isinstance(it, int) else it for it in arguments)):
        sys.exit(f"Vulkan fails with {status}")


def create(what: str, *arguments: Any) -> int:
    handle = c_uint64()
    call(vulkan[f"vkCreate{what}"], *arguments, None, byref(handle))
    return handle.value


def open_device() -> int:
    application = info(APPLICATION, "PIPII", 0, 0, 0, 0, VULKAN_1_3)
    instance = create("Instance", info(INSTANCE, "IPIPIP", 0, application, 0, 0, 0, 0))
    count, gpu = c_uint32(1), c_void_p()
    call(vulkan.vkEnumeratePhysicalDevices, instance, byref(count), byref(gpu))
    queue = info(QUEUE, "IIIP", 0, 0, 1, place(struct.pack("f", 1)))
    extensions = place(struct.pack("P", place(b"VK_KHR_pipeline_executable_properties")))
    features = info(EXECUTABLE_FEATURES, "I", 1)
    device = info(DEVICE, "IIPIPIPP", 0, 1, queue, 0, 0, 1, extensions, 0, chain=features)
    return create("Device", gpu, device)


def instructions(code: bytes) -> dict[int, list["array.array[int]"]]:
    """The operands of the instructions, by their opcodes."""
    words, start = array.array("I", code), 5
    found: dict[int, list[array.array[int]]] = {}
    while start < len(words):
        end = start + (words[start] >> 16)
        found.setdefault(words[start] & 0xFFFF, []).append(words[start + 1 : end])
        start = end
    return found


def figures(device: int, code: bytes) -> dict[str, int | str]:
    module = instructions(code)
    if any(it[0] == COOPERATIVE_MATRIX for it in module[OP_CAPABILITY]):
        return {"error": "Mesa has no cooperative matrices"}
    uniforms = {it[1] for it in module.get(OP_VARIABLE, []) if it[2] == UNIFORM}
    types = {
        it[2]: UNIFORM_BUFFER if it[0] in uniforms else STORAGE_BUFFER
        for it in module.get(OP_DECORATE, [])
        if it[1] == BINDING
    }
    bindings = b"".join(struct.pack("IIIIP", *binding, 1, COMPUTE, 0) for binding in types.items())
    buffers = info(SET_LAYOUT, "IIP", 0, len(types), place(bindings))
    sets = place(struct.pack("Q", create("DescriptorSetLayout", device, buffers)))
    constants = place(struct.pack("III", COMPUTE, 0, PUSH_CONSTANT_BYTES))
    arguments = info(PIPELINE_LAYOUT, "IIPIP", 0, 1, sets, 1, constants)
    layout = create("PipelineLayout", device, arguments)
    shader = create("ShaderModule", device, info(MODULE, "INP", 0, len(code), place(code)))
    stage = STAGE, 0, 0, COMPUTE, shader, place(module[OP_ENTRY_POINT][0][2:].tobytes()), 0
    fields = CAPTURE_STATISTICS, *stage, layout, 0, 0
    pipeline = create(
        "ComputePipelines", device, 0, 1, info(COMPUTE_PIPELINE, "I0PIPIIQPPQQi", *fields)
    )

    vulkan.vkGetDeviceProcAddr.restype = ctypes.CFUNCTYPE(ctypes.c_int, *[c_void_p] * 4)
    query = vulkan.vkGetDeviceProcAddr(c_void_p(device), b"vkGetPipelineExecutableStatisticsKHR")
    executable, count = info(EXECUTABLE, "QI", pipeline, 0), c_uint32()
    call(query, device, executable, byref(count), None)
    table = bytearray(STATISTIC_LAYOUT.pack(STATISTIC, 0, b"", b"", 0, 0) * count.value)
    call(query, device, executable, byref(count), byref(ctypes.c_char.from_buffer(table)))
    rows = STATISTIC_LAYOUT.iter_unpack(table)
    return {name.partition(b"\0")[0].decode(): value for _, _, name, _, _, value in rows}


if __name__ == "__main__":
    opened = open_device()
    print(json.dumps("ready"), flush=True)
    for path in sys.argv[1:]:
        print(json.dumps(figures(opened, Path(path).read_bytes())), flush=True)

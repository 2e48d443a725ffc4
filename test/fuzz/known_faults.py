"""The programs that a Vulkan driver is known to get wrong, from known_faults.toml."""

import ctypes
import functools
import hashlib
import tomllib
from pathlib import Path

from .program import Program

LIST = Path(__file__).with_suffix(".toml")

# From Vulkan's header: the `sType` of each structure that is used, and places in bytes.
APPLICATION_INFO, INSTANCE_CREATE_INFO = 0, 1
PROPERTIES_2, DRIVER_PROPERTIES = 1000059001, 1000196000
VERSION_1_2 = 1 << 22 | 2 << 12
DRIVER_NAME, DRIVER_INFO = 20, 276


def fingerprint(program: Program) -> str:
    """Changes with the program's text, its inputs, and the way it is compiled and launched."""
    digest = hashlib.sha256(program.source.encode())
    if program.shading:
        digest.update(repr((program.shading.threadgroups, program.shading.glslang_flags)).encode())
    if program.launch:
        digest.update(repr(program.launch.global_size).encode())
    for array in program.inputs:
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def reason(path: Path, driver: str, name: str, fingerprint: str) -> str | None:
    """What the list at `path` says about that very program on that very driver."""
    for fault in tomllib.loads(path.read_text()).get("fault", []):
        if fault["driver"] == driver and fault["programs"].get(name) == fingerprint:
            return str(fault["reason"])
    return None


@functools.cache
def driver() -> str:
    """The name and version of each driver that Vulkan's loader offers a device of."""
    vulkan, handle = ctypes.CDLL("libvulkan.so.1"), ctypes.c_void_p
    application = (ctypes.c_uint32 * 12)(APPLICATION_INFO, *[0] * 10, VERSION_1_2)
    request = (ctypes.c_uint64 * 8)(INSTANCE_CREATE_INFO, 0, 0, ctypes.addressof(application))
    instance, count, devices = handle(), ctypes.c_uint32(16), (handle * 16)()
    if vulkan.vkCreateInstance(request, None, ctypes.byref(instance)) != 0:
        return "no driver"
    vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), devices)
    names = []
    for device in devices[: count.value]:
        found = (ctypes.c_uint64 * 128)(DRIVER_PROPERTIES)
        start = ctypes.addressof(found)
        properties = (ctypes.c_uint64 * 128)(PROPERTIES_2, start)
        vulkan.vkGetPhysicalDeviceProperties2(handle(device), properties)
        name, version = (ctypes.string_at(start + at).decode() for at in [DRIVER_NAME, DRIVER_INFO])
        names.append(f"{name}, {version}")
    vulkan.vkDestroyInstance(instance, None)
    return " and ".join(names)

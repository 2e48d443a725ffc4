"""The lit suite. Run it with `cargo xtask lit [PATH...]`.

Commands: mtlc, mtlc-opt, mtlc-run, FileCheck, count, not, split-file, `exits STATUS COMMAND...`.
`-Dtools=DIR` takes mtlc's tools from another folder than target/release, and `-Doutput=DIR` puts
the tests' files elsewhere than in target/lit. `-Dcache=DIR` keeps mtlc's caches there.
README.md describes the layout and the devices.

Substitutions:
  %python              the Python of target/venv, with NumPy; it imports mtlc, and from test and
                       test/support
  %pytorch             likewise, a Python with PyTorch and transformers
  %root                the repository
  %tools               the folder of mtlc's tools and libraries
  %cache               the folder of the caches that the tests share
  %libmtlc-static      a C compiler's flags that link with libmtlc; also %libmtlc-shared
  %hatlib              a Python that has hatlib
  %cargo               cargo, with the user's toolchain and registry
  %rust-homes CMD      runs CMD, which may run cargo, with those
  %system-path         a PATH with the system's programs and none of the repository's or LLVM's
  %fake-xcrun CMD      runs CMD with the test double for xcrun on PATH, logging to %t.log
  %fake-windows-tools  likewise, with the double as metal.exe and its companions
  %host-xcrun CMD      runs CMD with the machine's own xcrun, if any; nothing else sees it
  %vulkan CMD          runs CMD with MTLC_TEST_DEVICE=vulkan, so that the helpers use lavapipe alone

Features for `REQUIRES:` are bazel, cargo, cmake (with Ninja), darwin, flatc, glslang, hatlib, iree,
metal, numpy, onnx, piglit, pocl, pytorch and vulkan, and these:
  matrices             the device has `simdgroup_matrix`, unless MTLC_MATRICES=0 says otherwise
  opencl               OpenCL's headers, a loader and clinfo are installed
  metal-double         the tools were built for tests, and so have the test double for Metal
"""

import atexit
import importlib.util
import mmap
import os
import runpy
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import lit.formats

tests = Path(__file__).resolve().parent
root = tests.parent
target = root / "target"
output = Path(lit_config.params.get("output", target / "lit")).absolute()

config.name = "mtlc"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test", ".py"]
config.excludes = ["Inputs", "lit.cfg.py"]
config.test_source_root = str(tests)
config.test_exec_root = str(output)

# The tests of one run share a home, so they share caches and leave the user's alone.
output.mkdir(parents=True, exist_ok=True)
home = Path(tempfile.mkdtemp(prefix="home-", dir=output))
atexit.register(shutil.rmtree, home, ignore_errors=True)


def without_apple_tools(folder: str) -> str:
    """`folder`, or a copy made of links if it holds Apple's tools, as /usr/bin does on a Mac."""
    hidden = {"xcrun", "metal.exe"}
    if not any(Path(folder, name).exists() for name in hidden):
        return folder
    copy = tempfile.mkdtemp(prefix="bin-", dir=home)
    for program in Path(folder).absolute().iterdir():
        if program.name not in hidden:
            Path(copy, program.name).symlink_to(program)
    return copy


device = os.environ.get("MTLC_TEST_DEVICE", "")
if device not in ["", "metal", "metal-double"]:
    lit_config.fatal(f"MTLC_TEST_DEVICE is `{device}`; the suite takes only metal and metal-double")
on_metal = device == "metal"
tools = Path(lit_config.params.get("tools", target / "release")).absolute()
own_folders = [
    str(tools),
    str(tests / "support"),
    str(Path(sys.executable).parent),
    str(target / "flatc/bin"),
    str(Path(os.environ["MLIR_SYS_220_PREFIX"], "bin")),
]
host_folders = os.get_exec_path()
folders = own_folders + (host_folders if on_metal else [*map(without_apple_tools, host_folders)])

config.environment.update(
    PATH=os.pathsep.join(folders),
    HOME=str(home),
    XDG_CACHE_HOME=lit_config.params.get("cache", str(home / ".cache")),
    PYTHONDONTWRITEBYTECODE="1",
    MLIR_SYS_220_PREFIX=os.environ["MLIR_SYS_220_PREFIX"],
    MTLC_DEVICE="cpu",
)
if on_metal:
    config.available_features.add("metal")
if os.environ.get("MTLC_MATRICES") != "0":
    config.available_features.add("matrices")
if (tools / "mtlc").exists():
    with open(tools / "mtlc", "rb") as file:
        if mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ).find(b"MTLC_METAL_DOUBLE") >= 0:
            config.available_features.add("metal-double")
if device:
    for name in ["MTLC_TEST_DEVICE", "MTLC_METAL_DOUBLE", "MTL_DEBUG_LAYER", "DEVELOPER_DIR"]:
        if name in os.environ:
            config.environment[name] = os.environ[name]
if "MTLC_CLANG" in os.environ:
    config.environment["MTLC_CLANG"] = os.environ["MTLC_CLANG"]


def with_path(folders: list[str]) -> str:
    return shlex.join(["env", "PATH=" + os.pathsep.join(folders)])


for double in ["fake-xcrun", "fake-windows-tools"]:
    prefix = with_path([str(tests / "support/doubles" / double), *folders])
    config.substitutions.append((f"%{double}", f"{prefix} FAKE_XCRUN_LOG=%t.log"))
system_libraries = ["-lpthread", "-ldl", "-lm"]
if sys.platform == "darwin":
    config.available_features.add("darwin")
    system_libraries = "-framework Metal -framework Foundation -framework CoreGraphics".split()
    system_libraries += ["-lobjc", "-liconv"]
rust_homes = [
    f"{name}={os.environ.get(name, Path.home() / default)}"
    for name, default in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")]
]
system_folders = [folder for folder in folders[len(own_folders) :] if "llvm" not in folder]
runpy.run_path(str(tests / "support/python_package.py"))["lay_out"](home / "package", tools)
# lit's own `cat` and `diff` would overwrite a PYTHONPATH in the environment.
python_path = os.pathsep.join([str(tests), str(tests / "support"), str(home / "package")])
pytorch = str(target / "pytorch/bin/python")
config.substitutions += [
    ("%cargo", shlex.join(["env", *rust_homes, "cargo"])),
    ("%rust-homes", shlex.join(["env", *rust_homes])),
    ("%hatlib", shlex.quote(str(target / "hatlib/bin/python"))),
    ("%system-path", shlex.quote(os.pathsep.join(system_folders))),
    ("%libmtlc-static", shlex.join([str(tools / "libmtlc.a"), *system_libraries])),
    ("%libmtlc-shared", shlex.join([f"-L{tools}", f"-Wl,-rpath,{tools}", "-lmtlc"])),
    ("%tools", shlex.quote(str(tools))),
    ("%cache", shlex.quote(config.environment["XDG_CACHE_HOME"])),
    ("%host-xcrun", with_path(own_folders + host_folders)),
    ("%python", shlex.join(["env", f"PYTHONPATH={python_path}", sys.executable])),
    ("%pytorch", shlex.join(["env", f"PYTHONPATH={python_path}", pytorch])),
    ("%vulkan", "env MTLC_TEST_DEVICE=vulkan"),
    ("%root", shlex.quote(str(root))),
]

programs = {
    "cargo": "cargo",
    "cmake": "cmake ninja",
    "flatc": "flatc",
    "glslang": "glslangValidator spirv-as",
    "iree": "iree-compile",
}
for feature, names in programs.items():
    if all(shutil.which(name, path=config.environment["PATH"]) for name in names.split()):
        config.available_features.add(feature)
for module in ["numpy", "onnx"]:
    if importlib.util.find_spec(module):
        config.available_features.add(module)

if (target / "bazel/bin/bazel-real").exists() and Path("/usr/share/bazel/rules/cc").exists():
    config.available_features.add("bazel")
for name in ["hatlib", "pytorch"]:
    if (target / name / "installed.txt").exists():
        config.available_features.add(name)
if importlib.util.find_spec("pyopencl") and Path("/etc/OpenCL/vendors/pocl.icd").exists():
    config.available_features.add("pocl")
if Path("/usr/include/CL/cl.h").exists() and shutil.which("clinfo"):
    config.available_features.add("opencl")
if (target / "piglit").exists():
    config.available_features.add("piglit")

# Tests expect lavapipe's limits, so the loader is shown no other driver.
lavapipe = os.pathsep.join(map(str, Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")))
if lavapipe and not device:
    config.environment.update(VK_DRIVER_FILES=lavapipe, VK_ICD_FILENAMES=lavapipe)
    config.available_features.add("vulkan")

# REQUIRES: bazel, onnx
# RUN: rm -rf %t && %python -m offline_bazel %t %python %s %t %tools
"""The rules for Bazel, beyond what the guide shows."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import follow_page
import numpy as np
import onnx

folder, tools = map(Path, sys.argv[1:])
follow_page.install(folder / "mtlc", tools)
shutil.copytree(Path(__file__).with_name("Inputs") / "bazel", folder / "work")
os.chdir(folder / "work")
outputs = Path("bazel-bin/pkg")

weights = np.arange(4096, dtype=np.float32) % 97
model = onnx.parser.parse_model(
    '<ir_version: 9, opset_import: ["": 18]> g (float[4096] x) => (float[4096] y) { y = Mul(x, w) }'
)
model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
onnx.save(model, "pkg/weighted.onnx", save_as_external_data=True, location="weighted.data")
for name in ["weighted.onnx", "weighted.data"]:
    shutil.copy(Path("pkg", name), "bad")
shutil.copy("pkg/weighted.data", "lib")
np.save("pkg/doubled.npy", 2 * weights)


def bazel(*arguments: str, status: int = 0) -> str:
    done = subprocess.run(["bazel", *arguments], stdout=-1, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, f"{arguments} ended with {done.returncode}:\n{done.stdout}"
    return done.stdout


def expect(text: str, *parts: str) -> None:
    for part in parts:
        assert part in text, f"{part!r} is not in:\n{text}"


def libraries(name: str) -> list[dict]:
    shown = subprocess.check_output(["mtlc", "inspect", "--json", outputs / name])
    return json.loads(shown)["executables"][0]["libraries"]


def built_files() -> dict[Path, bytes]:
    files = [*outputs.glob("*.mtl1*"), *outputs.glob("*.hat*"), *outputs.glob("*.h")]
    return {file: file.read_bytes() for file in files if file.suffix != ".params"}


# Includes of every kind, macros, generated sources, weights, and the libraries for C.
tests = bazel("test", "//pkg:all", "--spawn_strategy=sandboxed", "--test_output=errors")
expect(tests, "4 tests pass")
expect(bazel("run", "//pkg:app"), "store 3210\n", "weighted 192\n")
assert (outputs / "mixed.mtl1.safetensors").stat().st_size == 0

# The outputs hold no place, and are the same without the sandbox, where folders are links.
sandboxed = built_files()
assert len(sandboxed) == 14, list(sandboxed)
for file, content in sandboxed.items():
    assert folder.name.encode() not in content and b"execroot" not in content, file
    file.unlink()
expect(bazel("build", "//pkg:all", "--spawn_strategy=local"), " local.")
assert built_files() == sandboxed

# External weights and a tuning file are inputs.
(weights + 1).tofile("pkg/weighted.data")
expect(bazel("run", "//pkg:app"), "weighted 194\n")
Path("pkg/weighted.tuning").write_text("[a GPU]\n0123456789abcdef default\n")
expect(bazel("build", "//pkg:weighted"), "weighted.tuning:2:1: warning: the stale entry")

# So is all of clang, but only for languages that need it.
actions = bazel("aquery", "mnemonic(MtlcCompile, //pkg:mixed)")
expect(actions, "clang/bin/clang", "clang/resources/include/opencl-c.h", "lib/libclang-cpp")
assert "clang/" not in bazel("aquery", "mnemonic(MtlcCompile, //pkg:weighted)")

# What is not declared fails, in the sandbox and outside.
undeclared = ["build", "--keep_going", "//bad:undeclared"]
expect(
    bazel(*undeclared, "--spawn_strategy=sandboxed", status=1),
    "bad/hidden.cl:1:10: error: 'hidden.h' file not found",
    "cannot find `hidden.h`",
    "cannot read bad/hidden.tuning",
    "weighted.data",
)
expect(
    bazel(*undeclared, "--spawn_strategy=local", status=1),
    "cannot read bad/hidden.h: it is not a declared input",
    "cannot read bad/weighted.data: it is not a declared input",
    "cannot read bad/hidden.tuning: it is not a declared input",
)
assert not list(Path("bazel-bin/bad").glob("*.mtl1"))

# Tests fail for a wrong value and for a race, which is shown with its line.
expect(
    bazel("test", "//bad:wrong_test", "//bad:race_test", "--test_output=errors", status=3),
    "2 fail locally",
    "data race",
    "*out = get_global_id(0);",
)

# Apple's tools are used if the toolchain has them, for the target's system.
assert not any(library.get("metallib") for library in libraries("weighted.mtl1"))
expect(bazel("build", "//bad:metallib", status=1), "needs Apple's tools")
double, xcrun = follow_page.ROOT / "test/support/doubles/fake-xcrun/xcrun", folder / "bin/xcrun"


def install_xcode(state: str) -> None:
    command = (
        f"FAKE_XCRUN_STATE={state} FAKE_XCRUN_LOG='{folder}/log' '{sys.executable}' '{double}'"
    )
    xcrun.write_text(f'#!/bin/sh\n{command} "$@"\n')
    xcrun.chmod(0o755)


install_xcode("")
for_ios = ["build", "//pkg:weighted", "--platforms=//:ios", "--spawn_strategy=local"]
for_ios.append("--repo_env=DEVELOPER_DIR=/an Xcode")
bazel(*for_ios)
assert all(library["metallib"] for library in libraries("weighted.mtl1"))
expect((folder / "log").read_text(), "-sdk iphoneos metal")

# Other tools than the toolchain's must not fill the cache under its keys.
install_xcode("updated")
(outputs / "weighted.mtl1").unlink()
expect(bazel(*for_ios, status=1), "and this machine has 'Fake metal version 1.2.4")
bazel("shutdown")
bazel(*for_ios)

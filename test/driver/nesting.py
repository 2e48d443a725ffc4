# Deep nesting compiles or is refused, and never overflows the stack.
# RUN: %python %s %t

import subprocess
from pathlib import Path

from builds import build, enter_scratch_folder, kernel, module, stored_by

enter_scratch_folder()


def branches(depth: int) -> str:
    start = "%i = gpu.block_id x\n%first = arith.cmpi eq, %i, %zero : index\n"
    inside = "%two = arith.constant 2 : i32\nmemref.store %two, %out[%zero] : memref<1xi32>\n"
    return module([kernel("k", 1, more=start + "scf.if %first {\n" * depth + inside + "}" * depth)])


def refuses(name: str, message: str) -> None:
    command = ["mtlc", "compile", name, "-o", "k.mtl1"]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1 and f"error: {message}" in done.stderr, done


build(branches(190))
assert stored_by("k") == 2

Path("deep.mlir").write_text(branches(300))
subprocess.run(["mtlc-opt", "deep.mlir", "--emit-bytecode", "-o", "deep.mlirbc"], check=True)
for name in ["deep.mlir", "deep.mlirbc"]:
    refuses(name, "regions are nested over 200 deep")

MANY = 3_000_000
for text in [
    "module {" * MANY,
    "#a = " + "[" * MANY,
    "!t = " + "tuple<" * MANY,
    "#m = affine_map<(d0) -> (" + "- " * MANY + "d0)>",
]:
    Path("deep.mlir").write_text(text)
    refuses("deep.mlir", "brackets and operators are nested over 10000 deep")

# Just inside the limit, the parser has stack enough.
Path("deep.mlir").write_text("module {" * 9_990 + "}" * 9_990)
refuses("deep.mlir", "regions are nested over 200 deep")

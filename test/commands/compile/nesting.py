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


def host(depth: int) -> str:
    checks = "".join(f'scf.if %c{n} {{\ncf.assert %x, "{n}"\n' for n in range(depth))
    conditions = "".join(f", %c{n}: i1" for n in range(depth))
    return f"func.func @f(%t: tensor<i1>, %x: i1{conditions}) {{ {checks} {'}' * depth} return }}"


build(host(40))
assert "function f" in subprocess.check_output(["mtlc", "inspect", "out.mtl1"], text=True)
Path("deep.mlir").write_text(host(41))
refuses("deep.mlir", "a host function's control flow nests over 40 deep")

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

# Inputs that are too large, or that would grow, are refused within caps on memory and processor time.
# RUN: %python %s %t

import os
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

from builds import enter_scratch_folder, kernel, module

enter_scratch_folder()
COMPILE = ["mtlc", "compile", "-o/dev/null", "--metallib=never", "--cache-dir=cache"]


def says(command: list[str], message: str | None, gibibytes: int = 1, **options: Any) -> None:
    """With no message, the command must succeed."""

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_AS, (gibibytes << 30, gibibytes << 30))

    done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, **options)
    assert done.returncode == (0 if message is None else 1), (command, done.stderr[:2000])
    assert (message or "") in done.stderr and "internal" not in done.stderr, done.stderr[:2000]


def compiles(text: str, message: str | None, name: str = "in.mlir") -> None:
    Path(name).write_text(text)
    says([*COMPILE, name], message)


def chain(first: str, step: str, length: int) -> str:
    return first + "\n" + "".join(step.format(new=n + 1, old=n) + "\n" for n in range(length))


def body(code: str) -> str:
    return module([kernel("k", 1, more=code)])


for name in ["huge.mlir", "huge.mtl1", "huge.npy"]:
    with open(name, "wb") as sparse:
        sparse.truncate((16 << 30) + 1)
compiles(body(""), None)
TOO_LARGE = "it has 17179869185 bytes, and the limit is 16 GiB"
says([*COMPILE, "huge.mlir"], TOO_LARGE)
says(["mtlc", "inspect", "huge.mtl1"], TOO_LARGE)
says(["mtlc", "run", "huge.mtl1"], TOO_LARGE)
says(["mtlc", "run", "in.mlir", "--threadgroups=1", "--input=huge.npy"], TOO_LARGE)
os.truncate("huge.mlir", 8 << 30)
with open("/dev/zero") as endless:
    says([*COMPILE, "-"], "a stream must be shorter than 2 GiB", gibibytes=6, stdin=endless)
    if sys.platform == "linux":
        says(["mtlc-run", "-"], "out of memory", stdin=endless)
        says([*COMPILE, "huge.mlir"], "cannot read huge.mlir: out of memory")
for path in Path().glob("huge.*"):
    path.unlink()

many = "".join(f"gpu.func @k{n}() kernel {{ gpu.return }}\n" for n in range(65537))
compiles(module([many]), "the input has 65537 kernels, and the limit is 65536")

USES = body("%sum = arith.addi %value, %value {note = #a16} : i32")
compiles(chain("#a0 = [1]", "#a{new} = [#a{old}, #a{old}]", 15) + USES.replace("16", "15"), None)
for first, step in [
    ("#a0 = [1]", "#a{new} = [#a{old}, #a{old}]"),
    ("!t0 = i32", "!t{new} =\n  tuple<!t{old},\n  !t{old}> // twice"),
    ('#a0 = loc("a")', "#a{new} = loc(callsite(#a{old} at #a{old}))"),
]:
    compiles(chain(first, step, 60) + USES, "this alias expands to over 100000 others")
compiles(chain("#a0 = [1]", "#a{new} = [#a{old}]", 20_000) + USES, "nested over 10000 deep")

# Bytecode has no aliases, but shares its attributes as they do.
for text, message in [
    (chain("#a0 = [1]", "#a{new} = [#a{old}, #a{old}]", 15) + USES.replace("16", "15"), None),
    (
        chain("#a0 = [1]", "#a{new} = [#a{old}, #a{old}]", 60) + USES.replace("16", "60"),
        "4000000 parts",
    ),
    (chain("#a0 = [1]", "#a{new} = [#a{old}]", 10_001) + USES.replace("16", "10001"), "10000 deep"),
]:
    Path("in.mlir").write_text(text)
    subprocess.run(["mlir-opt", "in.mlir", "--emit-bytecode", "-o", "in.mlirbc"], check=True)
    says([*COMPILE, "in.mlirbc"], message)

CALL = "func.call @h{old}() : () -> ()"
helpers = chain(
    "func.func private @h0() {\n gpu.barrier\n return }",
    f"func.func private @h{{new}}() {{{{ {CALL}\n {CALL}\n return }}}}",
    200,
)
compiles(module([helpers, kernel("k", 1, more=CALL.format(old=200))]), "over 1000000 ops")
helpers = chain(
    "func.func private @h0() { return }",
    f"func.func private @h{{new}}() {{{{ {CALL}\n return }}}}",
    10_000,
)
compiles(module([helpers, kernel("k", 1, more=CALL.format(old=10_000))]), "calls nest over 10000")

compiles(body("%v = arith.constant dense<1> : vector<1000000000xi32>\n"
              "%i = gpu.thread_id x\n%x = vector.extract %v[%i] : i32 from vector<1000000000xi32>\n"
              "memref.store %x, %out[%zero] : memref<1xi32>"), "over 65536 elements")  # fmt: skip


def adding(shape: str) -> str:
    return f"""!t = tensor<{shape}xf32>
    func.func @f(%x: !t) -> !t {{
      %ones = arith.constant dense<1.0> : !t
      %y = arith.addf %x, %ones : !t
      return %y : !t
    }}"""


# A splat is never written out.
compiles(adding("2000000000"), None)
compiles(adding("200000000000"), "more than 2147483647 elements")
compiles(adding("x".join("1" * 64)), None)
compiles(adding("x".join("1" * 20_000)), "over 64 dimensions")


def wgsl(outside: str, inside: str, message: str | None) -> None:
    head = "@group(0) @binding(0) var<storage, read_write> o: array<u32>;"
    main = f"@compute @workgroup_size(1) fn main() {{ {inside} }}"
    compiles(head + outside + main, message, "in.wgsl")


def glsl(outside: str, inside: str, message: str) -> None:
    head = "#version 460\nlayout(local_size_x = 1) in; layout(binding = 0) buffer B { uint o[]; };"
    compiles(f"{head}{outside}void main() {{ {inside} }}", message, "in.comp")


STRUCTS = "struct S0 { a: u32 }", "struct S{new} {{ a: S{old}, b: S{old} }}"
ARRAYS = "const a0 = array(1u, 2u);", "const a{new} = array(a{old}, a{old});"
LEAF = "fn f0() { o[0] += 1u; }"
for outside, inside, message in [
    (chain(*STRUCTS, 27), "var s: S27;", "in.wgsl:20:8: error: `S19` is too complex"),
    (
        chain(*STRUCTS, 17) + "@group(0) @binding(1) var<storage, read_write> p: array<S17>;",
        "p[0] = p[1];",
        "131072 parts in one copy",
    ),
    (
        chain("alias T0 = u32;", "alias T{new} = array<T{old}, 1>;", 1000),
        "",
        "`T255` is too complex",
    ),
    ("", chain(*ARRAYS, 25), "`a19` is too complex"),
    ("\n".join(reversed(chain(*ARRAYS, 25).splitlines())), "", "`a25` is too complex"),
    (
        "",
        chain(*ARRAYS, 25).replace("const", "let") + "o[0] = a25" + "[o[1]]" * 26 + ";",
        "scalars in one constant",
    ),
    # A constant that is computed does not grow.
    (chain("const a0 = 1u;", "const a{new} = max(a{old}, a{old});", 1000), "o[0] = a1000;", None),
    (chain(LEAF, "fn f{new}() {{ f{old}(); f{old}(); }}", 60), "f60();", "with all calls inlined"),
    (chain(LEAF, "fn f{new}() {{ f{old}(); }}", 300), "f300();", None),
    (chain(LEAF, "fn f{new}() {{ f{old}(); }}", 2000), "f2000();", "calls in a chain"),
]:
    wgsl(outside, inside, message)
glsl(
    chain("struct S0 { uint a; };", "struct S{new} {{ S{old} a, b; }};", 27),
    "",
    "`S19` is too complex",
)


def spirv(step: str, length: int, message: str) -> None:
    head = "OpCapability Shader\nOpMemoryModel Logical GLSL450\n%t0 = OpTypeInt 32 0"
    Path("in.txt").write_text(chain(head, step, length))
    subprocess.run(["spirv-as", "in.txt", "-o", "in.spv"], check=True)
    says([*COMPILE, "in.spv"], message)


spirv("%t{new} = OpTypeStruct %t{old} %t{old}", 60, "members at any depth of one struct")
spirv("%t{new} = OpTypeStruct %t{old}", 300, "structs and arrays inside each other")

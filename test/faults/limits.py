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


def compiles(text: str, message: str | None) -> None:
    Path("in.mlir").write_text(text)
    says([*COMPILE, "in.mlir"], message)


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

# What --tuning makes of a file: variants for their GPUs, and messages about all else.
# REQUIRES: numpy
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np

CPU = "the CPU device"
SOURCE = """
func.func @{name}(%a: tensor<{n}x50xf32>, %b: tensor<50xf32>) -> tensor<{n}x50xf32> {{
  %e = tensor.empty() : tensor<{n}x50xf32>
  %wide = linalg.broadcast ins(%b : tensor<50xf32>) outs(%e : tensor<{n}x50xf32>) dimensions = [0]
  %r = linalg.add ins(%a, %wide : tensor<{n}x50xf32>, tensor<{n}x50xf32>)
                  outs(%e : tensor<{n}x50xf32>) -> tensor<{n}x50xf32>
  return %r : tensor<{n}x50xf32>
}}
"""


def mtlc(*arguments, status=0, **environment):
    done = subprocess.run(
        ["mtlc", *arguments], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == status, done.stderr
    return done.stderr


def build(tuning, source="f.mlir", status=0):
    Path("t.txt").write_bytes(tuning if isinstance(tuning, bytes) else tuning.encode())
    flags = ["--tuning=t.txt", "--metallib=never", "--depfile=f.d"]
    return mtlc("compile", source, "-o", "f.mtl1", *flags, status=status)


def tuned_gpus():
    return re.findall(r'"gpu": ?"(.*?)"', json.dumps(json.loads(Path("f.mtl1.json").read_text())))


def threads(*arguments):
    """Those of the kernel that runs, whose values are checked, and the messages."""
    flags = ["--device=cpu", "--input=a.npy", "--input=b.npy", "--expect=sum.npy"]
    log = mtlc("run", *arguments, *flags, MTLC_LOG="1")
    [count] = re.findall(r"dispatching .* threadgroups of \[(\d+)", log)
    return int(count), log


random = np.random.default_rng(0)
a, b = (random.standard_normal(shape, np.float32) for shape in [(30, 50), 50])
for name, array in [("a", a), ("b", b), ("sum", a + b)]:
    np.save(name, array)
Path("f.mlir").write_text(SOURCE.format(name="f", n=30))
mtlc("tune", "f.mlir", "--device=cpu", "-o", "found.txt")
[key] = re.findall(r"^[0-9a-f]{16}", Path("found.txt").read_text(), re.MULTILINE)

# Each GPU runs its own choice, and the default if it has none. An edit is no hit in the cache.
both = f"# mine\n[Apple M9]\n{key} threads=512\n\n[{CPU}] # here\n{key} threads=64 # why\n"
said = build(both)
assert said.startswith(f"note: t.txt is tuned for `Apple M9`, `{CPU}`; any other GPU"), said
assert tuned_gpus() == ["Apple M9", CPU] and threads("f.mtl1")[0] == 64
assert "t.txt" in Path("f.d").read_text()
executable = Path("f.mtl1").read_bytes()
build(both.replace("threads=64", "default"))
assert tuned_gpus() == ["Apple M9"] and threads("f.mtl1")[0] == 256

for saved in [
    "\ufeff" + both,
    both.replace("\n", "\r\n"),
    both.rstrip(),
    both.replace(" t", "\tt"),
]:
    build(saved.replace("[\tthe", "[the"))
    assert Path("f.mtl1").read_bytes() == executable

# `mtlc run` knows its device, so it can tell which entries are foreign.
count, said = threads("f.mlir", "--tuning=t.txt")
assert count == 64 and "t.txt:2:1: warning: foreign entries are ignored" in said, said
assert f"for `Apple M9`, and this device is `{CPU}`" in said

# A key outlives a new name and an edit elsewhere, but not a change of its dispatch.
Path("g.mlir").write_text(SOURCE.format(name="first", n=7) + SOURCE.format(name="renamed", n=30))
assert "warning" not in build(both, "g.mlir") and tuned_gpus() == ["Apple M9", CPU]
Path("g.mlir").write_text(SOURCE.format(name="f", n=31))
said = build(both, "g.mlir")
assert f"t.txt:3:1: warning: the stale entry `{key}` for `Apple M9` is ignored" in said, said
assert "the input has no such dispatch" in said and tuned_gpus() == []
said = build(f"[{CPU}]\n{key}.matrices threads=64\n")
assert "the dispatch has no such variant" in said and tuned_gpus() == [], said
for wrong in ["threads=48", "threads=4096", "threads=-1", "tile=32"]:
    said = build(f"[{CPU}]\n{key} {wrong}\n")
    assert "t.txt:2:1: warning: the stale entry" in said and "does not take these" in said, said
    assert tuned_gpus() == []

for damaged, message in [
    (f"{key} threads=64\n", "1:1: error: this entry is under no `[GPU]`"),
    ("[Apple M", "1:1: error: expected the name of a GPU"),
    (f"[a]\n{key[:9]}", "2:1: error: expected a dispatch's key"),
    ("[a]\n<<<<<<< HEAD\n", "2:1: error: expected a dispatch's key"),
    (f"[a]\n  {key}\n", "2:3: error: expected parameters"),
    (f"[a]\n{key} threads=\n", "2:18: error: expected NAME=VALUE"),
    (f"[a]\n{key} a=1 a=2\n", "2:22: error: `a` is set twice"),
    (f"[a]\n{key} a=1\n[b]\n[a]\n{key} a=2\n", "5:1: error: line 2 has an entry"),
    (b"[a]\n# \xff\n", "2:3: error: the tuning file is not UTF-8"),
    (both.encode("utf-16"), " error: the tuning file is UTF-16"),
]:
    said = build(damaged, status=1)
    assert said.startswith(f"t.txt:{message}"), said

# A search replaces no file of another kind, and no line but its own.
before = Path("t.txt").read_bytes()
assert "UTF-16" in mtlc("tune", "f.mlir", "--device=cpu", "-o", "t.txt", status=1)
assert Path("t.txt").read_bytes() == before
others = f"# mine\r\n[{CPU}]\r\n0123456789abcdef threads=64 # another's\r\n"
rest = f"\r\n[Apple M9]\r\n{key} threads=512\r\n"
Path("t.txt").write_bytes((others + rest).encode())
mtlc("tune", "f.mlir", "--device=cpu", "-o", "t.txt")
merged = Path("t.txt").read_bytes().decode()
assert re.fullmatch(f"{re.escape(others)}{key} [^\n]*\r\n{re.escape(rest)}", merged), merged

# With dynamic sizes, an entry is for those near the ones that were timed.
dynamic = SOURCE.format(name="f", n="?").replace("tensor.empty()", "tensor.empty(%n)")
size = "%zero = arith.constant 0 : index\n%n = tensor.dim %a, %zero : tensor<?x50xf32>\n"
Path("g.mlir").write_text(dynamic.replace("  %e =", f"{size}  %e ="))
mtlc("tune", "g.mlir", "--device=cpu", "--input=30x50xf32", "-o", "sized.txt")
[key] = re.findall(r"^([0-9a-f]{16})@64 ", Path("sized.txt").read_text(), re.MULTILINE)
said = build(
    f"[{CPU}]\n{key}@64 threads=64\n{key}@256 threads=128\n{key}@50 threads=32\n", "g.mlir"
)
assert said.count("the stale entry") == 1 and "t.txt:4:1" in said, said
for rows, expected in [(16, 256), (17, 64), (64, 64), (65, 128), (257, 256)]:
    np.save("a", np.resize(a, (rows, 50)))
    np.save("sum", np.resize(a, (rows, 50)) + b)
    assert threads("f.mtl1")[0] == expected, rows

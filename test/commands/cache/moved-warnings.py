# A warning that comes from the cache points at the line where its op is now.
# RUN: %python %s %t

import builds
from builds import enter_scratch_folder, kernel, module

enter_scratch_folder()


def text(gap: str = "", constant_at: str = "", shuffle_at: str = "") -> str:
    body = f"""%one = arith.constant 1 : i32
      %width = arith.constant 32 : i32 {constant_at}{gap}
      %other, %valid = gpu.shuffle xor %value, %one, %width : i32 {shuffle_at}"""
    return module([kernel("wide", 1, more=body)])


def rebuild(source: str) -> builds.Build:
    return builds.rebuild(source, "--gpu-family=mac2")


first = builds.build(text(), "--gpu-family=mac2")
assert first.messages.startswith("in.mlir:9:24: warning: `gpu.shuffle` spans 32 lanes")
whole = rebuild(text())
assert not whole.parsed and whole.messages.startswith("in.mlir:9:24: warning")

moved = rebuild("\n" + text(gap="\n\n"))
assert moved.compiled == 0 and moved.messages.startswith("in.mlir:12:24: warning")
assert "%valid = gpu.shuffle" in moved.messages

# Ops that shared a location no longer do, and an op gains one.
shared = 'loc("model.py":5:1)'
assert rebuild(text("", shared, shared)).messages.startswith("model.py:5:1: warning")
assert rebuild(text("", shared, 'loc("model.py":6:1)')).messages.startswith("model.py:6:1: warning")
assert rebuild(text("", "", "loc(unknown)")).messages.startswith("in.mlir:2:1: warning")
assert rebuild(text(gap="\n")).messages.startswith("in.mlir:10:24: warning")

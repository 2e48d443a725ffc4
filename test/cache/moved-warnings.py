# A warning that comes from the cache points at the line where its op is now.
# RUN: %python %s %t

from builds import build, enter_scratch_folder, kernel, module, rebuild

enter_scratch_folder()


def text(gap: str = "", compare_at: str = "", assert_at: str = "") -> str:
    body = f"""%i = gpu.block_id x
      %is_first = arith.cmpi eq, %i, %zero : index {compare_at}{gap}
      cf.assert %is_first, "one threadgroup" {assert_at}"""
    return module([kernel("checked", 1, more=body)])


assert build(text()).messages.startswith("in.mlir:9:7: warning: Metal cannot check an assertion")
whole = rebuild(text())
assert not whole.parsed and whole.messages.startswith("in.mlir:9:7: warning")

moved = rebuild("\n" + text(gap="\n\n"))
assert moved.compiled == 0 and moved.messages.startswith("in.mlir:12:7: warning")
assert "cf.assert" in moved.messages

# Ops that shared a location no longer do, and an op gains one.
shared = 'loc("model.py":5:1)'
assert rebuild(text("", shared, shared)).messages.startswith("model.py:5:1: warning")
assert rebuild(text("", shared, 'loc("model.py":6:1)')).messages.startswith("model.py:6:1: warning")
assert rebuild(text("", "", "loc(unknown)")).messages.startswith("in.mlir:2:1: warning")
assert rebuild(text(gap="\n")).messages.startswith("in.mlir:10:7: warning")

# A damaged entry is a miss, and is replaced. A cache that cannot be written fails no build.
# RUN: %python %s %t

import shutil
from pathlib import Path

from builds import build, distinct, enter_scratch_folder

enter_scratch_folder()
kernels = distinct(2)
good = build(kernels).files

for damage in [
    lambda content: b"",
    lambda content: content[: len(content) // 2],
    lambda content: content.replace(b"kernel void", b"kernel vojd"),
    lambda content: content + b"\0",
]:
    for entry in Path("cache/compiler").glob("?" * 64):
        entry.write_bytes(damage(entry.read_bytes()))
    result = build(kernels)
    assert (result.compiled, result.files, result.messages) == (1, good, "")
    assert not build(kernels).parsed

shutil.rmtree("cache")
Path("cache").write_text("a file, where the folder should be")
result = build(kernels, "--partition", "kernel")
assert result.messages.startswith("note: cannot write the cache in cache/compiler: ")
assert result.messages.count("\n") == 1 and len(result.executable["libraries"]) == 2

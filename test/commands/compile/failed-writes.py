# Outputs that cannot be written leave earlier ones as they were, and nothing else.
# RUN: %python %s %t

import os
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from faults import COMPILE, RUN, changing_nothing, fails, prepare

prepare()
SOURCE_ONLY = [*COMPILE, "--metallib=never", "--no-cache"]
LARGE_RUN = ["mtlc", "run", "copy.mlir", "--input=100000xi32=1", "--output=out/k.npy"]
Path("copy.mlir").write_text(
    "func.func @f(%x: tensor<?xi32>) -> tensor<?xi32> { return %x : tensor<?xi32> }"
)


def room_for(size: int) -> Callable[[], None]:
    """As on a disk that fills up, a write stops part of the way."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


fails(SOURCE_ONLY, "cannot write out/k.mtl1: File too large", preexec_fn=room_for(100))
fails(LARGE_RUN, "cannot write out/k.npy: File too large", preexec_fn=room_for(100_000))
fails([*RUN, "--no-cache", "--device=cpu"], "File too large", preexec_fn=room_for(100))
if os.path.exists("/dev/full"):
    # This is the last to be written, after a new folder and all other files are ready.
    emitting = [*SOURCE_ONLY, "--emit=msl=out/new/msl", "--depfile=/dev/full"]
    fails(emitting, "cannot write /dev/full: No space left")
    with open("/dev/full", "w") as full:
        fails(RUN[:-1], "cannot write standard output: No space left", stdout=full)

# A cache without room costs nothing but a note.
with changing_nothing():
    cached = ["mtlc", "compile", "new.mlir", "-o/dev/null", "--metallib=never", "--cache-dir=cache"]
    Path("cache").write_text("not a folder")
    assert "cache" in subprocess.run(cached, capture_output=True, text=True, check=True).stderr

reader, closed = os.pipe()
os.close(reader)
fails([*SOURCE_ONLY, "--depfile=-"], "Broken pipe", stdout=closed)
fails([*RUN, "--output=0=-"], "Broken pipe", stdout=closed)

for output in ["out/k.npy", "out/k.mtl1", "out/../out/k.mtl1.json"]:
    command = [*RUN[:4], "--input=out/k.npy", f"--output={output}"]
    fails(command, f"{output} is both an input and an output", status=2)

# Permissions do not bind root, so then another user runs a copy of the tool.
with tempfile.TemporaryDirectory(dir="/tmp") as public:
    os.chmod(public, 0o755)
    shutil.copytree("out", Path(public, "out"))
    for path in ["new.mlir", "copy.mlir", str(shutil.which("mtlc"))]:
        shutil.copy(path, public)
    os.chdir(public)
    os.chmod("out", 0o555)
    user = 65534 if os.geteuid() == 0 else None
    emitting = [*COMPILE[:3], "-o/dev/null", "--metallib=never", "--emit=msl=out/msl"]
    for command in [SOURCE_ONLY, emitting, LARGE_RUN]:
        fails(["./mtlc", *command[1:]], "Permission denied", user=user)
    os.chmod("out", 0o755)

# A reader that has gone changes no exit status into a crash.
# RUN: %python %s %t

import os
import subprocess
from pathlib import Path

from builds import distinct, enter_scratch_folder, module

enter_scratch_folder()
Path("good.mlir").write_text(module(distinct(1)))
Path("bad.mlir").write_text("broken")
reader, closed = os.pipe()
os.close(reader)


def status(command: str) -> int:
    return subprocess.call(["mtlc", *command.split()], stdout=closed, stderr=closed)


assert status("compile bad.mlir -o k.mtl1") == 1
assert status("compile good.mlir -o k.mtl1 --timing") == 0
assert status("compile good.mlir -o -") == 1
assert status("run good.mlir --threadgroups 1 --input 1xi32=0 --timing") == 0
Path("k.mtl1.json").write_text("a manifest that is worth a warning")
assert status("inspect k.mtl1") == 0
assert status("inspect missing.mtl1") == 1
assert status("cache") == 0
assert status("doctor") == 1
assert status("--help") == 0
assert status("--wrong") == 2

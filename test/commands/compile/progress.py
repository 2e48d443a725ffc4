# A long compile shows its progress on a terminal, and nowhere else. --timing names the stages.
# RUN: %fake-xcrun %python %s %t

import contextlib
import os
import pty
import subprocess
from pathlib import Path

from builds import distinct, enter_scratch_folder, module

enter_scratch_folder()
Path("in.mlir").write_text(module(distinct(2)))
COMMAND = ["mtlc", "compile", "in.mlir", "-o", "k.mtl1", "--no-cache", "--partition", "kernel"]
os.environ.update(TERM="xterm", FAKE_XCRUN_STATE="slow")

screen, terminal = pty.openpty()
compiler = subprocess.Popen(COMMAND, stderr=terminal)
os.close(terminal)
shown = b""
# Linux ends a terminal's output with an error.
with contextlib.suppress(OSError):
    while chunk := os.read(screen, 4096):
        shown += chunk
assert compiler.wait() == 0
assert b"] 1/2 partitions" in shown and shown.endswith(b"\x1b[2K"), shown

table = subprocess.run([*COMMAND, "--timing"], stderr=subprocess.PIPE, text=True, check=True)
*rows, last = table.stderr.splitlines()
stages = {name: float(time) for time, name in (row.split(" ms  ") for row in rows)}
assert {"parse", "mtlc-plan-partitions", "in SPIRV-Cross", "write the outputs"} <= stages.keys()
assert stages["Apple's tools"] >= 1200 and stages["in all, by the clock"] >= 600
assert last == "partitions from the cache: 0 of 2"

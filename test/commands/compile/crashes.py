# A crash in the compiler is an internal error with a reproducer. An input that causes one is a bug
# to mend, so the signal of a crash is sent to a compilation that waits for a tool.
# RUN: %python %s %t

import json
import os
import re
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

from faults import changing_nothing, prepare, started, wait_until, with_tools

CLANG = os.environ.get("MTLC_CLANG") or shutil.which("clang")
prepare()
os.rename("new.mlir", "it's new.mlir")


def crash(number: signal.Signals, *arguments: str) -> str:
    """Gives what mtlc said, and unpacks its reproducer."""
    command = ["mtlc", "compile", *arguments, "-o", "out/k.mtl1"]
    with changing_nothing(), open("it's new.mlir") as stdin:
        process = subprocess.Popen(
            command, env=with_tools("hangs"), stdin=stdin, stderr=subprocess.PIPE, text=True
        )
        wait_until(started, "the tool ran")
        process.send_signal(number)
        _, said = process.communicate(timeout=120)
        assert process.returncode == 1, said
        saved = re.search(r"the inputs and the command are saved in (.*?\.tar)", said)
        assert saved, said
        with tarfile.open(saved[1]) as archive:
            archive.extractall(number.name)
        os.remove(saved[1])
    return said


def reproduce(number: signal.Signals) -> None:
    """The script compiles the same kernels, wherever it is."""
    folder = Path(number.name, "mtlc-crash")
    (folder / "out").mkdir()
    assert f"crashed with {number.name}" in (folder / "reproduce.sh").read_text()
    subprocess.run(["sh", folder / "reproduce.sh"], stdin=subprocess.DEVNULL, check=True)
    assert len(json.loads((folder / "out/k.mtl1.json").read_text())["kernels"]) == 3


said = crash(signal.SIGSEGV, "it's new.mlir")
assert said.startswith("internal compiler error: mtlc crashed with SIGSEGV\nhelp: this is a bug")
reproduce(signal.SIGSEGV)

assert json.loads(crash(signal.SIGABRT, "-", "--diagnostics=json"))["kind"] == "internal"
reproduce(signal.SIGABRT)

# Included files are saved too: those beside a source, above it, and in a folder of `-I`.
for name, text in {
    "project/source/a.cl": '#include "../up.h"\nkernel void UP() {}',
    "project/source/b.comp": '#include "near/n.h"\nlayout(local_size_x = FAR) in; void main() {}',
    "project/source/near/n.h": '#include "far.h"',
    "project/up.h": "#define UP up",
    "project/library/far.h": "#define FAR 4",
    "project/last/c.cl": "kernel void c() {}",
}.items():
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text + "\n")
# clang runs in its source's folder. It now hangs only on the last input.
hanging = Path("bin/clang").rename("bin/hanging").absolute()
Path("bin/clang").write_text(
    f'#!/bin/sh\ncase "$PWD" in */last) exec "{hanging}";; esac\nexec "{CLANG}" "$@"\n'
)
Path("bin/clang").chmod(0o755)
inputs = [f"project/{name}" for name in ["source/a.cl", "source/b.comp", "last/c.cl"]]
crash(signal.SIGBUS, *inputs, f"-I{os.path.abspath('project/library')}", "--metallib=never")
shutil.rmtree("project")
reproduce(signal.SIGBUS)

# A crash in the compiler is an internal error with a reproducer. An input that causes one is a bug
# to mend, so the signal of a crash is sent to a compilation that waits for xcrun.
# RUN: %python %s %t

import json
import os
import re
import signal
import subprocess
import tarfile
from pathlib import Path

from faults import changing_nothing, prepare, started, wait_until, with_tools

prepare()
os.rename("new.mlir", "it's new.mlir")


def crash(number: signal.Signals, *arguments: str) -> str:
    """Gives what mtlc said, and unpacks its reproducer."""
    command = ["mtlc", "compile", *arguments, "-o", "out/k.mtl1"]
    with changing_nothing(), open("it's new.mlir") as stdin:
        process = subprocess.Popen(
            command, env=with_tools("hangs"), stdin=stdin, stderr=subprocess.PIPE, text=True
        )
        wait_until(started, "xcrun ran")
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

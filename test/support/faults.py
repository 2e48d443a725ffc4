"""A scratch folder with earlier outputs, and the proof that a command left all as it was."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from builds import distinct, enter_scratch_folder, module

COMPILE = ["mtlc", "compile", "new.mlir", "-o", "out/k.mtl1"]
RUN = ["mtlc", "run", "out/k.mtl1", "--threadgroups=1", "--input=1xi32=5", "--output=out/k.npy"]

# It starts a child of its own, notes both, and then acts as $FAULT says.
TOOL = """#!{python}
import os, signal, subprocess, sys, time
child = subprocess.Popen(["sleep", "600"])
with open({log!r}, "a") as log:
    print(os.getpid(), child.pid, file=log)
if os.environ["FAULT"] == "dies":
    os.kill(os.getpid(), signal.SIGKILL)
time.sleep(600)
"""


def prepare() -> None:
    """Leaves outputs in out/, an empty tmp/, `new.mlir` to compile, and faulty tools in bin/."""
    enter_scratch_folder()
    for folder in ["out", "tmp", "bin"]:
        os.mkdir(folder)
    os.environ["TMPDIR"] = os.path.abspath("tmp")
    Path("new.mlir").write_text(module(distinct(1)))
    subprocess.run([*COMPILE, "--metallib=never"], check=True)
    subprocess.run([*RUN, "--device=cpu"], check=True)
    Path("new.mlir").write_text(module(distinct(3)))
    for tool in [Path("bin/xcrun"), Path("bin/clang")]:
        tool.write_text(TOOL.format(python=sys.executable, log=os.path.abspath("started")))
        tool.chmod(0o755)


def with_tools(fault: str, **more: str) -> dict[str, str]:
    """An environment in which xcrun and clang hang or die."""
    path = os.pathsep.join([os.path.abspath("bin"), os.environ["PATH"]])
    clang = os.path.abspath("bin/clang")
    return {**os.environ, "PATH": path, "MTLC_CLANG": clang, "FAULT": fault, **more}


def wait_until(holds: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.01)


def started() -> list[str]:
    """The ids of the faulty tools and of their children."""
    return Path("started").read_text().split() if Path("started").exists() else []


def is_running(process: str) -> bool:
    state = subprocess.run(["ps", "-o", "stat=", "-p", process], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


@contextmanager
def changing_nothing() -> Iterator[None]:
    """Checks out/ and tmp/ afterwards, and that no tool is still running."""

    def contents() -> dict[Path, bytes | None]:
        paths = [*Path("out").rglob("*"), *Path("tmp").rglob("*")]
        return {path: path.read_bytes() if path.is_file() else None for path in paths}

    Path("started").unlink(missing_ok=True)
    before = contents()
    yield
    after = contents()
    assert after == before, [
        path for path in before | after if before.get(path, 0) != after.get(path, 0)
    ]
    wait_until(lambda: not any(map(is_running, started())), "the tools had ended")


def fails(command: list[str], message: str, status: int = 1, **options: Any) -> None:
    """The command says `message`, and changes nothing."""
    with changing_nothing():
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=120, **options)
        assert done.returncode == status and message in done.stderr, (done.returncode, done.stderr)

# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
# REQUIRES: cmake
"""Every path is either refused, or spelled so that Make and Ninja read it back."""

import os
import string
import subprocess
from pathlib import Path

MARKS = sorted(set(string.punctuation + " \t\x0b\x7fé") - {"/"})
NAMES = [form.format(mark) for mark in MARKS for form in ["{}name", "na{}me", "name{}"]]
NAMES += ["a[1].h", "lib(member)", "a (1).h", "~root", ".PHONY", ".c.o", "define", "export"]
NAMES += [f"a\\{mark}b" for mark in " #:$%\\"] + ["caf\udce9.h", "$(CC).h"]
ORDINARY = {f"na{mark}me" for mark in " #$%&'\"()+,-.:@[\\]{}~é"} | {"a (1).h", "caf\udce9.h"}
KERNEL = "gpu.module @m { gpu.func @k() kernel { gpu.return } }"


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="surrogateescape")


def touch(name: str, time: int) -> None:
    Path(name).touch()
    os.utime(name, (time, time))


def build(*arguments: str) -> bool:
    """Whether mtlc wrote `k.d`."""
    done = run("mtlc", "compile", "--depfile=k.d", "--metallib=never", *arguments)
    assert done.returncode == 0 or "a depfile has no way to spell" in done.stderr, done.stderr
    assert done.returncode in [0, 2], done.stderr
    return done.returncode == 0


def make() -> str:
    done = run("make", "--no-builtin-rules")
    assert done.returncode == 0 and not done.stderr, (Path("k.d").read_bytes(), done.stderr)
    return done.stdout


Path("k.mlir").write_text(KERNEL)
accepted = []
for name in NAMES:
    if build("k.mlir", f"-o=./{name}"):
        accepted.append(name)
        rules = run("make", "--no-builtin-rules", "-f", "k.d", "--print-data-base", "--question")
        assert f"\n{name}: k.mlir\n" in rules.stdout, name
assert set(accepted) >= ORDINARY, ORDINARY - set(accepted)

# As prerequisites: empty response files, and one header.
for name in accepted:
    Path(name).write_text("")
Path("k.cl").write_bytes(b'#include "caf\xe9.h"\nkernel void k(void) {}')
files = [f"@./{name}" for name in accepted if name != "caf\udce9.h"]
assert build("k.cl", "-o=out", *files)
Path("Makefile").write_text("out:\n\t@echo built\ninclude k.d\n")
for name in [*accepted, "k.cl", "out"]:
    touch(name, 100)
assert "up to date" in make()
for name in accepted:
    touch(name, 200)
    assert make() == "built\n", name
    os.remove(name)
    assert make() == "built\n", name
    touch(name, 100)

Path("build.ninja").write_text(
    "rule copy\n  command = cp k.d n.d; touch out\n  depfile = n.d\n  deps = gcc\nbuild out: copy\n"
)
assert run("ninja").returncode == 0
read = {line[4:] for line in run("ninja", "-t", "deps").stdout.split("\n")[1:]}
# Ninja 1.11 takes these three for separators.
assert read >= {name for name in accepted if not set(name) & set("&'\"")}, read

Path("se;mi.h").write_text("#define V 1")
Path("k.cl").write_text('#include "se;mi.h"\nkernel void k(global int *a) { a[0] = V; }')
assert not build("k.cl", "-o=out")

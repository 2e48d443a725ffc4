# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Includes, encodings, and outputs that depend on nothing but the sources."""

import re
import shutil
import subprocess
from pathlib import Path

MAIN = """#include "near.h"
#include <far.h>
// café
kernel void first(global int *a) { a[0] = NEAR; }
kernel void größe(global int *a) { a[0] = far(a[0]); }
"""
FAR = "constant int table[] = {5, 6};\nint far(int n) { return table[n]; }\n"


def mtlc(*arguments: str, folder: str = ".", status: int = 0) -> str:
    done = subprocess.run(["mtlc", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def build(*arguments: str, folder: str = ".") -> tuple[bytes, bytes]:
    out = Path("k.mtl1").absolute()
    mtlc("compile", *arguments, "-o", str(out), folder=folder)
    return out.read_bytes(), Path("k.mtl1.json").read_bytes()


source, headers = Path('one/my "$ source'), Path("one/headers")
source.mkdir(parents=True)
headers.mkdir()
(source / "k.cl").write_text(MAIN, "utf-8")
(source / "near.h").write_text("#define NEAR 1\n")
(headers / "far.h").write_text(FAR)
flags = [str(source / "k.cl"), "-I", str(headers)]

# From another folder, with the headers somewhere else.
shutil.copytree(source, "two")
shutil.copytree(headers, "two/deep/er")
embedded = build(*flags, "-g3")
assert embedded == build("k.cl", "-Ideep/er", "-g3", "--no-cache", folder="two")
assert FAR.encode() in embedded[0] and b"headers" not in embedded[0]
assert re.search(r"location +k.cl:5", mtlc("inspect", "k.mtl1"))

plain = build(*flags, "--depfile=k.d", "--emit=ir=k.mlir")
assert re.search(r"source/near.h\s.*one/headers/far.h", Path("k.d").read_text(), re.DOTALL)
assert build("k.mlir")[0] == plain[0]
call = ["--function=größe", "--global-size=1", "--input=1xi32=1"]
assert mtlc("run", "k.mtl1", *call) == "1xi32=6\n"

odd = MAIN.replace("\n", "\r\n").encode().replace("é".encode(), "é".encode("latin-1"))
Path("two/k.cl").write_bytes(b"\xef\xbb\xbf" + odd)
Path("two/near.h").write_bytes(b"\xef\xbb\xbf/* \xe9 */ #define NEAR \\\r\n 1\r\n")
assert build("two/k.cl", "-I", str(headers)) == plain

# A changed include is noticed, and only the kernel that uses it is compiled again.
(headers / "far.h").write_text(FAR.replace("6", "7"))
mtlc("compile", *flags, "-o", "k.mtl1", "--partition=kernel", "--timing")
(headers / "far.h").write_text(FAR.replace("6", "8"))
timing = mtlc("compile", *flags, "-o", "k.mtl1", "--partition=kernel", "--timing")
assert "1 of 2" in timing, timing
assert mtlc("run", "k.mtl1", *call) == "1xi32=8\n"

for text, message in [
    ("int far(int n) {\n  return m;\n}", "far.h:2:10: error: use of undeclared identifier 'm'"),
    ("int far(int n) {\n  return printf(0);\n}", "far.h:2:10: error: the format of `printf`"),
]:
    (headers / "far.h").write_text(text)
    lines = mtlc("compile", *flags, "-o", "k.mtl1", status=1).splitlines()
    assert lines[0].startswith(f"one/headers/{message}") and lines[1] == text.splitlines()[1], lines

missing = mtlc("compile", flags[0], "-o", "k.mtl1", status=1)
assert f"{flags[0]}:2:10: error: 'far.h' file not found" in missing and "with -I" in missing

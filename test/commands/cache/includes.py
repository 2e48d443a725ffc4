# OpenCL C and GLSL are cached whole, for as long as each `#include` would find the same bytes.
# RUN: %python %s %t

import subprocess
from pathlib import Path

from builds import enter_scratch_folder

SOURCES = {
    "src/k.cl": """#include "outer.h"
__attribute__((reqd_work_group_size(1, 1, 1)))
kernel void k(global int *out) { out[0] = VALUE; }
""",
    "src/k.comp": """#version 450
#include "outer.h"
layout(local_size_x = 1) in;
layout(binding = 0) buffer Out { int data[]; };
void main() { data[0] = VALUE; }
""",
}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def build(source):
    """The value that the kernel stores, and whether the compiler parsed it."""
    flags = ["-Ifirst", "-Isecond", "--depfile=k.d", "--cache-dir=cache", "--metallib=never"]
    command = ["mtlc", "compile", source, "-o", "k.mtl1", "--timing", *flags]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 0, done.stderr
    run = ["mtlc", "run", "k.mtl1", "--threadgroups=1", "--input=1xi32=0", "--device=cpu"]
    return int(subprocess.check_output(run).split(b"=")[1]), " ms  parse\n" in done.stderr


def check(value):
    for source in SOURCES:
        assert build(source) == (value, True), source
        depfile = Path("k.d").read_text()
        assert build(source) == (value, False), source
        assert Path("k.d").read_text() == depfile and "value.h" in depfile


enter_scratch_folder()
for name, text in SOURCES.items():
    write(name, text)
write("second/outer.h", '#include "deep/value.h"\n')
write("second/deep/value.h", "#define VALUE 1\n")
check(1)

# An edit that keeps the size.
write("second/deep/value.h", "#define VALUE 2\n")
check(2)

# A new file hides one in a later folder, and then one appears beside the source.
write("first/outer.h", '#include "deep/value.h"\n#undef VALUE\n#define VALUE 3\n')
check(3)
write("src/outer.h", '#include "deep/value.h"\n')
check(2)
write("src/deep/value.h", "#define VALUE 4\n")
check(4)
Path("src/deep/value.h").unlink()
check(2)

# clang does not list a file that is only asked about.
asks = '#if __has_include("maybe.h")\n#define VALUE 6\n#else\n#define VALUE 5\n#endif\n'
write("src/outer.h", asks)
assert build("src/k.cl") == (5, True)
write("first/maybe.h", "")
assert build("src/k.cl") == (6, True)

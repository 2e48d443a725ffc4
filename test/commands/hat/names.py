# REQUIRES: hatlib
# RUN: %python %s %t %hatlib
"""Any name of a kernel or of the package is harmless text, and calls the right kernel."""

import subprocess
import sys
import tomllib
from pathlib import Path

import builds

builds.enter_scratch_folder()
NAMES = [
    *"a.b a_b a__b main new free exp memcpy NULL TOML size_t mtlc_call _ 1 arg0 items".split(),
    *[
        "'''",
        '"""',
        "*/ x /*",
        "// x\\",
        "??/",
        'R"(',
        "%s%n",
        "\u00e9\u202e\U0001f600",
        "\x7f\x1b",
    ],
    *["\n#endif\n#error\n", '"]\n[evil]\nx = "', "a" * 300, "a" * 301, "a_b_last_error"],
]
STEM = 'a "b",$(x)\''


def spelled(name):
    return '"' + "".join(f"\\{byte:02X}" for byte in name.encode()) + '"'


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


kernels = [builds.kernel(spelled(name), number) for number, name in enumerate(NAMES)]
Path("in.mlir").write_text(builds.module(kernels))
emit = [f"--emit=hat={STEM}/{STEM}.hat", "--emit=c-header=embedded.h"]
run("mtlc", "compile", "in.mlir", "-o", "k.mtl1", "--quiet", "--partition=module", *emit)

path = Path(STEM, f"{STEM}.hat")
hat = tomllib.loads(path.read_text(encoding="ascii"))
in_c = {each["auxiliary"]["export"]: key for key, each in hat["functions"].items()}
assert sorted(in_c) == sorted(NAMES) and len(hat["device_functions"]) == len(NAMES)
assert (in_c["a_b"], in_c["free"]) == ("a_b", "free_")

Path("k.hat").write_bytes(path.read_bytes())
calls = "".join(f'{in_c[name]}(&word, one); printf("%d ", word);\n' for name in NAMES)
Path("main.c").write_text(f"""\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "k.hat"
#include "embedded.h"
int main(void) {{ int32_t word; const int64_t one[3] = {{1, 1, 1}}; {calls} return 0; }}
""")
library = [f"{STEM}/{hat['dependencies']['link_target']}", "-Xlinker", "-rpath", "-Xlinker", STEM]
expected = [str(number) for number in range(len(NAMES))]
for compiler in [["cc", "-std=c99"], ["clang++", "-xc++", "-std=c++20"]]:
    run(*compiler, "-Wall", "-Wpedantic", "-Werror", "main.c", "-xnone", *library, "-o", "main")
    assert run("./main").split() == expected

script = """
import sys, hatlib, numpy as np
functions, word = hatlib.load(sys.argv[1])[1], np.zeros(1, np.int32)
for name in sys.argv[2:]:
    functions[name](word, np.array([1, 1, 1]))
    print(word[0])
"""
assert run(*sys.argv[2:], "-c", script, path, *map(in_c.get, NAMES)).split() == expected

# Sixteen compilers share a cache that is too small for them, and half of them are killed midway.
# RUN: %python %s %t

import signal
import subprocess
from pathlib import Path

from builds import distinct, enter_scratch_folder, files, kernel, module

enter_scratch_folder()
VARIANTS = 4


def start(variant: int, output: str, *flags: str) -> subprocess.Popen:
    command = ["mtlc", "compile", f"{variant}.mlir", "-o", output, "--metallib", "never"]
    command += ["--partition", "kernel", "--cache-dir", "cache", "--cache-limit", "1"]
    return subprocess.Popen([*command, *flags], stderr=subprocess.PIPE)


def entries() -> set[Path]:
    return set(Path("cache/compiler").glob("?" * 64))


expected = []
for variant in range(VARIANTS):
    own = [kernel(f"own{number}", 1000 * (variant + 1) + number) for number in range(50)]
    Path(f"{variant}.mlir").write_text(module(distinct(50) + own))
    assert start(variant, "cold.mtl1", "--no-cache").wait() == 0
    expected.append(files("cold.mtl1"))

compilers = [start(number % VARIANTS, f"{number}.mtl1") for number in range(16)]
# Each victim dies once the cache has changed again, so that the kills fall among the writes.
for victim in compilers[8:]:
    seen = entries()
    while victim.poll() is None and entries() == seen:
        pass
    victim.kill()

statuses = [compiler.wait() for compiler in compilers]
assert statuses[:8] == [0] * 8 and -signal.SIGKILL in statuses[8:], statuses
for number, compiler in enumerate(compilers):
    right, written = expected[number % VARIANTS], files(f"{number}.mtl1")
    assert compiler.stderr.read() == b""
    assert written == right if compiler.returncode == 0 else written.items() <= right.items()

for variant in range(VARIANTS):
    assert start(variant, "after.mtl1").wait() == 0
    assert files("after.mtl1") == expected[variant]

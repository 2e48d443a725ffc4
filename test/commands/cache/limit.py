# The cache stays within --cache-limit, and keeps what is new.
# RUN: %python %s %t

from pathlib import Path

from builds import build, enter_scratch_folder, kernel

enter_scratch_folder()
FLAGS = ["--partition", "kernel", "--cache-limit", "1"]


def kernels(batch: int) -> list[str]:
    return [kernel(f"k{number}", 100 * batch + number) for number in range(60)]


for batch in range(6):
    build(kernels(batch), *FLAGS)
    entries = Path("cache/compiler").glob("?" * 64)
    assert sum(-(-entry.stat().st_size // 4096) for entry in entries) * 4096 <= 1 << 20
assert build(kernels(5)[::-1], *FLAGS).compiled == 0
assert build(kernels(0), *FLAGS).compiled == 60

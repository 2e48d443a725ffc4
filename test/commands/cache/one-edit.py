# Editing one of 200 kernels, so that all later lines shift, sends one partition to Apple's tools.
# RUN: %fake-xcrun %python %s %t

import os
from pathlib import Path

from builds import build, distinct, enter_scratch_folder, kernel

enter_scratch_folder()
log = Path(os.environ["FAKE_XCRUN_LOG"])


def counted(kernels: list[str], *flags: str):
    """A build, and how often it had `metal` compile a library."""
    log.write_text("")
    result = build(kernels, "--metallib", "always", *flags)
    calls = [line for line in log.read_text().splitlines() if " metal " in line and " -c " in line]
    # The first call is the probe.
    return result, len(calls) - 1


kernels = distinct(200)
first, calls = counted(kernels)
assert calls == len(first.partitions) >= 13
assert max(len(each["members"]) for each in first.partitions.values()) <= 16

again, calls = counted(kernels)
assert calls == 0 and not again.parsed and again.files == first.files

kernels[3] = "// A new comment.\n\n" + kernel("k3", 1003)
edited, calls = counted(kernels)
assert calls == 1
libraries = zip(first.executable["libraries"], edited.executable["libraries"], strict=True)
changed = [ordinal for ordinal, (old, new) in enumerate(libraries) if old != new]
assert changed == [edited.executable["pipelines"][3].get("library_ordinal", 0)]

cold, calls = counted(kernels, "--no-cache")
assert calls == len(first.partitions) and cold.files == edited.files

_, calls = counted(kernels[::-1])
assert calls == 0

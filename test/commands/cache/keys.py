# Whatever can change an output is in the keys, and nothing else is in a partition's.
# RUN: %fake-xcrun %python %s %t

import os
import shutil
from pathlib import Path

from builds import build, distinct, enter_scratch_folder, kernel, module, rebuild

enter_scratch_folder()
kernels = distinct(2)
assert build(kernels).compiled == 1

for flags in ["--math fast", "--platform ios", "--msl-version 3.1", "--gpu-family mac2", "-g 3"]:
    assert rebuild(kernels, *flags.split()).compiled == 1, flags
for flags in ["-g 0", "--container iree", "--partition module", "--threadgroup-size 8"]:
    result = rebuild(kernels, *flags.split())
    assert result.parsed and result.compiled == 0, flags
assert not build(kernels, "-j", "3", "--cache-limit", "99").parsed

# Lines and sources that -g 3 embeds are those of the new text.
assert rebuild("\n\n" + module(kernels), "-g", "3").compiled == 0

# Apple's tools: their flags and their version.
tools = ["--metallib", "always"]
for flags in [[], ["--min-os", "14"], ["-g", "2"]]:
    assert rebuild(kernels, *tools, *flags).compiled == 1, flags
assert build(kernels, *tools).compiled == 0
os.environ["FAKE_XCRUN_STATE"] = "updated"
assert build(kernels, *tools).compiled == 1

# A helper, a global's value, and the blob behind a resource.
call = "func.call @helper(%out) : (memref<1xi32>) -> ()"
TEXT = module([
    'memref.global "private" constant @table : memref<1xi32> = dense_resource<blob>\n',
    'memref.global "private" constant @other : memref<1xi32> = dense<77>\n',
    """func.func @helper(%out: memref<1xi32>) {
      %i = gpu.block_id x
      %table = memref.get_global @table : memref<1xi32>
      %other = memref.get_global @other : memref<1xi32>
      %a = memref.load %table[%i] : memref<1xi32>
      %b = memref.load %other[%i] : memref<1xi32>
      %c = arith.addi %a, %b : i32
      memref.store %c, %out[%i] : memref<1xi32>
      return
    }
    """,
    kernel("caller", 1, more=call),
    kernel("bystander", 2),
])  # fmt: skip
TEXT += '{-# dialect_resources: { builtin: { blob: "0x0400000005000000" } } #-}\n'
apart = ["--partition", "kernel"]
assert build(TEXT, *apart).compiled == 2
for old, new in [("addi", "muli"), ("<77>", "<78>"), ("05000000", "06000000")]:
    assert rebuild(TEXT.replace(old, new), *apart).compiled == 1, new

# Another build of mtlc: a copy whose build id differs in one bit. Only an ELF file is patched.
program = bytearray(Path(shutil.which("mtlc")).read_bytes())
if program.startswith(b"\x7fELF"):
    note = b"\3\0\0\0GNU\0"
    program[program.index(note) + len(note)] ^= 1
    Path("other").mkdir()
    Path("other/mtlc").write_bytes(program)
    Path("other/mtlc").chmod(0o755)
    os.environ["PATH"] = os.path.abspath("other") + os.pathsep + os.environ["PATH"]
    assert build(kernels).compiled == 1
    shutil.rmtree("other")

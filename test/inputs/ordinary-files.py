# Files as other systems and editors save them give what the clean ones do, in every language.
#
# REQUIRES: numpy
# RUN: %python %s %t

import os
import subprocess
from pathlib import Path

import numpy as np
from builds import enter_scratch_folder

enter_scratch_folder()

# Each doubles its buffer. A continued line and a last comment are where line ends matter most.
SOURCES = {
    "mlir": """gpu.module @m {
  // größer
  gpu.func @main(%x: memref<4xi32>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
    %i = gpu.thread_id x
    %v = memref.load %x[%i] : memref<4xi32>
    %w = arith.addi %v, %v : i32
    memref.store %w, %x[%i] : memref<4xi32>
    gpu.return
  }
} // the end
""",
    "cl": """#include "twice é.h"
// größer
__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void twice(global int *x) { x[get_global_id(0)] = TWICE(x[get_global_id(0)]); } // the end
""",
    "metal": """#include "twice é.h"
// größer
[[required_threads_per_threadgroup(4, 1, 1)]]
kernel void twice(device int *x, uint i [[thread_position_in_grid]]) { x[i] = TWICE(x[i]); } // end
""",
    "wgsl": """@group(0) @binding(0) var<storage, read_write> x: array<i32, 4>;
// größer
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) { x[i] *= 2; } // the end
""",
    "comp": """#version 450
#include "twice é.h"
// größer
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { int x[4]; };
void main() { x[gl_LocalInvocationIndex] = TWICE(x[gl_LocalInvocationIndex]); } // the end
""",
}
HEADER = "#ifndef TWICE\n#define TWICE(v) \\\n  (2 * (v))\n#endif\n"
SAVINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "a byte order mark": lambda text: text.encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip().encode(),
    "all three": lambda text: text.rstrip().replace("\n", "\r\n").encode("utf-8-sig"),
}
FOLDER = Path("Übung 1 $(x) 'ü' 日本")
FOLDER.mkdir()
(FOLDER / "tmp dir").mkdir()
os.environ["TMPDIR"] = str((FOLDER / "tmp dir").absolute())


def compiled(source: Path, *flags: str) -> bytes:
    command = ["mtlc", "compile", source, "-o-", "-g0", "--metallib=never", "--no-cache", *flags]
    return subprocess.check_output(command)


def doubles(program: Path) -> None:
    """Runs it with NumPy files of awkward names, and compiles for the CPU in an awkward folder."""
    given, saved = FOLDER / "größe=1 a.NPY", FOLDER / "результат 1.NPY"
    with open(given, "wb") as file:
        np.save(file, np.array([1, -2, 3, 4], ">i4"))
    saved.unlink(missing_ok=True)
    values = [f"--input={given}", f"--output={saved}", f"--cache-dir={FOLDER}/cache"]
    subprocess.run(["mtlc", "run", program, "--threadgroups=1", *values], check=True)
    assert np.load(saved).tolist() == [2, -4, 6, 8], program


for extension, text in SOURCES.items():
    Path("twice é.h").write_text(HEADER)
    Path(f"k.{extension}").write_text(text)
    clean = compiled(Path(f"k.{extension}"))
    source = FOLDER / f"mein kernel é.{extension.upper()}"
    for name, save in SAVINGS.items():
        (FOLDER / "twice é.h").write_bytes(save(HEADER))
        source.write_bytes(save(text))
        assert compiled(source) == clean, f"{extension} with {name}"
    doubles(source)

subprocess.run(["mtlc-opt", "k.mlir", "--emit-bytecode", "-o", FOLDER / "é 1.MLIRBC"], check=True)
assert compiled(FOLDER / "é 1.MLIRBC") == compiled(Path("k.mlir"))
compiled(Path("k.comp"), f"--emit=spirv={FOLDER}")
doubles(next(FOLDER.glob("*.spv")).rename(FOLDER / "é 1.SPV"))

# A checkout may change the line ends of a manifest, and an editor add a mark.
executable = FOLDER / "é 1.MTL1"
subprocess.run(["mtlc", "compile", "k.mlir", "-o", executable, "--metallib=never"], check=True)
manifest = Path(f"{executable}.json")
manifest.write_bytes(SAVINGS["all three"](manifest.read_text()))
doubles(executable)
assert "4xi32" in subprocess.check_output(["mtlc", "inspect", executable], text=True)

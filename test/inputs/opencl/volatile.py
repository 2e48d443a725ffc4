# RUN: %python %s %S/Inputs/volatile.cl %t
# REQUIRES: numpy
"""`volatile` accesses of every width give their values, and are seen without a barrier."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from opencl_runs import Program, zeros

program = Program(*sys.argv[1:3])
check = program.check

# Neighbours share words, and the arrays end inside one.
types = [np.uint8, np.int16, np.float16, np.int64]
arrays = [np.arange(7).astype(dtype) for dtype in types]
arrays[3] += 2**32 - 3
check("widths", 7, arrays, {number: array * 2 + 1 for number, array in enumerate(arrays)})

record = np.dtype([("tag", "u1"), ("wide", "i8"), ("pair", "i2", 2)], align=True)
records = np.array([(1, -(2**40), (3, 4)), (0, 0, (0, 0))], record)
vectors = np.arange(8, dtype=np.int8)
expected = {0: records[[0, 0]], 1: [4, 5, 6, 7, 4, 9, 6, 7]}
check("aggregates", 1, [records, vectors], expected)

# Each of these kernels has a work-item that waits for another. Lavapipe limits loops, so the wait
# must not depend on when one of its threads starts.
os.environ["LP_NUM_THREADS"] = "1"
for name, dtype in [("uchar", np.uint8), ("short", np.int16), ("half", np.float16)]:
    check(f"wait_{name}", 2, [zeros(2, dtype)], {0: [5, 7]})
check("wait_record", 2, [zeros(4, np.int16)], {0: [5, 0, 6, 0]})

# A GPU may answer a plain load from a register or a stale cache, so none must be left.
for kernel in ["widths", "aggregates", "wait_uchar", "wait_short", "wait_half", "wait_record"]:
    inspect = ["mtlc", "inspect", next(iter(program.files.values())), f"--msl={kernel}"]
    msl = subprocess.check_output(inspect, text=True)
    accesses = re.findall(r".*(?:\.data_0|[&= ]\w+_\d+)\[(?!1\];).*", msl)
    plain = [line for line in accesses if "atomic_" not in line]
    assert accesses and not plain, plain

torn = Path(sys.argv[2], "torn.cl")
torn.write_text("""kernel void k(volatile global ulong *flag) {
  if (get_global_id(0)) *flag = -1;
  else while (!*flag) {}
}""")
command = ["mtlc", "compile", str(torn), "-o", str(torn.with_suffix(".mtl1"))]
done = subprocess.run(command, capture_output=True, text=True)
assert done.returncode == 1, done.stderr
assert "torn.cl:3:16: error: the kernel tests this `volatile` value" in done.stderr, done.stderr

# The benchmark of hand-written kernels checks values before it times them, and judges the times.
# REQUIRES: glslang, numpy, pocl, vulkan
# RUN: rm -rf %t && %python -m bench.handwritten.prepare --bundle %t --mtlc %tools/mtlc \
# RUN:   --mtlc-run %tools/mtlc-run scan hash_lookup
# RUN: sed 's/thread - gap/thread/' %S/../handwritten/kernels/scan.wgsl > %t/wrong.wgsl
# RUN: mtlc compile -q %t/wrong.wgsl -o %t/builds/scan.wgsl@wrong.mtl1 --emit spirv=%t/builds/wrong
# RUN: not %python %t --small --opencl-device cpu --seconds 0.01 2>&1 | FileCheck %s
# RUN: %python %s

# CHECK-NOT: fails
# CHECK: error: scan.wgsl@wrong fails, or gives wrong values
# CHECK-NOT: fails
# CHECK: | scan | OpenCL C | {{[0-9.]+}} | {{[0-9.]+}} |
# CHECK-NEXT: | scan | GLSL | {{[0-9.]+}} | [[UNCHECKED:[0-9.]+]] |
# CHECK-NEXT: | scan | gpu dialect | {{[0-9.]+}} | [[UNCHECKED]] |
# CHECK-NEXT: | scan | WGSL | {{[0-9.]+}} | [[UNCHECKED]] |
# CHECK-NEXT: | scan | WGSL wrong | nan | [[UNCHECKED]] | nan |
# CHECK-EMPTY:
# CHECK-NEXT: the geometric mean of 2 is {{[0-9.]+}} (goal 1.05), and of the 1 held out {{[0-9.]+}}
# CHECK: FAIL: variants without a time: scan.wgsl@wrong

import math

from bench.handwritten.builds import Build, sources
from bench.handwritten.problems import PROBLEMS
from bench.handwritten.report import Row, goals

assert {source.stem for source in sources()} == set(PROBLEMS)
assert 3 * sum(Build(name, "cl").is_held_out for name in PROBLEMS) >= len(PROBLEMS)


def verdicts(form, *ratios):
    return [is_met for is_met, _ in goals([Row(Build("scan", form), it, 1.0) for it in ratios])]


assert verdicts("cl", 1.49, 0.7) == [True, True]
assert verdicts("cl", 1.51, 0.7) == [True, False]
assert verdicts("cl", 1.06, 1.05) == [False, True]
assert verdicts("cl", math.nan, 0.1) == [False, False]
for form in ["wgsl", "comp", "mlir"]:
    assert verdicts(form, 1.14, 0.5) == [True]
    assert verdicts(form, 1.16, 0.5) == verdicts(form, math.nan) == [False]

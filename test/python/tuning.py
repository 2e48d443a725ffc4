# `tune` writes a file that `compile` uses, and raises what the command reports.
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
import warnings
from pathlib import Path
from unittest import TestCase

import numpy as np

import mtlc

raises = TestCase().assertRaisesRegex
SOURCE = """
func.func @twice(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.addf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}"""
x = np.arange(300, dtype=np.float32)
with raises(mtlc.Error, "has dynamic sizes"):
    mtlc.tune(SOURCE, output="twice.tuning")
with raises(mtlc.CompileError, "<stdin>:3:") as caught:
    mtlc.tune(SOURCE.replace("addf", "addi"), output="twice.tuning")
assert caught.exception.line == 3
with raises(mtlc.Error, "expected \\?xf32, got 1x2xf32"):
    mtlc.tune(SOURCE, output="twice.tuning", arguments=[[[0.5, 1]]])

# A busy machine may not finish a call in the time, so the limit grows until one does.
for seconds in [3, 12, 60]:
    with warnings.catch_warnings(action="ignore"):
        mtlc.tune(SOURCE, output="twice.tuning", arguments=[x], seconds=seconds)
    if "twice_dispatch_0" in Path("twice.tuning").read_text():
        break
assert "[the CPU device]" in Path("twice.tuning").read_text()
with warnings.catch_warnings(action="error"):
    assert (mtlc.compile(SOURCE, tuning="twice.tuning")(x) == 2 * x).all()
assert mtlc.compile(SOURCE).benchmark(x, seconds=0.01).bytes == 2 * x.nbytes

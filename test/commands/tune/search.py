# `mtlc tune`: its arguments, its time limit, and what a search that is ended leaves.
# REQUIRES: numpy, vulkan
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %root/docs/examples

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

PRODUCT = """
func.func @product(%a: tensor<{m}x{k}xf32>, %b: tensor<{k}x{n}xf32>, %c: tensor<{m}x{n}xf32>)
    -> tensor<{m}x{n}xf32> {{
  %r = linalg.matmul ins(%a, %b : tensor<{m}x{k}xf32>, tensor<{k}x{n}xf32>)
                     outs(%c : tensor<{m}x{n}xf32>) -> tensor<{m}x{n}xf32>
  return %r : tensor<{m}x{n}xf32>
}}
"""
LOGARITHM = """
func.func @logarithm(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %r = linalg.log ins(%a : tensor<64x64xf32>) outs(%a : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %r : tensor<64x64xf32>
}
"""
VULKAN = ["--device=vulkan", "--gpu-family=mac2"]


def mtlc(*arguments, status=0):
    done = subprocess.run(["mtlc", *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def keys(path):
    return re.findall(r"^[0-9a-f]{16}\S*", Path(path).read_text(), re.MULTILINE)


Path("both.mlir").write_text(PRODUCT.format(m="?", k=37, n=29) + LOGARITHM)
for flags, status, message in [
    (["--function=product"], 2, "argument 0 of `product` has dynamic sizes; pass --input"),
    (["--input=8x37xf32"], 2, "say with --function"),
    (["--function=missing"], 1, "there is no function `missing`"),
    (["--function=product", "--input=8x3xf32", "--input=37x29xf32", "--input=f32"], 1, "input 0"),
    (["--seconds=0"], 2, "expected a positive number of seconds"),
    (["-o=nowhere/t.txt"], 1, "its folder does not exist"),
    (["-o=both.mlir"], 2, "both an input and an output"),
]:
    flags += [] if flags[0].startswith("-o") else ["-o=t.txt"]
    said = mtlc("tune", "both.mlir", *VULKAN, *flags, status=status)
    assert message in said and not Path("t.txt").exists(), said
said = mtlc("tune", f"{sys.argv[1]}/scale.wgsl", *VULKAN, "-o=t.txt", status=1)
assert "there is nothing to tune" in said, said

# Made-up arguments are tame enough for a logarithm, and every candidate is tried.
said = mtlc("tune", "both.mlir", *VULKAN, "-o=t.txt")
assert re.search(r"of 1 dispatches are tuned, after [45] candidates", said), said
assert said.count("warning") == 1 and "a function is left out: argument 0 of `product`" in said
said = mtlc(
    "tune", "both.mlir", *VULKAN, "-o=t.txt", "--function=logarithm", "--input=64x64xf32=-1"
)
assert "no finite value to check candidates by" in said, said

# A search that is killed has saved its entries, and they give right values for similar sizes too.
inputs = ["--function=product", "--input=40x37xf32", "--input=37x29xf32", "--input=40x29xf32=1"]
search = subprocess.Popen(["mtlc", "tune", "both.mlir", *VULKAN, *inputs, "-o=t.txt"])
while len(keys("t.txt")) < 2:
    assert search.poll() is None
    time.sleep(0.02)
time.sleep(1)
search.send_signal(signal.SIGTERM)
assert search.wait() in [-signal.SIGTERM, 0] and sorted(os.listdir()) == ["both.mlir", "t.txt"]
random = np.random.default_rng(0)
a, b, c = (random.standard_normal(shape, np.float32) for shape in [(33, 37), (37, 29), (33, 29)])
for name, array in [("a", a), ("b", b), ("c", c), ("r", a @ b + c)]:
    np.save(name, array)
inputs = ["--function=product", "--input=a.npy", "--input=b.npy", "--input=c.npy"]
said = mtlc("run", "both.mlir", *VULKAN, *inputs, "--tuning=t.txt", "--expect=r.npy", "--atol=1e-4")
assert "warning" not in said, said

# A product in parts is several kernels, which are checked and timed as one.
stated = "split = 4, stream = 0, tile_m = 16, tile_n = 16, block_m = 4, block_n = 4, tile_k = 16"
deep = PRODUCT.format(m=16, k=256, n=16)
Path("deep.mlir").write_text(deep.replace("matmul", f"matmul {{mtlc.schedule = {{{stated}}}}}"))
said = mtlc("tune", "deep.mlir", *VULKAN, "-o=deep.txt")
assert "of 1 dispatches are tuned, after 2 candidates" in said and "warning" not in said, said

# One call of this takes the CPU device many minutes.
Path("long.mlir").write_text(PRODUCT.format(m=8192, k=8192, n=8192))
said = mtlc("tune", "long.mlir", "--device=cpu", "--seconds=0.5", "-o=long.txt")
assert "the time ran out before one call had ended" in said and keys("long.txt") == [], said

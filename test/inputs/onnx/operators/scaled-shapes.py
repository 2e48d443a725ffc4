# The host scales shapes, also in double, so no kernel computes them.
#
# REQUIRES: numpy, onnx
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

from onnx_models import check, floats

for name, number in ("float", 1), ("double", 11):
    model = f"""(float[n, m] x) => (float[?, ?] y) <{name}[2] scales = {{0.7, 0.5}}, int64[2] zeros = {{0, 0}}> {{
        sizes = Shape (x)
        real = Cast <to = {number}> (sizes)
        scaled = Mul (real, scales)
        whole = Floor (scaled)
        ends = Cast <to = 7> (whole)
        y = Slice (x, zeros, ends)
    }}"""
    # 90 times 0.7 is just under 63 in double, and not in float.
    manifest = check(model, [floats(90, 5)])
    assert len(manifest["kernels"]) == 1, manifest["kernels"]

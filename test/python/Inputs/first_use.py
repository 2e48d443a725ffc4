"""Runs an ONNX model and a WGSL kernel, and prints where the package is."""

import sys

import numpy as np

import mtlc

classes = mtlc.compile("model.onnx")(features=np.load("input.npy"))
np.testing.assert_allclose(classes, np.load("expected.npy"), rtol=1e-4, atol=1e-6)

values = np.arange(64, dtype=np.float32)
mtlc.compile(f"{sys.argv[1]}/scale.wgsl").main.dispatch(values, threadgroups=1)
assert values.tolist() == list(range(0, 128, 2))
print(mtlc.__file__)

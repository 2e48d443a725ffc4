"""Writes a small ONNX model, an input for it, and the output that onnxruntime gives."""

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]

model = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["": 17]>
    classifier (float[batch, 16] features) => (float[batch, 4] classes) {
        product = MatMul(features, weights)
        scores = Add(product, bias)
        classes = Softmax(scores)
    }""")
random = np.random.default_rng(0)
for name, shape in [("weights", (16, 4)), ("bias", (4,))]:
    values = random.standard_normal(shape, np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
onnx.save(model, "model.onnx")

features = random.standard_normal((3, 16), np.float32)
[classes] = onnxruntime.InferenceSession("model.onnx").run(None, {"features": features})
np.save("input.npy", features)
np.save("expected.npy", classes)

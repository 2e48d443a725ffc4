# tm_tensor.attention gives what PyTorch's scaled_dot_product_attention does.
#
# REQUIRES: numpy
# RUN: %python %s

import numpy as np
from tensor_runs import Sum, check, exact, floats


def attention(q, k, v, mask=None, scale=None, **options):
    logits = exact(q) @ exact(k).swapaxes(1, 2) * (scale or q.shape[2] ** -0.5)
    if mask is not None:
        logits += np.where(mask, 0, -np.inf) if mask.dtype == bool else mask
    # A query that sees no key gets zeros.
    shares = np.exp(logits) / np.maximum(np.exp(logits).sum(2, keepdims=True), 1e-300)
    expected = Sum((shares @ v).astype(v.dtype), shares @ abs(v) * 4)
    inputs = [q, k, v] + ([] if mask is None else [mask])
    names, types = ", ".join(["%a", "%b", "%c", "%d"][: len(inputs)]), "$A, $B, $C, $D"
    body = f"""%r = tm_tensor.attention {f"{{scale = {scale} : f64}}" if scale else ""}
        ins({names} : {types[: len(names)]}) outs(%zeros : $R) -> $R"""
    check(body, inputs, expected, **options)


q, k, v = floats(2, 9, 16), floats(2, 20, 16), floats(2, 20, 8)
sees = floats(2, 9, 20) > 0
sees[1, 4] = False
attention(q, k, v, sees, dynamic=True)
attention(*(it.astype(np.float16) for it in [q, k, v, floats(2, 9, 20)]), scale=0.5)

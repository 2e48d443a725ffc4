# Matrix products and convolutions, on sizes that tiles divide, that they do not, and dynamic ones.
#
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tensor_runs import Sum, check, exact, floats, generic, integers, summed

MATMUL = "%r = linalg.matmul ins(%a, %b : $A, $B) outs(%zeros : $R) -> $R"
MAC = "%p = arith.mulf %x, %y : f32\n%v = arith.addf %acc, %p : f32"


def product(spec, a, b, schedules="contraction", **options):
    maps = " ".join(",".join(part) or "_" for part in spec.replace("->", ",").split(","))
    body = generic(maps, ["%a:$A", "%b:$B"], "%zeros:$R", MAC)
    expected = summed(lambda a, b: np.einsum(spec, a, b), a, b)
    check(body, [a, b], expected, schedules=schedules, **options)


for m, k, n in [
    (4, 4, 4),
    (64, 32, 128),
    (37, 19, 43),
    (36, 20, 44),
    (1500, 9, 1400),
]:
    product("mk,kn->mn", floats(m, k), floats(k, n))
for m, k, n in [(36, 20, 44), (37, 19, 43), (70, 1, 1), (5, 0, 8), (0, 3, 8)]:
    product("mk,kn->mn", floats(m, k), floats(k, n), dynamic=True)
product("km,nk->mn", floats(24, 40), floats(52, 24))
product("mk,kn->nm", floats(33, 16), floats(16, 20))
product("bmk,kn->bmn", floats(3, 10, 36), floats(36, 12))
product("mbk,knb->mnb", floats(9, 3, 7), floats(7, 10, 3))
product("bhmk,bhnk->bmhn", floats(2, 3, 12, 8), floats(2, 3, 20, 8), dynamic=True)
product("mjk,kjn->mn", floats(17, 3, 8), floats(8, 3, 12))
product("k,kn->n", floats(300), floats(300, 70), schedules="matrix_vector")
product("mk,kn->mn", floats(300, 24), floats(24, 7), schedules="matrix_vector")
product("m,n->mn", floats(9), floats(14), schedules="elementwise")

# Few results and a great depth: two stages, with and without terms left over.
SPLIT = "partial_contraction contraction_sum"
product("mk,kn->mn", floats(40, 4096), floats(4096, 40), SPLIT)
product("bmk,nk->bmn", floats(2, 9, 4099), floats(13, 4099), SPLIT)

# The initial value counts, and so do the types.
a, b, c = floats(21, 18), floats(18, 24), floats(21, 24)
expected = summed(lambda a, b, c: a @ b + c, a, b, c)
check(MATMUL.replace("%zeros", "%c"), [a, b, c], expected, schedules="contraction")
a, b = floats(8, 3000, dtype=np.float16) + 1, floats(3000, 8, dtype=np.float16) + 1
check(MATMUL, [a, b], (exact(a) @ exact(b)).astype(np.float16))
for given, result in [(np.int8, np.int32), (np.int8, np.int8), (np.int64, np.int64)]:
    a, b = integers(19, 24, dtype=given), integers(24, 36, dtype=given)
    if given == np.int64:
        a <<= 33
    check(MATMUL, [a, b], (a.astype(np.int64) @ b).astype(result), schedules="contraction")
a, b = integers(10, 12, dtype=np.int8), integers(12, 9, dtype=np.int8)
body = "%r = linalg.quantized_matmul ins(%a, %b, %c, %d : $A, $B, i32, i32) outs(%zeros : $R) -> $R"
expected = (a.astype(np.int32) - 3) @ (b.astype(np.int32) + 5)
check(body, [a, b, np.int32(3), np.int32(-5)], expected, schedules="contraction")

# An infinity must not meet the zeros that fill a ragged tile.
a, b = np.abs(floats(5, 7)), np.abs(floats(7, 6))
a[4, 6], b[6, 5] = np.inf, np.inf
check(MATMUL, [a, b], exact(a) @ b)

# Producers and consumers fuse, and an intermediate result can leave the dispatch too.
a, b, bias = floats(30, 20), floats(28, 20), floats(28)
body = """
  %flipped = tensor.empty() : tensor<20x28xf32>
  %bt = linalg.transpose ins(%b : $B) outs(%flipped : tensor<20x28xf32>) permutation = [1, 0]
  %s = linalg.matmul ins(%a, %bt : $A, tensor<20x28xf32>) outs(%zeros : $R) -> $R"""
relu = "%t = arith.addf %x, %y : f32\n%v = arith.maximumf %t, %zero : f32"
body += generic("i,j j -> i,j", ["%s:$S", "%c:$C"], "%empty:$R", relu)
raw = summed(np.matmul, a, b.T)
biased = Sum(np.maximum(raw.value + bias, 0), raw.magnitudes + abs(bias))
check(body, [a, b, bias], biased, raw, schedules="contraction")


def windows(x, axes, size, stride=1, dilation=1):
    """For each position along `axes`, its window as the last axes."""
    view = sliding_window_view(exact(x), [(size - 1) * dilation + 1] * len(axes), axes)
    steps = [slice(None, None, stride if axis in axes else 1) for axis in range(x.ndim)]
    return view[(*steps, *[slice(None, None, dilation)] * len(axes))]


def convolution(op, x, w, spec, axes, stride=1, dilation=1, **options):
    rank = f"vector<{len(axes)}xi64>"
    steps = f"strides = dense<{stride}> : {rank}, dilations = dense<{dilation}> : {rank}"
    body = f"%r = linalg.{op} {{{steps}}} ins(%a, %b : $A, $B) outs(%zeros : $R) -> $R"
    expected = summed(lambda x, w: np.einsum(spec, windows(x, axes, 3, stride, dilation), w), x, w)
    check(body, [x, w], expected, **{"schedules": "convolution"} | options)


NCHW = "nchwij,fcij->nfhw"
convolution("conv_2d_nchw_fchw", floats(2, 5, 11, 13), floats(6, 5, 3, 3), NCHW, (2, 3))
convolution("conv_2d_nchw_fchw", floats(1, 8, 17, 17), floats(16, 8, 3, 3), NCHW, (2, 3), 2, 2)
x, w = floats(2, 3, 10, 10), floats(5, 3, 3, 3)
convolution("conv_2d_nchw_fchw", x, w, NCHW, (2, 3), dynamic=True)
x, w = floats(2, 9, 12, 8), floats(3, 3, 8, 12)
convolution("conv_2d_nhwc_hwcf", x, w, "nhwcij,ijcf->nhwf", (1, 2), stride=2)
x, w = floats(1, 2, 6, 7, 8), floats(4, 2, 3, 3, 3)
convolution("conv_3d_ncdhw_fcdhw", x, w, "ncdhwijk,fcijk->nfdhw", (2, 3, 4))
x, w = floats(2, 3, 4, 9, 9), floats(5, 3, 4, 3, 3)
convolution("conv_2d_ngchw_fgchw", x, w, "ngchwij,fgcij->ngfhw", (3, 4))
x, w = floats(2, 12, 12, 7), floats(3, 3, 7)
spec = "nhwcij,ijc->nhwc"
convolution("depthwise_conv_2d_nhwc_hwc", x, w, spec, (1, 2), 2, schedules="thread_reduction")

x, w = floats(1, 130, 6, 6), floats(8, 130, 3, 3)
convolution("conv_2d_nchw_fchw", x, w, NCHW, (2, 3), schedules=None)

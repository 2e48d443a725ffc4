# Reductions along each axis, for each combiner, alone and in chains.
#
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

import numpy as np
from tensor_runs import Sum, check, exact, floats, generic, integers

ANSWERS = {"addf": np.add, "addi": np.add, "muli": np.multiply, "xori": np.bitwise_xor}
ANSWERS |= {"maximumf": np.maximum, "minnumf": np.fmin, "maxsi": np.maximum, "ori": np.bitwise_or}
# Earlier stages and variants come last among the kernels.
ROWS = "threadgroup_reduction"
SPLIT = f"partial_reduction {ROWS}"


def reduce(combiner, x, axes, schedules, **options):
    """Reduces `x` into initial values that are not the combiner's identity."""
    init = np.asarray(np.take(x, 0, axes[-1]) if x.size else x.sum(axis=tuple(axes)))
    for axis in axes[-2::-1] if x.size else []:
        init = np.asarray(np.take(init, 0, axis))
    ufunc, wide = ANSWERS[combiner], exact(x) if x.dtype.kind == "f" else x
    expected = np.asarray(ufunc(init, ufunc.reduce(wide, tuple(axes), wide.dtype))).astype(x.dtype)
    if combiner == "addf":
        expected = Sum(expected, abs(init) + abs(wide).sum(tuple(axes)))
    body = f"%r = linalg.reduce {{ arith.{combiner} }} ins(%a : $A) outs(%b : $B)"
    check(f"{body} dimensions = {axes}", [x, init], expected, schedules=schedules, **options)


reduce("addf", floats(45, 3), [1], "thread_reduction")
reduce("addf", floats(45, 24), [1], "simd_reduction")
reduce("addf", floats(5000, 128), [1], "simd_reduction")
reduce("addf", floats(7, 1001), [1], "threadgroup_reduction")
reduce("addf", floats(7, 1001), [1], "threadgroup_reduction", flags=["--gpu-family", "mac2"])
reduce("addf", floats(45, 24), [1], "threadgroup_reduction", flags=["--gpu-family", "mac2"])
reduce("addf", floats(301, 45), [0], "column_reduction")
reduce("addf", floats(5, 70, 6, 20), [1, 3], "threadgroup_reduction")
reduce("addf", floats(100003) + 1, [0], SPLIT)
reduce("addf", floats(3, 50001) + 1, [1], SPLIT)
reduce("addf", floats(9001, 40), [0], "partial_reduction column_reduction")
reduce("addf", floats(40000, dtype=np.float16) / 2 + 1, [0], None)
for shape in [(9, 260), (9, 261), (37, 128), (37, 129), (3, 1), (4, 0), (0, 4), (2, 999)]:
    reduce("addf", floats(*shape), [1], ROWS, dynamic=True)
for shape in [(70, 33), (3001, 33), (0, 5)]:
    reduce(
        "addf",
        floats(*shape),
        [0],
        "column_reduction",
        dynamic=True,
    )
reduce("maximumf", floats(3001, 5), [0], None, dynamic=True)
for length in [7, 50001]:
    reduce("addf", floats(length) + 1, [0], ROWS, dynamic=True)

with_nans = floats(6, 200)
with_nans[1, 77] = with_nans[2] = np.nan
with_nans[3] = -np.inf
reduce("maximumf", with_nans, [1], None)
reduce("minnumf", with_nans, [1], None)
reduce("maximumf", floats(70001) - 5, [0], None)
reduce("addi", integers(5, 700, dtype=np.int64) << 40, [1], None)
reduce("muli", integers(5, 37, dtype=np.int16) | 1, [1], None)
reduce("xori", integers(90, 11, dtype=np.int8), [0], None)
reduce("maxsi", integers(5, 64, dtype=np.int8), [1], None)
reduce("ori", integers(40, 200) == 0, [1], None)


def softmax(x, axis, schedules, **options):
    exponents = exact(x) - x.max(axis=axis, keepdims=True)
    shares = np.exp(exponents) / np.exp(exponents).sum(axis=axis, keepdims=True)
    # The rounding of an exponent is a share of the power.
    expected = Sum(shares.astype(x.dtype), shares * abs(exponents))
    body = f"%r = linalg.softmax dimension({axis}) ins(%a : $A) outs(%empty : $R) -> $R"
    check(body, [x], expected, schedules=schedules, **options)


softmax(floats(33, 10), 1, "thread_reduction")
softmax(floats(33, 18) * 100, 1, "simd_reduction")
softmax(floats(5, 1001), 1, "threadgroup_reduction")
softmax(floats(3, 9000), 1, "threadgroup_reduction")
softmax(floats(3, 50, 21), 1, "column_reduction")
softmax(floats(4, 1, 5), 1, "elementwise")
softmax(floats(6, 80, dtype=np.float16), 1, "simd_reduction", tolerance=3e-3)
softmax(floats(1, 70001), 1, f"partial_reduction {SPLIT}")
softmax(floats(1100, 35), 0, "partial_reduction partial_reduction column_reduction")
for shape in [(2, 3, 132), (2, 3, 131), (1, 2, 1000), (1, 2, 40000), (2, 1, 33001)]:
    softmax(floats(*shape), 2, ROWS, dynamic=True)

# Layer norm of a sum, written as exporters do: the producer, both reductions and the maps between
# them are one dispatch, which also gives the means.
a, b, gain = floats(2, 5, 96), floats(2, 5, 96), floats(96)
ROW = "tensor<2x5x1xf32>"
body = f"""
  %n = arith.constant 96.0 : f32
  %rows = arith.constant dense<0.0> : {ROW}
  %total = arith.addf %a, %b : $A"""
add = "%v = arith.addf %acc, %x : f32"
body += generic("i,j,k -> i,j,0", ["%total:$A"], f"%rows:{ROW}", add, "%sum")
body += generic(
    "i,j,k -> i,j,k", [f"%sum:{ROW}"], f"%rows:{ROW}", "%v = arith.divf %x, %n : f32", "%s"
)
subtract = "%v = arith.subf %x, %y : f32"
body += generic("i,j,k i,j,0 -> i,j,k", ["%total:$A", f"%s:{ROW}"], "%empty:$R", subtract, "%off")
body += "\n%square = arith.mulf %off, %off : $A"
body += generic("i,j,k -> i,j,0", ["%square:$A"], f"%rows:{ROW}", add, "%spread")
scale = """%m = arith.divf %y, %n : f32
    %i = math.rsqrt %m : f32
    %t = arith.mulf %x, %i : f32
    %v = arith.mulf %t, %z : f32"""
inputs = ["%off:$A", f"%spread:{ROW}", "%c:$C"]
body += generic("i,j,k i,j,0 k -> i,j,k", inputs, "%empty:$R", scale)
total = exact(a) + b
mean = total.mean(axis=2, keepdims=True)
factor, typical = gain / total.std(axis=2, keepdims=True), abs(total).mean(axis=2, keepdims=True)
normal = Sum((total - mean) * factor, (abs(total) + typical) * abs(factor))
check(body, [a, b, gain], normal, Sum(mean, typical), schedules="simd_reduction")

# A consumer that reads a result at another row cannot join its dispatch.
a = floats(12, 12)
body = "%rows = arith.constant dense<0.0> : tensor<12xf32>"
body += generic("i,j -> i", ["%a:$A"], "%rows:tensor<12xf32>", add, "%sum")
body += generic("i,j j -> i,j", ["%a:$A", "%sum:tensor<12xf32>"], "%empty:$R", subtract)
expected = Sum(a - exact(a).sum(axis=1), abs(a) + abs(a).sum(axis=1))
check(body, [a], expected, schedules="thread_reduction elementwise")

# A body that is no fold runs in the order of its loops.
a = integers(70, 9)
horner = "%k = arith.constant 3 : i32\n%t = arith.muli %acc, %k : i32\n%v = arith.addi %t, %x : i32"
expected = (a @ 3 ** np.arange(9)[::-1]).astype(np.int32)
for dynamic in [False, True]:
    body = generic("i,j -> i", ["%a:$A:i32"], "%zeros:$R:i32", horner)
    check(body, [a], expected, schedules="general", dynamic=dynamic)

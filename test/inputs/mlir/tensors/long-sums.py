# Sums with so many terms that an f32 would lose the last, or that a word cannot count them.
#
# REQUIRES: matrices, numpy
# RUN: %python %s

import numpy as np
from tensor_runs import RNG, check, exact, generic, run

ADD = "%v = arith.addf %acc, %x : f32"
tenths = np.full((1, 2**25), 0.1, np.float32)
rows = generic("i,j -> i", ["%a:$A"], "%zeros:$R", ADD)
check(rows, [tenths], exact(tenths).sum(1), dynamic=True)
columns = generic("j,i -> i", ["%a:$A"], "%zeros:$R", ADD)
check(columns, [tenths.reshape(-1, 2)], exact(tenths).reshape(-1, 2).sum(0), dynamic=True)

# Other ways to spell a sum. One by one, a million tenths are 1% off.
x = np.resize(np.float32([0.1, 0.1, -0.3]), (1, 2**21))
positive = "%p = arith.cmpf ogt, %x, %zero : f32\n%s = arith.addf %x, %acc : f32"
for body, terms in [
    ("%v = math.fma %x, %x, %acc : f32", exact(x) ** 2),
    ("%s = math.absf %x : f32\n%v = arith.subf %acc, %s : f32", -abs(exact(x))),
    (f"{positive}\n%v = arith.select %p, %s, %acc : f32", exact(x) * (x > 0)),
    (f"{positive}\n%m = math.absf %x : f32\n%v = arith.addf %s, %m : f32", exact(x) + abs(x)),
]:
    check(generic("i,j -> i", ["%a:$A"], "%zeros:$R", body), [x], terms.sum(1))

# Depths of one stretch, just over one, and many.
PRODUCT = "%r = linalg.matmul ins(%a, %b : $A, $B) outs(%zeros : $R) -> $R"
for knobs in ["", "simdgroup_matrix = 1, ", "slices = 2, "]:
    tiled = PRODUCT.replace(
        "ins", f"{{mtlc.schedule = {{{knobs}tile_m = 32, tile_n = 32, split = 1}}}} ins"
    )
    for depth in [8192, 8193, 3 * 8192 + 4]:
        a, b = (RNG.integers(0, 9, shape).astype(np.float32) for shape in [(5, depth), (depth, 8)])
        check(tiled, [a, b], exact(a) @ exact(b), dynamic=True)
a, b = np.full((4, 2**19), 0.1, np.float32), np.ones((2**19, 4), np.float32)
check(PRODUCT, [a, b], exact(a) @ exact(b), dynamic=True, tolerance=1e-4)

# The pairs in which the first is greater: 2^32 iterations and more, and few in the same program.
PAIRS = """
func.func @f(%a: tensor<{0}xf32>, %b: tensor<{1}xf32>) -> tensor<i64> {{
  %zeros = arith.constant dense<0> : tensor<i64>{2}
  return %r : tensor<i64>
}}"""
COUNT = """%greater = arith.cmpf ogt, %x, %y : f32
    %one = arith.extui %greater : i1 to i64
    %v = arith.addi %acc, %one : i64"""
for n, m, dynamic in [(66000, 65997, False), (46400, 46399, True), (30, 7, True)]:
    sizes = ["?", "?"] if dynamic else [n, m]
    inputs = [f"%{name}:tensor<{size}xf32>" for name, size in zip("ab", sizes, strict=True)]
    source = PAIRS.format(*sizes, generic("i j -> _", inputs, "%zeros:tensor<i64>:i64", COUNT))
    a, b = np.arange(n, dtype=np.float32), np.arange(m, dtype=np.float32)
    run(source, [a, b], [np.array(np.searchsorted(b, a).sum())])

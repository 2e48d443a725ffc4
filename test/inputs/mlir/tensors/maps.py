# Element-wise work, transposes, and ops that only the general schedules take.
#
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

import numpy as np
from tensor_runs import check, element, exact, floats, generic, integers, summed

ADD = "%v = arith.addf %x, %y : f32"
ACCUMULATE = "%v = arith.addf %acc, %x : f32"

for shape in [(), (1,), (3,), (1024,), (1027,), (5, 1, 7), (0, 3)]:
    a, b = floats(*shape), floats(*shape)
    schedules = "elementwise" if a.size else ""
    check("%r = arith.subf %a, %b : $R", [a, b], np.asarray(a - b), schedules=schedules)
for dtype in [np.int8, np.int16, np.int64]:
    a, b = integers(9, 7, dtype=dtype), integers(9, 7, dtype=dtype)
    body = "%r = arith.muli %a, %b : $R\n%s = arith.cmpi slt, %a, %b : $R"
    check(body, [a, b], a * b, a < b)
a, b, which = floats(23, dtype=np.float16), floats(23, dtype=np.float16), integers(23) > 0
check("%r = arith.select %c, %a, %b : $C, $R", [a, b, which], np.where(which, a, b))

for dynamic, (rows, columns) in [
    (False, (9, 12)),
    (False, (9, 11)),
    (True, (9, 12)),
    (True, (9, 11)),
]:
    a, row, column = floats(rows, columns), floats(columns), floats(rows)
    body = generic(
        "i,j j i -> i,j",
        ["%a:$A", "%b:$B", "%c:$C"],
        "%empty:$R",
        "%t = arith.addf %x, %y : f32\n%v = arith.mulf %t, %z : f32",
    )
    expected = (a + row) * column[:, None]
    check(body, [a, row, column], expected, schedules="elementwise", dynamic=dynamic)


def transpose(x, order, schedules="transpose", dynamic=False):
    body = f"%r = linalg.transpose ins(%a : $A) outs(%empty : $R) permutation = {order}"
    check(body, [x], x.transpose(order), schedules=schedules, dynamic=dynamic)


transpose(floats(64, 96), [1, 0])
transpose(floats(45, 71), [1, 0])
transpose(floats(45, 71), [1, 0], dynamic=True)
transpose(integers(3, 33, 2, 17, dtype=np.int8), [2, 3, 0, 1])
transpose(integers(20, 1, 50, dtype=np.int64), [2, 0, 1])
transpose(floats(3, 5, 8), [1, 0, 2], "elementwise")
transpose(floats(70, 3), [1, 0], "elementwise")
a, b = floats(40, 35), floats(35, 40)
body = generic("j,i i,j -> i,j", ["%a:$A", "%b:$B"], "%empty:$R", ADD)
check(body, [a, b], a.T + b, schedules="transpose")
a = floats(33, 33)
check(generic("j,i i,j -> i,j", ["%a:$A", "%a:$A"], "%empty:$R", ADD), [a], a.T + a)

# Maps with arithmetic in them, where a numerator may be negative.
a, b = floats(6), floats(4)
i = np.arange(9)
body = generic("(i-3)/2+2 (i-3)%4 -> i", ["%a:$A", "%b:$B"], "%empty:$R", ADD)
check(body, [a, b], a[(i - 3) // 2 + 2] + b[(i - 3) % 4])

# A gather, whose rows are vectors, and a loop in a body.
table, rows = floats(10, 8), np.array([9, 0, 3, 3, 7])
gather = f"""%i = arith.index_cast %x : {element(rows)} to index
    %j = linalg.index 1 : index
    %v = tensor.extract %a[%i, %j] : $A"""
check(generic("i -> i,j", ["%b:$B:i64"], "%empty:$R", gather), [table, rows], table[rows])
a = floats(13)
prefix = """%i = linalg.index 0 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %v = scf.for %k = %c0 to %i step %c1 iter_args(%sum = %x) -> f32 {
      %e = tensor.extract %a[%k] : $A
      %next = arith.addf %sum, %e : f32
      scf.yield %next : f32
    }"""
check(generic("i -> i", ["%a:$A"], "%empty:$R", prefix), [a], summed(np.cumsum, a))

# Results that iterations do not cover one to one.
for dynamic in [False, True]:
    a, b = floats(5), floats(5, 5)
    body = generic("i -> i,i", ["%a:$A"], "%b:$B", ACCUMULATE)
    check(body, [a, b], b + np.diag(a), schedules="general_in_place", dynamic=dynamic)
a, b = floats(70, 4, 3), floats(70, 9)
spread = np.arange(9) == 2 * np.arange(4)[:, None, None] + np.arange(3)[:, None]
expected = summed(lambda a, b: b + np.tensordot(a, spread), a, b)
body = generic("b,i,j -> b,2*i+j", ["%a:$A"], "%b:$B", ACCUMULATE)
check(body, [a, b], expected, schedules="general_in_place")

# A small tensor that is broadcast is computed where it is read. Where it is not, it is stored.
for shape, schedules in [((40, 8), "elementwise"), ((4, 8), "elementwise elementwise")]:
    a, variance = floats(*shape), floats(8) + 2
    body = "%scale = math.rsqrt %b : $B"
    body += generic(
        "i,j j -> i,j", ["%a:$A", "%scale:$B"], "%empty:$R", "%v = arith.mulf %x, %y : f32"
    )
    check(body, [a, variance], a / np.sqrt(exact(variance)), schedules=schedules)

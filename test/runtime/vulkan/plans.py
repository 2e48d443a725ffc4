# Launch plans that cross the bounds of one submission, and memory that is used again.
# REQUIRES: numpy, vulkan
# RUN: %vulkan %python %s

import numpy as np
from tensor_runs import check, generic, integers

ADD = "%v = arith.addi %x, %y : i32"
STEP = generic("i i -> i", ["%t:$A:i32", "%a:$A:i32"], "%empty:$R:i32", ADD, "%next")

# More dispatches than a submission holds.
a = integers(5)
loop = f"""
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %b step %c1 iter_args(%t = %a) -> $R {{
    {STEP}
    scf.yield %next : $R
  }}"""
check(loop, [a, 2500], a * 2501)

# Each round binds memory of another length, so the descriptor sets that are kept run out.
growing = f"""
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = tensor.cast %a : $A to tensor<?xi32>
  %all = scf.for %i = %c0 to %b step %c1 iter_args(%t = %start) -> tensor<?xi32> {{
    %number = arith.index_cast %i : index to i32
    %next = tensor.pad %t low[1] high[0] {{
    ^bb0(%at: index):
      tensor.yield %number : i32
    }} : tensor<?xi32> to tensor<?xi32>
    scf.yield %next : tensor<?xi32>
  }}
  %r = tensor.extract_slice %all[0] [{2500 + len(a)}] [1] : tensor<?xi32> to $R"""
check(growing, [a, 2500], np.concatenate([np.arange(2500, dtype=np.int32)[::-1], a]))

# The host reads what each round wrote.
a = np.array([3, 1], np.int32)
until = f"""
  %c0 = arith.constant 0 : index
  %limit = arith.constant 100 : i32
  %r = scf.while (%t = %a) : ($R) -> $R {{
    %first = tensor.extract %t[%c0] : $R
    %is_small = arith.cmpi slt, %first, %limit : i32
    scf.condition(%is_small) %t : $R
  }} do {{
  ^bb0(%t: $R):
    {STEP}
    scf.yield %next : $R
  }}"""
check(until, [a], a * 34)

# Arguments and a result that each pass through the staging buffer in parts.
a, b = integers(4_500_001), integers(4_500_001)
check(generic("i i -> i", ["%a:$A:i32", "%b:$B:i32"], "%empty:$R:i32", ADD), [a, b], a + b)

# Temporaries side by side in the arena, whose sizes are no multiples of a word.
a = integers(7, 7, dtype=np.int8, limit=3)
names = ["%a", "%p", "%q", "%u", "%r"]
products = [
    f"{result} = linalg.matmul ins({left}, %a : $A, $A) outs(%zeros : $R) -> $R"
    for left, result in zip(names, names[1:], strict=False)
]
check("\n".join(products), [a], a @ a @ a @ a @ a)

# Memory that nothing writes holds zeros, though `mtlc run` poisons it first.
check("%r = tensor.empty() : $R", [], np.zeros(3, np.int32))

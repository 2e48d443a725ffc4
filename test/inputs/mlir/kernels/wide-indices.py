# `index` arithmetic gives the 64-bit answer: in a kernel, in a linalg op, and between the host and one.
#
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

import kernel_runs
import numpy as np
import tensor_runs
from index_terms import Terms, signed

WORDS = np.array([0, 1, -1, 5, 97392, 2**31 - 1, -(2**31), 46341], np.int32)
LONGS = np.array([3, -(2**32), 2**32 + 1, 2**31, -7, 2**62, 2**32 - 1, 12], np.int64)
LEAVES = {"%i": range(8), "%w": WORDS, "%u": WORDS.view(np.uint32), "%l": LONGS}
CASTS = """
  %w = arith.index_cast %word : i32 to index
  %u = arith.index_castui %word : i32 to index
  %l = arith.index_cast %long : i64 to index
"""

for seed in range(3):
    terms, expected = Terms(seed, LEAVES), []
    for row in range(100):
        name, numbers = terms.result(1 + row % 3)
        terms.lines.append(f"affine.store {name}, %o[{row}, symbol(%i)] : $o")
        expected.append(numbers)
    body = """%i = gpu.global_id x
      %word = memref.load %a[%i] : $a
      %long = memref.load %b[%i] : $b"""
    body += CASTS + "\n".join(terms.lines)
    arrays = {"a": WORDS, "b": LONGS, "o": np.zeros((100, 8), np.int64)}
    for outcome in kernel_runs.run(body, arrays, [8]):
        np.testing.assert_array_equal(outcome["o"], expected, err_msg=f"seed {seed}")

# `%h` and `%g` are the host's, and do not fit in a word.
HOST = """
  %h = arith.index_cast %c : i64 to index
  %g = arith.muli %d, %d : index
"""
for seed in range(3, 6):
    terms = Terms(seed, LEAVES | {"%h": [2**33 + 5] * 8, "%g": [70001**2] * 8, "%d": [70001] * 8})
    results = [terms.result(1 + row % 3) for row in range(60)]
    chosen = "%long"
    for row, (name, _) in enumerate(results):
        number, _ = terms.constant(row)
        matches, _ = terms.write(f"arith.cmpi eq, %row, {number} : index", [])
        chosen, _ = terms.write(f"arith.select {matches}, {name}, {chosen} : i64", [])
    source = f"""
    func.func @f(%a: tensor<8xi32>, %b: tensor<8xi64>, %c: i64, %d: index) -> tensor<60x8xi64> {{
      {HOST}
      %r = tensor.generate {{
      ^bb0(%row: index, %i: index):
        %word = tensor.extract %a[%i] : tensor<8xi32>
        %long = tensor.extract %b[%i] : tensor<8xi64>
        {CASTS}{chr(10).join(terms.lines)}
        tensor.yield {chosen} : i64
      }} : tensor<60x8xi64>
      return %r : tensor<60x8xi64>
    }}"""
    expected = np.array([numbers for _, numbers in results], np.int64)
    tensor_runs.run(source, [WORDS, LONGS, np.int64(2**33 + 5), 70001], [expected])

# A resampler, with its index in the body and in the map.
samples, positions = np.arange(441000, dtype=np.int32), np.arange(480000) * 44100 // 48000
LOOKUP = """
    %i = linalg.index 0 : index
    %from = arith.constant 44100 : index
    %to = arith.constant 48000 : index
    %p = arith.muli %i, %from : index
    %q = arith.divui %p, %to : index
    %v = tensor.extract %a[%q] : $A"""
for dynamic in [False, True]:
    body = tensor_runs.generic("-> i", [], "%empty:$R:i32", LOOKUP)
    tensor_runs.check(body, [samples], samples[positions], dynamic=dynamic)
    body = tensor_runs.generic(
        "(i*44101)/48001 -> i", ["%a:$A:i32"], "%empty:$R:i32", "%v = arith.ori %x, %x : i32"
    )
    tensor_runs.check(body, [samples], samples[np.arange(479000) * 44101 // 48001], dynamic=dynamic)

# Tensors of `index` between dispatches, in a loop and as a sum.
TENSORS = """
func.func @f(%a: tensor<8xi64>, %n: index) -> (tensor<8xi64>, i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k = arith.constant dense<[1, 2, 3, 4, 5, 6, 7, 8589934592]> : tensor<8xindex>
  %x = arith.index_cast %a : tensor<8xi64> to tensor<8xindex>
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> tensor<8xindex> {
    %next = arith.addi %t, %k : tensor<8xindex>
    scf.yield %next : tensor<8xindex>
  }
  %r = arith.index_cast %y : tensor<8xindex> to tensor<8xi64>
  %zero = arith.constant dense<0> : tensor<index>
  %sum = linalg.reduce { arith.addi } ins(%y : tensor<8xindex>) outs(%zero : tensor<index>) dimensions = [0]
  %e = tensor.extract %sum[] : tensor<index>
  %s = arith.index_cast %e : index to i64
  return %r, %s : tensor<8xi64>, i64
}"""
grown = LONGS + 2 * np.array([1, 2, 3, 4, 5, 6, 7, 2**33])
tensor_runs.run(TENSORS, [LONGS, 2], [grown, np.int64(signed(int(grown.sum())))])

# REQUIRES: hatlib
# RUN: rm -rf %t && mtlc compile %S/Inputs/functions.mlir %S/Inputs/kernels.cl %S/Inputs/shader.wgsl \
# RUN:   %S/Inputs/memrefs.mlir %root/docs/examples/abi.mlir \
# RUN:   --threadgroup-size 4 -o /dev/null --emit hat=%t/made/all.hat
# RUN: mv %t/made %t/moved && %hatlib %s %t/moved/all.hat 2> %t/errors
# RUN: FileCheck %s --input-file %t/errors
"""hatlib loads a package, calls every kind of export with NumPy arrays, and verifies it."""

import contextlib
import ctypes
import io
import sys

import hatlib
import numpy as np

package, functions = hatlib.load(sys.argv[1])
names = "add_length casts extract matmul matmul_any saxpy scale_rows several unsigned_".split()
assert functions.names == names, functions.names
random = np.random.default_rng(0)


def floats(*shape):
    return random.integers(-8, 8, shape).astype(np.float32)


def same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


# Static shapes: the caller gives the result's array. The name is also the start of another.
a, b, c = floats(5, 7), floats(7, 3), floats(5, 3)
functions["matmul"](a, b, c)
same(c, a @ b)

# Dynamic shapes: hatlib passes the sizes, and returns the result.
for rows, depth in [(1, 1), (33, 70), (0, 4)]:
    a, b = floats(rows, depth), floats(depth, 3)
    same(functions.matmul_any(a, b), a @ b)

x, h = np.full(9, 5), floats(6).astype(np.float16)
total, square, less = np.zeros(9, np.int64), np.zeros((), np.int32), np.zeros(9, bool)
twice = functions.several(x, h, np.array(-7, np.int32), total, square, less)
same(twice, h + h)
same(total, x + np.arange(1, 10))
same(square, np.int32(49))
same(less, x < np.arange(1, 10))

first, second, fixed = np.int8([1, 2]), np.int8([3, 4]), np.zeros(2, np.int8)
same(functions.casts(first, second, fixed), second)
same(fixed, first)

# OpenCL C takes any global size, and structs, vectors and unsigned integers.
x, y = floats(1001), floats(1001)
expected = np.concatenate([(y + 3 * x)[:1000], y[1000:]])
functions.saxpy(np.array(3, np.float32), x, y, np.array(1000, np.int32), np.array([1001, 1, 1]))
same(y, expected)

words = random.integers(0, 1 << 32, 6, np.uint32)
expected = (words >> 4 & 0xFFF0000) + 15
field = np.array([(4, 0xFFF0000)], np.dtype("u1,u4", align=True))
functions.extract(field.view(np.uint8), np.uint32([3, 5]), words, np.array([3, 2, 1]))
same(words, expected)

values = floats(7)
expected = values + 7
functions.add_length(values, np.array([2, 1, 1]))
same(values, expected)

# An MLIR kernel with a strided argument takes the dense array that it stands for.
rows, scaled = floats(2, 4), floats(2, 4)
functions.scale_rows(rows, np.array(2, np.float16), scaled, np.array(0), np.array([2, 1, 1]))
same(scaled, rows * 2)

# Unsigned types keep their sign, and a result may replace an array that is only read.
small, copy, flipped = np.uint8([200, 3]), np.zeros(2, np.uint8), np.zeros(2, np.uint8)
same(
    functions.unsigned_(small, copy, np.uint32([4_000_000_000]), small), np.uint32([4_000_000_000])
)
same(copy, np.uint8([200, 3]))
same(small, np.uint8([3, 200]))


def refused(words, function, *arguments):
    """hatlib drops the status, so the function raises the exception."""
    before = [argument.copy() for argument in arguments]
    with np.testing.assert_raises_regex(RuntimeError, words):
        function(*arguments)
    for argument, earlier in zip(arguments, before, strict=True):
        same(argument, earlier)


# hatlib passes the address and the sizes of any view.
# CHECK-COUNT-6: {{matmul_any|add_length}}: error: `{{.*}}` is a view with strides
a, b, one = floats(4, 4), floats(4, 3), np.array([1, 1, 1])
for view in a.T, a[::2], a[::-1], np.broadcast_to(a[0], (4, 4)):
    refused("`arg0` is a view.* np.ascontiguousarray", functions.matmul_any, view, b)
    same(functions.matmul_any(np.ascontiguousarray(view), b), view @ b)
refused("`arg1` is a view", functions.matmul_any, a, np.asfortranarray(b))
refused("`values` is a view", functions.add_length, a[:, 0], one)
same(functions.matmul_any(a[1:3], b), a[1:3] @ b)

refused("`arg1` has rank 2, and the array 1", functions.matmul_any, a, floats(4))
refused("`values` has rank 1, and the array 2", functions.add_length, a, one)
refused("read-only", functions.add_length, np.frombuffer(bytes(16), np.float32), one)
refused("a result overlaps", functions.unsigned_, small, copy, np.uint32([1]), copy)
refused("overlaps input 1", functions.unsigned_, copy, copy, np.uint32([1]), flipped)
refused("casts: ", functions.casts, np.int8([1, 2, 3]), second, fixed)
refused("matmul_any: ", functions.matmul_any, floats(2, 5), floats(4, 3))
library = ctypes.CDLL(package.link_target_path)
library.all_last_error.restype = ctypes.c_char_p
assert library.all_last_error()

# The verifier draws every argument at random. That runs the functions, and no such grid is valid.
# CHECK: add_length: error: a size of the grid is negative or does not fit in 32 bits
# CHECK-NEXT: casts: error:
# CHECK-NEXT: extract: error: a size of the grid
# CHECK-NEXT: saxpy: error: a size of the grid
# CHECK-NEXT: scale_rows: error: a size of the grid
# CHECK-NOT: error
with contextlib.redirect_stdout(io.StringIO()) as log:
    hatlib.verify_hat_package(sys.argv[1])
assert log.getvalue().count("Error while running") == 5, log.getvalue()
assert log.getvalue().count("Args after function call") == len(names) - 5, log.getvalue()

# What hatlib writes back, as its benchmark does, still loads.
package.hat_file.Serialize()
assert hatlib.load(sys.argv[1])[1].names == names

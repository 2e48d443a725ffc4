# RUN: %python %s %S/Inputs/pointers.cl %t
# REQUIRES: numpy
"""Pointers that are chosen, compared, cast and kept in memory."""

import sys

import numpy as np
from opencl_runs import Program, ints, zeros

check = Program(*sys.argv[1:3]).check

check("choose", 4, [zeros(5), zeros(5)], {0: [0, 0, 11, 0, 13], 1: [10, 0, 12, 0, 0]})
check("ping_pong", 2, [ints(1, 3), zeros(2), "i32=3"], {0: [4, 12], 1: [8, 24]})
check("walk", 1, [ints(1, 2, 3, 4), zeros(5), "i32=4"], {1: [4321, 2, -8, 4, 12]})
check("null", 4, [zeros(8)], {0: [-1, 3, -1, 4, 0, 0, 4, 0]})
check("in_structs", 3, [ints(1, 2, 3, 4), ints(5, 6, 7, 8), zeros(3)], {2: [44138, 46238, 47338]})
check("list", 4, [zeros(4)], {0: [1, 21, 321, 4321]})
check("through_integers", 2, [zeros(3), zeros(3)], {0: [0, 0, 7], 1: [0, 0, 8]})

data = np.array([0x01020304, 0x05060708, 0, 0, 4], np.uint32)
mixed = [0x0102AB04, 0x12340708, 0x3F800000, 0x34070801, 0x0102AB04 ^ 0x3F800011]
check("several_types", 1, [data], {0: mixed})

bits = [0x3F800000, 0x3F, 0x3F800001, 0xC0000000, 0xC0, 0xC0010000]
check("unions", 2, [np.array([1, -2], np.float32), zeros(6, np.uint32)], {1: bits})

entries = [-4, ord("n"), 3 + ord("a"), 10, 9, ord("e") + 1, 4 + ord("b") + 9, 8]
check("tables", 2, [np.array([-1, -2, -3, -4], np.int16), zeros(8)], {1: entries})
check("rows", 2, [ints(10, 20, 30, 40, 50, 60)], {0: [35, 20, 30, 54, 50, 60]})

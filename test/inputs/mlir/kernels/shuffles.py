# Shuffles in every mode, rotations and broadcasts, on every type.
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

import numpy as np
from kernel_runs import DTYPES, SIMD_WIDTH, assert_same, random_integers, run

THREADS = 64
thread = np.arange(THREADS)
lane = thread % SIMD_WIDTH
# Widths that leave some lanes out.
SOME, HALF = min(12, SIMD_WIDTH - 1), SIMD_WIDTH // 2

# The op, the lane that each lane reads, and the width.
FORMS = [
    ("shuffle xor %x, %five, %all", lane ^ 5, SIMD_WIDTH),
    ("shuffle up %x, %five, %all", lane - 5, SIMD_WIDTH),
    ("shuffle down %x, %five, %all", lane + 5, SIMD_WIDTH),
    ("shuffle idx %x, %five, %all", lane * 0 + 5, SIMD_WIDTH),
    ("shuffle idx %x, %mirror, %all", SIMD_WIDTH - 1 - lane, SIMD_WIDTH),
    ("shuffle xor %x, %five, %some", lane ^ 5, SOME),
    ("shuffle down %x, %five, %some", lane + 5, SOME),
    ("shuffle up %x, %five, %some", lane - 5, SOME),
    (f"rotate %x, 3, {SIMD_WIDTH}", (lane + 3) % SIMD_WIDTH, SIMD_WIDTH),
    (f"rotate %x, 3, {HALF}", (lane + 3) % HALF, HALF),
]


def check(element: str, *flags: str) -> None:
    integers = random_integers(element if element[0] == "i" else "i8", THREADS)
    values = integers.astype(DTYPES[element])
    body = f"""%five = arith.constant 5 : i32
              %some = arith.constant {SOME} : i32
              %last = arith.constant {SIMD_WIDTH - 1} : i32
              %size = gpu.subgroup_size : index
              %all = arith.index_cast %size : index to i32
              %lane_index = gpu.lane_id
              %lane = arith.index_cast %lane_index : index to i32
              %mirror = arith.subi %last, %lane : i32
              %x = memref.load %in[%thread] : $in"""
    for row, (op, _, _) in enumerate(FORMS):
        body += f"""
              %row{row} = arith.constant {row} : index
              %moved{row}, %valid{row} = gpu.{op} : {element}
              %kept{row} = arith.select %valid{row}, %moved{row}, %x : {element}
              memref.store %kept{row}, %out[%row{row}, %thread] : $out
              memref.store %valid{row}, %flags[%row{row}, %thread] : $flags"""
    body += f"""
              %fifth = gpu.subgroup_broadcast %x, specific_lane %five : {element}
              memref.store %fifth, %spread[%row0, %thread] : $spread
              %first_of_all = gpu.subgroup_broadcast %x, first_active_lane : {element}
              memref.store %first_of_all, %spread[%row1, %thread] : $spread
              %late = arith.cmpi uge, %lane, %some : i32
              scf.if %late {{
                %first = gpu.subgroup_broadcast %x, first_active_lane : {element}
                memref.store %first, %spread[%row1, %thread] : $spread
              }}"""
    arrays = {
        "in": values,
        "out": np.zeros((len(FORMS), THREADS), values.dtype),
        "flags": np.zeros((len(FORMS), THREADS), np.bool_),
        "spread": np.stack([values, values]),
    }
    for result in run(body, arrays, [THREADS], *flags):
        for row, (op, source, width) in enumerate(FORMS):
            valid = (lane < width) & (source >= 0) & (source < width)
            expected = values[np.where(valid, thread - lane + source, thread)]
            assert_same(result["flags"][row], valid, (element, op))
            assert_same(result["out"][row], expected, (element, op))
        assert_same(result["spread"][0], values[thread - lane + 5], element)
        first = np.where(lane >= SOME, thread - lane + SOME, thread - lane)
        assert_same(result["spread"][1], values[first], element)


for element in DTYPES:
    check(element)
check("i64", "--gpu-family=mac2")

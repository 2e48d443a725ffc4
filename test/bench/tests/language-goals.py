# The verdicts on the kernels of language models, on made-up times.
# RUN: %python %s
#
# Their bundle starts without the checkout, and finds its programs.
# RUN: rm -rf %t && %python -m bench.gpu.language.prepare --bundle %t --tools %tools argmax
# RUN: not env -u PYTHONPATH %python %t other 2>&1 | grep 'there are argmax$'

import math

from bench.gpu.language.catalog import CASES, HELD_OUT
from bench.gpu.language.report import Row, goals


def verdicts(**rows):
    return [is_met for is_met, _ in goals(rows)]


assert verdicts(sort=Row(2.9, 1, 1), topk=Row(1.6, 1, 1)) == [True, False]
assert verdicts(softmax=Row(math.nan, 1, 1)) == [False]
assert verdicts(matvec=Row(1), matvec_dynamic=Row(1.2)) == [True]
assert verdicts(matvec=Row(1), matvec_dynamic=Row(1.3)) == [False]

share = CASES["matvec_q4"].input_bytes / CASES["matvec"].input_bytes
assert verdicts(matvec=Row(1), matvec_q4=Row(share / 0.61)) == [True]
assert verdicts(matvec=Row(1), matvec_q4=Row(share / 0.59)) == [False]

assert len(HELD_OUT) == 12
for row, is_met in [(Row(0.8, 2, 1), True), (Row(0.95, 2, 1), False), (Row(0.1, 1), False)]:
    assert verdicts(**dict.fromkeys(HELD_OUT, row)) == [is_met]

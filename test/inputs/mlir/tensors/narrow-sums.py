# A tiled product of bytes, which clang gets wrong on the CPU device if it may pack scalars.
#
# REQUIRES: numpy
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

from pathlib import Path

import devices
from fuzz import differences, trials
from fuzz.program import Draws

program = trials.generate("quantized", Draws(297, frozenset()))
for device in devices.chosen(False):
    chosen = [differences.with_random_schedules(device, 280)]
    [[failure]] = differences.failures("mtlc", chosen, [program], [program.answers], Path.cwd())
    assert failure is None, failure

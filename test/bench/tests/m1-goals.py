# Which kernels the figures for an M1 judge, and how.
# RUN: %python %s

from bench.m1.figures import Figures, note_dispatches

assert Figures(160, 0, 640, 1, 0).fit
assert not Figures(168, 0, 576, 1, 0).fit
assert not Figures(64, 1, 1024, 1, 0).fit


def steps(kernel):
    return [{"step": "dispatch", "kernel": kernel}]


def run(*variants):
    """The kernels that an M1 may run, in a loop that chooses between the variants and `plain`."""
    choice = {"step": "choose", "variants": list(variants), "otherwise": steps("plain")}
    is_run = {}
    note_dispatches([{"steps": [{"step": "while", "body": [choice]}]}], True, is_run)
    assert len(is_run) == len(variants) + 1
    return {kernel for kernel in is_run if is_run[kernel]}


small = {"conditions": [{"scalar": 0}], "steps": steps("small")}
matrices = {"steps": steps("matrices")}
assert run(small) == {"small", "plain"}
assert run(small, matrices) == {"small", "matrices"}
assert run(matrices, small) == {"matrices"}
assert run({"gpu": "Apple M3", "steps": steps("tuned")}) == {"plain"}
assert run({"gpu": "Apple M1", "steps": steps("tuned")}, matrices) == {"tuned"}

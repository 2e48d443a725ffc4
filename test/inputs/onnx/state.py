# --state gives what passing the outputs back in does, and a cache grows in place.
# REQUIRES: onnx
# RUN: %python %s %t

import re
import shlex
from pathlib import Path

import numpy as np
import runs
from builds import enter_scratch_folder
from onnx_models import expected, floats, mtlc, refused, saved

enter_scratch_folder()

model = saved("""(float[batch, 2, tokens, 4] x, float[batch, 2, past, 4] "past.0.key",
    float[batch, "past + tokens"] mask, float[batch, 4] "past.sum")
    => (float[batch, 2, ?, 4] "present.0.key", float[batch, 4] y, float[batch, 4] "present.sum")
    <int64[2] axes = {1, 2}, int64[2] around = {1, 3}> {
    "present.0.key" = Concat<axis = 2>("past.0.key", x)
    weights = Unsqueeze(mask, around)
    masked = Mul("present.0.key", weights)
    y = ReduceSum<keepdims = 0>(masked, axes)
    "present.sum" = Add("past.sum", y)
}""")
STATE = "--state=past.*=present.*"


def conversation(batch: int, lengths: list[int], *first: str) -> list[str]:
    """The flags of each call, with what onnxruntime expects."""
    cache, total, calls = floats(batch, 2, 0, 4), np.zeros((batch, 4), "f"), []
    for length in lengths:
        x, mask = floats(batch, 2, length, 4), floats(batch, cache.shape[2] + length)
        cache, y, total = expected(model, [x, cache, mask, total])
        for name, array in [("x", x), ("mask", mask), ("y", y), ("sum", total)]:
            np.save(f"{name}{batch}{len(calls)}.npy", array)
        file = f"{batch}{len(calls)}.npy"
        calls.append(
            shlex.join(
                [*first, f"--input=mask=mask{file}", f"--input=x=x{file}", f"--expect=y=y{file}"]
            )
        )
        first = ()
    return calls


first, *later = conversation(2, [3, 1, 1]) + conversation(3, [1, 2], "--reset")
flags = [*shlex.split(first), *(f"--then={call}" for call in later), "--atol=1e-4"]
list(runs.run(runs.compiled(model, Path(), STATE), [], *flags))
counts = mtlc("run", model, STATE, "--statistics", *flags).splitlines()
assert all("waits 1," in line and "copied 0;" in line for line in counts[1:3]), counts
plan = mtlc("inspect", "0.mtl1")
assert re.search(r'function main\("x" b0: f32\[.*\], "mask" b1: f32\[.*\]\)', plan), plan
assert 'state "past.0.key"' in plan and "update" in plan and 'return "y" ' in plan, plan

other_batch = "--then=--input=1x2x1x4xf32=1 --input=1x4xf32=1"
message = mtlc("run", "0.mtl1", *shlex.split(first), other_batch, status=1)
assert 'input "past.0.key": axis 0 of this state is batch, which cannot change' in message, message
message = mtlc("run", "0.mtl1", "--input=1x2x1x4xf32=1", "--input=1x4xf32=1", status=1)
assert 'model.onnx: input "mask": axis 1 must be as long as "past + tokens"' in message, message

# State that does not grow starts as zeros, with the batch of the first call.
counter = """(float[batch, 2] x, float[batch, 2] h) => (float[batch, 2] y, float[batch, 2] next) {
    next = Add(h, x)
    y = Mul(next, next)
}"""
counted = ["--state=h=next", "--input=3x2xf32=2", "--repeat=3", "--expect=3x2xf32=36"]
list(runs.run(runs.from_source(saved(counter, "counter.onnx")), [], *counted))

for flag, message in [
    ("--state=cache.*=present.*", 'no input matches that\nhelp: the inputs are "x", "past.0.key"'),
    ("--state=past.*=new.*", 'with "new.0.key", and there is no such output'),
    ("--state=past.*=y", "as many `*` on each side"),
    ("--state=past.0.key=y", "cannot keep an output that is float[batch, 4]"),
    ("--dim=bach=1", 'the dynamic sizes are "batch", "tokens", "past", "past + tokens"'),
]:
    refused(model, message, flags=[flag])
refused(model, "must be dynamic", flags=[STATE, "--dim=past=2", "--dim=tokens=1"])

# As in Optimum's merged decoders: one branch fills both caches. The other adds to the first, and
# gives a placeholder for the second.
merged = saved(
    """(bool[1] use_cache, float[batch, 2, tokens, 4] x, float[batch, 2, past, 4] "past.own",
    float[batch, 2, source, 4] "past.cross")
    => (float[batch, 2, ?, 4] "present.own", float[?, 2, ?, 4] "present.cross", float[batch, 4] y)
    <int64[2] axes = {1, 2}> {
    "present.own", "present.cross", y = If(use_cache) <
        then_branch = later () => (all, none, total) {
            all = Concat<axis = 2>("past.own", x)
            none = Constant<value = float[0, 2, 1, 4] {}>()
            own = ReduceSum<keepdims = 0>(all, axes)
            cross = ReduceMax<keepdims = 0>("past.cross", axes)
            total = Mul(own, cross)
        },
        else_branch = first () => (keys, encoded, start) {
            keys = Neg(x)
            encoded = Exp(x)
            start = ReduceSum<keepdims = 0>(keys, axes)
        }>
}""",
    "merged.onnx",
)
own, cross, calls = floats(2, 2, 0, 4), floats(2, 2, 0, 4), []
for number, length in enumerate([3, 1, 1, 2]):
    x, later = floats(2, 2, length, 4), np.array([number > 0])
    own, encoded, y = expected(merged, [later, x, own, cross])
    cross = cross if number else encoded
    for name, array in [("later", later), ("x", x), ("y", y)]:
        np.save(f"{name}{number}.npy", array)
    calls.append(f"--input=later{number}.npy --input=x{number}.npy --expect=y{number}.npy")
flags = [*calls[0].split(), *(f"--then={call}" for call in calls[1:]), "--atol=1e-4"]
list(runs.run(runs.compiled(merged, Path(), STATE), [], *flags))
counts = mtlc("run", "0.mtl1", "--statistics", *flags).splitlines()
assert len(counts) == 4 and all("copied 0;" in line for line in counts[2:]), counts

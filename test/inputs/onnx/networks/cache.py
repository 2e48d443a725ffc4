# GroupQueryAttention keeps its cache as state: one that grows, and a buffer of a fixed length.
#
# REQUIRES: onnx
# RUN: %python %s %t

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import runs
from onnx_nodes import MICROSOFT, Nodes, given, listed, session, weights

(folder := Path(sys.argv[1])).mkdir(exist_ok=True)
angles, nodes = weights(8, 8), Nodes(21)
past = [given(1, 1, -2, 16), given(1, 1, -2, 16)]
lengths = [listed([4], 1, dtype=np.int32), listed(5, dtype=np.int32)]
nodes.add(
    f"{MICROSOFT}.GroupQueryAttention",
    *[given(1, -3, 64), None, None, *past, *lengths, np.cos(angles), np.sin(angles)],
    outputs=[0, 1, 2],
    num_heads=2,
    kv_num_heads=1,
    do_rotary=1,
)
onnx.save(model := nodes.model(nodes.graph), source := folder / "model.onnx")
names, outputs = ([it.name for it in side] for side in [model.graph.input, model.graph.output])
state = [f"--state={names[n]}={outputs[n]}" for n in [1, 2]]

peer, caches, total, calls = session(model), [weights(1, 1, 0, 16)] * 2, 0, []
for number, rows in enumerate([3, 1, 1]):
    x, total = weights(1, rows, 64), total + rows
    inputs = [x, *caches, np.array([total - 1], np.int32), np.array(total, np.int32)]
    expected, *caches = peer.run(None, dict(zip(names, inputs, strict=True)))
    np.save(folder / f"x{number}.npy", x)
    np.save(folder / f"y{number}.npy", expected)
    calls.append(
        f"--input={folder}/x{number}.npy --input=1xi32={total - 1} --input=i32={total} "
        f"--expect={folder}/y{number}.npy"
    )


def run(files, calls):
    for device, program in files.items():
        flags = [*calls[0].split(), *(f"--then={it}" for it in calls[1:])]
        command = ["mtlc", "run", *device.to_run(program, *flags, "--atol=1e-4", "--statistics")]
        yield subprocess.run(command, capture_output=True, text=True, env=device.environment())


for sizes in [["--dim=n2=8"], []]:
    files = runs.compiled(source, folder, *state, *sizes)
    for done in run(files, calls):
        assert done.returncode == 0, done.stderr
        assert "copied 0;" in done.stderr.splitlines()[-1], done.stderr

# A cache that grows cannot take a row in its middle.
done = next(run(files, [calls[0], calls[1].replace("1xi32=3", "1xi32=2")]))
assert "takes new rows only at its end" in done.stderr, done.stderr

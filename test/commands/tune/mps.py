# Metal Performance Shaders are a candidate for plain products, and run only where a file says so.
# REQUIRES: numpy, metal-double
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
from tensor_runs import floats, function, generic

DOUBLE = "--device=metal-double"
SUM = "%p = arith.mulf %x, %y : f32\n%v = arith.addf %acc, %p : f32"


def mtlc(*arguments, **environment):
    environment = os.environ | {"MTLC_LOG": "1"} | environment
    done = subprocess.run(["mtlc", *arguments], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stderr


def tuned(body, inputs, result, dynamic=False):
    """Tunes until the file has its entries, and makes each say `mps=1`. Gives the flags of a run."""
    source, sizes = function(body, inputs, [result], dynamic)
    Path("f.mlir").write_text(source)
    for name, array in enumerate([result, *inputs]):
        np.save(str(name), array)
    flags = [f"--input={n + 1}.npy" for n in range(len(inputs))]
    flags += [DOUBLE, *(f"--input=index={size}" for size in sizes)]
    Path("t").unlink(missing_ok=True)
    with subprocess.Popen(["mtlc", "tune", "f.mlir", *flags, "-o", "t"]) as search:
        while not Path("t").exists():
            assert search.poll() is None
            time.sleep(0.02)
        search.terminate()
    Path("t").write_text(re.sub(r"(?m)^([0-9a-f]{16}\S*) .*", r"\1 mps=1", Path("t").read_text()))
    return ["run", "f.mlir", "--tuning=t", *flags, "--expect=0.npy", "--atol=1e-5"]


a, b = floats(2, 9, 5), floats(2, 7, 9)
body = generic("b,k,i b,j,k -> b,i,j", ["%a:$A", "%b:$B"], "%zeros:$R", SUM)
run = tuned(body, [a, b], np.einsum("bki,bjk->bij", a, b), dynamic=True)
assert "dispatching" not in mtlc(*run)
assert "dispatching" in mtlc(*run, MTLC_METAL_DOUBLE="no-mps")

# Anything else is not MPS's to do: an initial value, an op on a factor, or another order of terms.
a, b, c = floats(6, 8), floats(8, 8), floats(6, 8)
negated = f"%n = arith.negf %x : f32\n{SUM.replace('%x', '%n')}"
body = "\n".join(
    generic(spec, inputs, init, text, name)
    for spec, inputs, init, text, name in [
        ("i,k k,j -> i,j", ["%a:$A", "%b:$B"], "%c:$C", SUM, "%first"),
        ("i,k k,j -> i,j", ["%first:$R", "%b:$B"], "%zeros:$R", negated, "%second"),
        ("i,7-k k,j -> i,j", ["%second:$R", "%b:$B"], "%zeros:$R", SUM, "%third"),
        ("i,k k,j -> i,j", ["%third:$R", "%b:$B"], "%zeros:$R", SUM, "%r"),
    ]
).replace("7-k", "7 - k")
said = mtlc(*tuned(body, [a, b, c], (-(a @ b + c) @ b)[:, ::-1] @ b @ b))
assert said.count("the stale entry") == said.count("dispatching") == 3, said

# REQUIRES: numpy
# RUN: %python %s
"""The arenas of plans: their layouts, and the values of functions that run in them.

In a body, `%y = %x * %z` is a product of square matrices, which always takes a dispatch.
"""

import json
import re
import tempfile
from pathlib import Path

import numpy as np
import runs
from tensor_runs import integers

N = 8
BYTES = 256
A = integers(N, N) % 6 - 3


def source(body, size):
    product = r"= linalg.matmul ins(\1, \2 : !t, !t) outs(%zeros : !t) -> !t"
    body = re.sub(r"= (%[\w#]+) \* (%[\w#]+)", product, body).replace(";", "\n")
    return f"""!t = tensor<{size}x{size}xi32>
    func.func @f(%a: !t, %zeros: !t, %times: index) -> !t {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %any = arith.cmpi ne, %times, %c0 : index
      {body}
      return %r : !t
    }}"""


def check(body, power, places, dynamic_places=None):
    """The result is `A` to the `power(times)`. The arena has room for `places` matrices, and as
    many slots if sizes are dynamic."""
    for size in [N, "?"]:
        text = source(body, size)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "f.mlir").write_text(text)
            files = runs.compiled(folder / "f.mlir", folder)
            plan = json.loads(next(folder.glob("*.json")).read_text())["functions"][0]
            frame = plan.get("frame", {"size": 0, "slots": []})
            slots = places if dynamic_places is None else dynamic_places
            wanted = (places * BYTES, 0) if size == N else (0, slots)
            assert (frame["size"], len(frame["slots"])) == wanted, f"{text}\n{frame}"

            for times in [0, 3]:
                inputs = [A, f"{N}x{N}xi32=0", f"index={times}"]
                for device, [found] in runs.run(files, inputs, results=1):
                    expected = np.linalg.matrix_power(A, power(times))
                    np.testing.assert_array_equal(found, expected, f"{text}\non {device.name}")


LOOP = "scf.for %i = %c0 to %times step %c1"

# A result is not in the arena, a chain needs two places, and what is used late needs its own.
check("%r = %a * %a", lambda _: 2, 0)
check("%b = %a * %a; %c = %b * %a; %d = %c * %a; %e = %d * %a; %r = %e * %a", lambda _: 6, 2)
check("%b = %a * %a; %c = %b * %a; %d = %c * %a; %e = %d * %a; %r = %e * %b", lambda _: 7, 3)

# What the arms of a branch yield lives on. Dynamic sizes inside them get no slot.
check(
    """%x = scf.if %any -> !t { %b = %a * %a; %c = %b * %a; scf.yield %c : !t }
       else { %d = %a * %a; scf.yield %d : !t }
       %e = %x * %a; %f = %e * %a; %r = %f * %x""",
    lambda times: 8 if times else 6,
    4,
    dynamic_places=2,
)

# What a loop reads in each iteration outlives that iteration's temporaries. What it carries
# cannot have a fixed place.
check(
    f"""%b = %a * %a
       %x = {LOOP} iter_args(%s = %a) -> !t {{
         %c = %s * %b; %d = %c * %a; %e = %d * %a; %f = %e * %s; scf.yield %f : !t
       }}
       %r = %x * %a""",
    lambda times: 5 * 2**times - 3,
    3,
)

# Two carried values change places.
check(
    f"""%b = %a * %a; %c = %b * %a
       %x:2 = {LOOP} iter_args(%s = %b, %t = %c) -> (!t, !t) {{ scf.yield %t, %s : !t, !t }}
       %d = %x#0 * %x#0; %r = %d * %x#1""",
    lambda times: 8 if times % 2 else 7,
    3,
)

# What a long chain of branches chooses among stays outside. What its arms need for a moment shares
# one place with what comes later.
BRANCH = """%v{next} = scf.if %any -> !t {{ %s = %v{n} * %a; %t = %s * %a; scf.yield %t : !t }}
    else {{ scf.yield %v{n} : !t }}"""
chain = ";".join(BRANCH.format(n=n, next=n + 1) for n in range(70))
check(f"%v0 = %a * %a; {chain}; %e = %v70 * %a; %r = %e * %a", lambda times: 144 if times else 4, 1)

# The second half reads the results of the first in reverse, so all of those are live at once.
steps = [f"%v{n + 1} = %v{n} * {'%a' if n < 99 else f'%v{197 - n}'}" for n in range(198)]
check(
    f"%v0 = %a * %a; {';'.join(steps)}; %r = %v198 * %a",
    lambda _: 101 + sum(range(2, 101)) + 1,
    101,
)

# RUN: %python %s %t
# REQUIRES: numpy
"""A kernel with many blocks and many variables."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from opencl_runs import Program, zeros

ROUNDS = 20
THREADS = 64


def search(s: int, i: int) -> int:
    found = [(j, k) for j in range(3) for k in range(i % 5) if (s + j * k) % 7 == 0]
    return s + 10 * found[0][0] + found[0][1] if found else s + 100


# Each statement changes `s`, as its function does given `s` and the thread.
STATEMENTS: dict[str, Callable[[int, int], int]] = {
    "if (s & 1) s += i; else s += 3;": lambda s, i: s + (i if s & 1 else 3),
    "if (s % 3 == 0 && i > 9 || i == 2) s += 7;": (
        lambda s, i: s + 7 * ((s % 3 == 0 and i > 9) or i == 2)
    ),
    "switch (s % 4) { case 0: s += 1; case 1: s += 2; break; case 3: s += i; }": (
        lambda s, i: s + [3, 2, 0, i][s % 4]
    ),
    "{ int last; do { last = s; if (i & 2) s += 2; else s++; } while (s % 5); s += last & 7; }": (
        lambda s, i: next(
            t + ((t - step) & 7)
            for step in [2 if i & 2 else 1]
            for t in range(s + step, s + 11, step)
            if t % 5 == 0
        )
    ),
    "for (int j = 0; j < i; j++) { if (j == 2) continue; if (j > 5) break; s += j; }": (
        lambda s, i: s + sum(j for j in range(min(i, 6)) if j != 2)
    ),
    "s = search(s, i);": search,
}

lines = [f"int x{n} = {n};" for n in range(ROUNDS)]
for n in range(ROUNDS):
    lines += [*STATEMENTS, f"if (s & 2) x{n} += s;"]
    lines += [f"if (i == {n}) {{ out[i] = s; return; }}"] if n % 5 == 4 else []
source = f"""
int search(int s, int i) {{
  for (int j = 0; j < 3; j++)
    for (int k = 0; k < i % 5; k++)
      if ((s + j * k) % 7 == 0) return s + 10 * j + k;
  return s + 100;
}}
kernel void k(global int *out) {{
  int i = get_global_id(0), s = i;
  {" ".join(lines)}
  out[i] = s + {" + ".join(f"x{n}" for n in range(ROUNDS))};
}}"""


def expected(i: int) -> int:
    s, total = i, 0
    for n in range(ROUNDS):
        for statement in STATEMENTS.values():
            s = statement(s, i)
        total += n + (s if s & 2 else 0)
        if n % 5 == 4 and i == n:
            return s
    return s + total


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
(folder / "k.cl").write_text(source)
wanted = np.array([expected(i) for i in range(THREADS)])
Program(folder / "k.cl", str(folder)).check("k", THREADS, [zeros(THREADS)], {0: wanted})

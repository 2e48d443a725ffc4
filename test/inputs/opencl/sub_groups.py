# RUN: %python %s %t
# REQUIRES: numpy
"""Sub-group and work-group functions against NumPy, at each device's own SIMD width."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from opencl_runs import Program
from runs import Array

TYPES = {"char": "i1", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8", "ulong": "u8"}
TYPES |= {"half": "f2", "float": "f4"}
OPERATIONS = {"add": np.add, "min": np.fmin, "max": np.fmax, "mul": np.multiply}
BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
GROUPS = 2
random = np.random.default_rng(19)


@dataclass
class Item:
    """One work-item, with the values and the activity of its sub-group and its work-group."""

    local: int
    width: int
    group: Array
    active: Array

    def __post_init__(self) -> None:
        self.id, self.lane = divmod(self.local, self.width)
        own = slice(self.id * self.width, (self.id + 1) * self.width)
        self.all, self.on = self.group[own], self.active[own]
        self.x, self.lanes = self.group[self.local], np.flatnonzero(self.on)
        self.most = min(self.width, len(self.group))

    def of(self, lane: int) -> Any:
        """None where OpenCL leaves it undefined."""
        return self.all[lane] if lane in self.lanes else None

    def among(self, first: int, end: int) -> Array:
        return np.array(self.all[first:end][self.on[first:end]])

    def ballot(self) -> int:
        return sum(1 << int(lane) for lane in self.lanes if self.all[lane] & 2)


Cases = dict[str, Callable[[Item], Any]]


def fold(name: str, values: Array) -> Any:
    if name.startswith("logical_"):
        return fold(name.removeprefix("logical_"), values & 2 != 0)
    if len(values) == 0 and name in ("min", "max"):
        is_float = values.dtype.kind == "f"
        limits = (
            (np.inf, -np.inf)
            if is_float
            else (np.iinfo(values.dtype).max, np.iinfo(values.dtype).min)
        )
        return limits[name == "max"]
    return (OPERATIONS | BITWISE)[name].reduce(values, dtype=values.dtype)


def folds(prefix: str, names: list[str]) -> Cases:
    def case(name: str, end: Callable[[int], int]) -> Callable[[Item], Any]:
        if prefix == "work_group":
            return lambda it: fold(name, it.group[: end(it.local)])
        return lambda it: fold(name, it.among(0, end(it.lane)))

    forms = {"reduce": lambda _: 1024, "scan_inclusive": lambda n: n + 1, "scan_exclusive": int}
    return {
        f"{prefix}_{form}_{name}({'x & 2' if 'logical' in name else 'x'})": case(name, end)
        for form, end in forms.items()
        for name in names
    }


def cluster(name: str, size: int) -> Cases:
    def case(it: Item) -> Any:
        first = it.lane // size * size
        return fold(name, it.among(first, first + size))

    return {f"sub_group_clustered_reduce_{name}(x, {size})": case}


EXCHANGES: Cases = {
    "sub_group_shuffle(x, lane * 3 % 7)": lambda it: it.of(it.lane * 3 % 7),
    "sub_group_shuffle_xor(x, 1 + lane / 4 % 2)": lambda it: it.of(it.lane ^ 1 + it.lane // 4 % 2),
    "sub_group_shuffle_up(x, 2)": lambda it: it.of(it.lane - 2),
    "sub_group_shuffle_down(x, lane % 3)": lambda it: it.of(it.lane + it.lane % 3),
    "sub_group_non_uniform_broadcast(x, 1)": lambda it: it.of(1),
    "sub_group_broadcast_first(x)": lambda it: it.of(it.lanes[0]),
    "sub_group_non_uniform_all_equal(x)": lambda it: (it.among(0, 64) == it.x).all(),
}
BALLOT = "sub_group_ballot(x & 2)"
VOTES: Cases = {
    "get_sub_group_id()": lambda it: it.id,
    "lane": lambda it: it.lane,
    "get_sub_group_size()": lambda it: len(it.all),
    "get_num_sub_groups()": lambda it: -(-len(it.group) // it.width),
    "get_enqueued_num_sub_groups()": lambda it: -(-len(it.group) // it.width),
    "sub_group_elect()": lambda it: it.lane == it.lanes[0],
    "sub_group_non_uniform_all(x & 14)": lambda it: (it.among(0, 64) & 14).all(),
    "sub_group_non_uniform_any(!(x & 7))": lambda it: not (it.among(0, 64) & 7).all(),
    "sub_group_non_uniform_all_equal(7)": lambda it: 1,
    f"{BALLOT}.x": lambda it: it.ballot(),
    f"{BALLOT}.y | {BALLOT}.w": lambda it: it.ballot() >> 32,
    f"sub_group_inverse_ballot({BALLOT})": lambda it: it.ballot() >> it.lane & 1,
    f"sub_group_ballot_bit_extract({BALLOT}, 5)": lambda it: it.ballot() >> 5 & 1,
    f"sub_group_ballot_bit_count({BALLOT})": lambda it: it.ballot().bit_count(),
    "sub_group_ballot_bit_count((uint4)(-1))": lambda it: it.most,
    f"sub_group_ballot_inclusive_scan({BALLOT})": lambda it: (
        it.ballot() % (2 << it.lane)
    ).bit_count(),
    f"sub_group_ballot_exclusive_scan({BALLOT})": lambda it: (
        it.ballot() % (1 << it.lane)
    ).bit_count(),
    "sub_group_ballot_find_lsb((uint4)(0x68))": lambda it: 3,
    "sub_group_ballot_find_msb((uint4)(0x68))": lambda it: 6,
    "get_sub_group_eq_mask().x": lambda it: 1 << it.lane,
    "get_sub_group_lt_mask().x": lambda it: (1 << it.lane) - 1,
    "get_sub_group_le_mask().x": lambda it: (2 << it.lane) - 1,
    "get_sub_group_ge_mask().x": lambda it: (1 << it.most) - (1 << it.lane),
    "get_sub_group_gt_mask().x": lambda it: (1 << it.most) - (2 << it.lane),
}
TOGETHER: Cases = {
    "sub_group_all(x & 14)": lambda it: (it.all & 14).all(),
    "sub_group_any(!(x & 15))": lambda it: not (it.all & 15).all(),
    "work_group_all(x | 1)": lambda it: 1,
    "work_group_all(x & 14)": lambda it: (it.group & 14).all(),
    "work_group_any(local_id == 41)": lambda it: 1,
    "work_group_any(0)": lambda it: 0,
    "work_group_broadcast(x, 3, 1, 2)": lambda it: it.group[3 + 8 * 1 + 16 * 2],
    "sub_group_broadcast((int4)(0, 1, x, 3), 2).z": lambda it: it.of(2),
    "sub_group_rotate(x, -3)": lambda it: it.of((it.lane - 3) % it.width),
    "sub_group_clustered_rotate(x, 1, 4)": lambda it: it.of(it.lane & ~3 | (it.lane + 1) & 3),
    "through_memory(x, tile + local_id - lane)": lambda it: it.all[-1 - it.lane],
}
HEAD = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#pragma OPENCL EXTENSION cl_khr_subgroup_shuffle : enable
int through_memory(int x, __local int *own) {
  own[get_sub_group_local_id()] = x;
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  return own[get_sub_group_size() - 1 - get_sub_group_local_id()];
}
"""


@dataclass
class Kernel:
    ty: str
    size: tuple[int, int, int]
    cases: Cases
    diverges: bool = False

    def source(self, name: str) -> str:
        stores = [f"out[{n}] = {call};" for n, call in enumerate(self.cases)]
        return f"""
        __kernel __attribute__((reqd_work_group_size{self.size}))
        void {name}(__global {self.ty} *in, __global int *active, __global {self.ty} *out,
                    __global uint *width) {{
          __local int tile[128];
          uint local_id = get_local_linear_id(), lane = get_sub_group_local_id();
          uint n = get_group_id(0) * {np.prod(self.size)} + local_id;
          if (n == 0) *width = get_max_sub_group_size();
          {self.ty} x = in[n];
          out += n * {len(self.cases)};
          {"if (!active[n]) return;" if self.diverges else ""}
          {chr(10).join(stores)}
        }}"""

    def check(self, program: Program, name: str) -> None:
        dtype, shape = np.dtype(TYPES[self.ty]), (GROUPS, np.prod(self.size))
        # Sums and products of these floats are exact in any order, and odd products never vanish.
        values = random.choice([-2, -1, -1, 0.5, 1, 1], shape).astype("f4")
        if dtype.kind != "f":
            values = random.integers(0, 2**64, shape, np.uint64) | np.uint64(1)
        values = values.astype(dtype)
        active = random.random(shape) < (0.6 if self.diverges else 1)
        out = np.zeros((*shape, len(self.cases)), dtype)
        inputs = [values, active.astype("i4"), out, np.zeros(1, "u4")]
        for found in program.run(name, (GROUPS * self.size[0], *self.size[1:]), inputs):
            width = int(found[3][0])
            assert width in (4, 8, 16, 32, 64, shape[1]), width
            assert not found[2][~active].any()
            for group, local in np.argwhere(active).tolist():
                item = Item(local, width, values[group], active[group])
                for (call, case), got in zip(
                    self.cases.items(), found[2][group, local], strict=True
                ):
                    wanted = case(item)
                    assert wanted is None or got == wanted, (
                        f"{call} of {self.ty} in {name}, work-item {local}: {got}, not {wanted}"
                    )


kernels = []
for ty, size in {"char": 70, "ushort": 32, "ulong": 45, "half": 20, "float": 64}.items():
    names = [*OPERATIONS, *(BITWISE if ty == "ushort" else [])]
    cases = folds("sub_group_non_uniform", names) | EXCHANGES
    kernels.append(Kernel(ty, (size, 1, 1), cases | cluster("max", 4), diverges=True))
for ty, size in {"uint": 128, "long": 37, "float": 97}.items():
    cases = folds("sub_group", ["add", "min"]) | folds("work_group", ["add", "max"])
    cases["work_group_broadcast(x, 17)"] = lambda it: it.group[17]
    kernels.append(Kernel(ty, (size, 1, 1), cases | cluster("add", 8)))
logical = folds("sub_group_non_uniform", [f"logical_{name}" for name in BITWISE])
kernels.append(Kernel("int", (44, 1, 1), logical, diverges=True))
kernels.append(Kernel("uint", (75, 1, 1), VOTES, diverges=True))
kernels.append(Kernel("uint", (7, 1, 1), VOTES))
kernels.append(Kernel("int", (8, 2, 4), TOGETHER))

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
sources = [kernel.source(f"k{number}") for number, kernel in enumerate(kernels)]
(folder / "all.cl").write_text(HEAD + "\n".join(sources))
program = Program("all.cl", str(folder), "-cl-std=CL3.0", "-Werror")
for number, kernel in enumerate(kernels):
    kernel.check(program, f"k{number}")

# How kernels are grouped into libraries.
# RUN: %python %s %t

import random

from builds import build, distinct, enter_scratch_folder, kernel, stored_by

enter_scratch_folder()


def pin(name: str) -> str:
    return f', native.partition = "{name}"'


def check_libraries(result) -> None:
    """Each kernel's library is that of the partition which lists it, and defines its function."""
    for pipeline in result.executable["pipelines"]:
        ordinal = pipeline.get("library_ordinal", 0)
        (home,) = [p for p in result.partitions.values() if pipeline["name"] in p["members"]]
        assert home["library_ordinal"] == ordinal
        code = result.executable["libraries"][ordinal]["source"]["code"]
        assert code.count(f"kernel void {pipeline['entry_point']}(") == 1


def names(result) -> list[str]:
    return [pipeline["name"] for pipeline in result.executable["pipelines"]]


kernels = distinct(40)
auto = build(kernels, "--no-cache")
check_libraries(auto)
assert names(auto) == [f"k{number}" for number in range(40)]
assert len(auto.partitions) > 2 and all(len(p["members"]) <= 16 for p in auto.partitions.values())
assert stored_by("k39") == 39

# Reordering changes the order of exports, and neither the partitions nor their code.
order = random.Random(1).sample(range(40), 40)
shuffled = build([kernels[number] for number in order], "--no-cache")
assert names(shuffled) == [f"k{number}" for number in order]
assert shuffled.partitions == auto.partitions
assert shuffled.executable["libraries"] == auto.executable["libraries"]

# A new kernel disturbs one partition.
grown = build([kernel("newcomer", 99), *kernels]).partitions.values()
members = [p["members"] for p in grown]
assert sum(p["members"] not in members for p in auto.partitions.values()) == 1

for mode, count in [("kernel", 40), ("module", 1)]:
    result = build(kernels, "--partition", mode)
    check_libraries(result)
    assert len(result.executable["libraries"]) == count
assert stored_by("k17") == 17

# Pins hold in every mode, and beyond the size of an automatic partition.
pinned = [kernel(f"p{number}", 100 + number, pin("mine")) for number in range(20)]
for mode in ["auto", "kernel", "module"]:
    result = build(pinned + distinct(2), "--partition", mode)
    check_libraries(result)
    assert result.partitions["mine"]["members"] == sorted(f"p{number}" for number in range(20))

chosen = build(kernels, "--kernel", "k30", "--kernel", "k4")
assert names(chosen) == ["k4", "k30"] and chosen.partitions["primary"]["members"] == ["k30", "k4"]

# Identical kernels share one function, unless a pin or a threadgroup size tells them apart.
copies = [kernel(f"copy{number}", 7) for number in range(30, 0, -1)]
wider = kernel("wider", 7).replace("i32: 1, 1, 1", "i32: 2, 1, 1")
result = build([*copies, wider, kernel("apart", 7, pin("own")), kernel("other", 8)], "-g", "3")
check_libraries(result)
entry_points = [pipeline["entry_point"] for pipeline in result.executable["pipelines"]]
assert entry_points == ["copy1"] * 30 + ["wider", "apart", "other"]
assert (
    sum(lib["source"]["code"].count("kernel void") for lib in result.executable["libraries"]) == 4
)
lines = [each["debug_info"]["location"]["line"] for each in result.executable["pipelines"]]
assert lines == sorted(set(lines))
assert (stored_by("copy30"), stored_by("other")) == (7, 8)

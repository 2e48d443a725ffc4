# What each level of -g adds to an executable.
# RUN: %fake-xcrun %python %s %t

from builds import build, distinct, enter_scratch_folder, module

enter_scratch_folder()
text = module(distinct(2))
for level in range(4):
    executable = build(text, "-g", str(level), "--metallib", "always").executable
    info = executable["pipelines"][1].get("debug_info", {})
    sources = {f["path"]: bytes(f["content"]).decode() for f in executable.get("source_files", [])}
    assert info.get("name") == ("k1" if level >= 1 else None)
    assert info.get("location") == ({"filename": "in.mlir", "line": 10} if level >= 1 else None)
    assert ("metallibsym" in executable["libraries"][0]) == (level >= 2)
    assert bool(sources) == bool(info.get("stage_locations")) == (level >= 3)

assert sources["in.mlir"] == text
stages = {"0.input": "gpu.func @k1(", "1.lowered": "func.func @k1(", "2.msl": "kernel void k1("}
for stage, (name, start) in zip(info["stage_locations"], stages.items(), strict=True):
    place = stage["location"]
    assert stage["stage"] == name
    assert start in sources[place["filename"]].splitlines()[place["line"] - 1]

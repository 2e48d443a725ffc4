# RUN: %python %s %t
"""--quiet, and every kind of message under --diagnostics json."""

import json
import subprocess
from pathlib import Path

import builds

ASSERTION = '%no = arith.constant false\n  cf.assert %no, "no"'

builds.enter_scratch_folder()
Path("good.mlir").write_text(builds.module(builds.distinct(1)))
Path("again.mlir").write_text("\n" + builds.module(builds.distinct(1)))
Path('a "b".mlir').write_text("\n  broken\n")
Path("double.mlir").write_text(
    builds.module([builds.kernel("k", 0).replace("%out: ", "%x: f64, %out: ")])
)
Path("assert.mlir").write_text(builds.module([builds.kernel("k", 0, more=ASSERTION)]))
Path("file").touch()
Path("json.rsp").write_text("--diagnostics json")


def stderr(*flags, status):
    done = subprocess.run(
        ["mtlc", "compile", "-o", "k.mtl1", *flags], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (status, ""), done
    return done.stderr


def messages(*flags, status):
    """The messages as JSON, which hold the text that mtlc prints otherwise."""
    lines = stderr("--diagnostics=json", *flags, status=status).splitlines()
    found = [json.loads(line) for line in lines]
    keys = ["severity", "kind", "message", "file", "line", "column", "notes", "help", "rendered"]
    assert all(list(each) == keys and each["message"] for each in found), found
    text = stderr("--diagnostics=text", *flags, status=status)
    assert "".join(each["rendered"] for each in found) == text
    return found


def error(*flags, status, kind):
    [found] = messages(*flags, status=status)
    assert (found["severity"], found["kind"]) == ("error", kind), found
    assert not found["message"].startswith("error"), found
    return found


def place(found):
    return found["file"], found["line"], found["column"]


assert place(error('a "b".mlir', status=1, kind="invalid")) == ('a "b".mlir', 2, 3)
twice = error("good.mlir", "again.mlir", status=1, kind="invalid")
assert (place(twice), place(twice["notes"][0])) == (("again.mlir", 3, 1), ("good.mlir", 2, 1))
assert "--demote-f64" in error("double.mlir", status=1, kind="unsupported")["help"]
assert place(error("none.mlir", status=1, kind="read")) == ("none.mlir", None, None)
assert error("good.mlir", "-q", "--depfile", "no/k.d", status=1, kind="write")["file"] == "no/k.d"
error("good.mlir", "--metallib", "always", status=1, kind="tool")
error("good.txt", status=2, kind="usage")
assert "'--wrong'" in error("good.mlir", "--wrong", status=2, kind="usage")["message"]
assert json.loads(stderr("@none.rsp", "@json.rsp", status=1))["kind"] == "read"

notes = messages("good.mlir", "--cache-dir", "file", status=0)
assert [(each["severity"], each["kind"]) for each in notes] == [
    ("note", "source-only"),
    ("note", "cache"),
]
assert json.loads(stderr("good.mlir", "-q", "@json.rsp", "--timing", status=0))["kind"] == "timing"

# Success is silent but for notes, and --quiet leaves warnings.
assert messages("good.mlir", "--metallib", "never", status=0) == []
assert messages("good.mlir", "--quiet", status=0) == []
[warning] = messages("assert.mlir", "--quiet", status=0)
assert (warning["severity"], place(warning)) == ("warning", ("assert.mlir", 8, 3)), warning

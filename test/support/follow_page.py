"""Follows a page of the guide as a reader would, and compares what is printed with the page.

Usage: python -m follow_page PAGE FOLDER TOOLS

The reader works in FOLDER/work. $MTLC_DIR is laid out like the archive, with the programs and
libraries of TOOLS, and FOLDER/bin may hold more programs. Each block of code on the page is one of:

- A file, if the text before it ends in its name: "Save this as `add.cl`:".
- A `console` block of commands, each after `$ ` and above what it prints. `...` stands for any
  lines, or for any part of a line. A command must fail if it prints an error, and otherwise succeed.
- An `sh` block, which is not run. It only builds or installs programs, or says that it needs a Mac.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(
    r"(?:`(?P<file>[\w./]+)`:\n\n)?^```(?P<kind>\w*)\n(?P<text>.*?)^```$", re.M | re.S
)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.M)
INSTALLS = re.compile(r"cargo xtask |tar -xf |export |(python\S* -m )?pip install ")
NEEDS_A_MAC = "# Needs a Mac, so the tests do not run this."


def install(folder: Path, tools: Path) -> None:
    links = {
        "include": ROOT / "crates/mtlc-capi/include",
        "lib/cmake/mtlc/mtlcConfig.cmake": ROOT / "tools/cmake/mtlcConfig.cmake",
        "share/doc/mtlc/docs": ROOT / "docs",
        "bazel": ROOT / "tools/bazel/rules",
        **{file.name: file for file in (ROOT / "tools/bazel/top").iterdir()},
        **{f"bin/{name}": tools / name for name in ["mtlc", "mtlc-opt", "mtlc-run"]},
        **{f"lib/{library.name}": library for library in tools.glob("libmtlc.*")},
        "lib/libmtlc_opencl.so": tools / "libmtlc_opencl.so",
        "etc/OpenCL/vendors": ROOT / "tools/opencl",
    }
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)


def matches(shown: str, printed: str) -> bool:
    def pattern(line: str) -> str:
        if line == "...":
            return r"(?:.*\n)*"
        return ".*".join(map(re.escape, line.split("..."))) + r"\n"

    return re.fullmatch("".join(map(pattern, shown.splitlines())), printed) is not None


def run(command: str, shown: str) -> bool:
    """Whether `command` does what the page shows. If not, prints what it did."""
    outcome = subprocess.run(
        command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if matches(shown, outcome.stdout) and outcome.returncode == int("error: " in shown):
        return True
    print(f"$ {command}\nThe page shows:\n{shown}", end="")
    print(f"It ended with status {outcome.returncode}, and printed:\n{outcome.stdout}")
    return False


def follow(page: str) -> list[bool]:
    """Whether each command did what the page shows."""
    outcomes: list[bool] = []
    for block in BLOCK.finditer(page):
        text, lines = block["text"], block["text"].splitlines()
        if block["kind"] == "console":
            before, *parts = COMMAND.split(text)
            if before:
                sys.exit(f"This output has no command:\n{before}")
            outcomes += map(run, parts[::2], parts[1::2])
        elif block["kind"] == "sh":
            if lines[0] != NEEDS_A_MAC and not all(map(INSTALLS.match, lines)):
                sys.exit(f"These commands belong in a console block, where they are run:\n{text}")
        elif block["file"]:
            Path(block["file"]).parent.mkdir(exist_ok=True)
            Path(block["file"]).write_text(text)
        else:
            sys.exit(f"The text before this code does not name its file:\n{text}")
    return outcomes


def main() -> int:
    page, folder, tools = (Path(argument).absolute() for argument in sys.argv[1:])
    archive = folder / "archive"
    install(archive, tools)
    os.environ["MTLC_DIR"] = str(archive)
    first = [str(archive / "bin"), str(folder / "bin")]
    os.environ["PATH"] = os.pathsep.join(first + os.get_exec_path())
    (folder / "work").mkdir(exist_ok=True)
    os.chdir(folder / "work")
    outcomes = follow(page.read_text(encoding="utf-8"))
    print(f"{sum(outcomes)} of {len(outcomes)} commands did what the page shows")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())

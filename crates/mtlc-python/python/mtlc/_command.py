"""Runs the `mtlc` command that is installed with the package.

The compiler is a process of its own, so that Ctrl-C stops it, its memory goes back to the system,
and neither a crash nor its copy of LLVM can harm the interpreter.
"""

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from ._errors import CompileError, CompileWarning, Note

PACKAGE = Path(__file__).parent
# How long a stopped command may take to remove its files.
CLEANUP_SECONDS = 5


@functools.cache
def find() -> Path:
    """The command of this very installation. One on PATH might be of another version."""
    candidates: list[Path] = []
    for distribution in metadata.distributions(name="mtlc"):
        if Path(str(distribution.locate_file("mtlc"))) == PACKAGE:
            files = [file for file in distribution.files or [] if file.name == "mtlc"]
            candidates += [Path(os.path.normpath(file.locate())) for file in files]
    # `pip install --target` puts it here, and records another place.
    for path in [PACKAGE.parent / "bin/mtlc", *candidates]:
        if path.is_file():
            return path
    raise CompileError("the package's `mtlc` command is missing; install it again", kind="tool")


def spell(flags: Mapping[str, Any]) -> Iterator[str]:
    """Keyword arguments as flags. Only the command knows which there are, and checks them."""
    for name, value in flags.items():
        flag = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
        if value is True:
            yield flag
        elif value is not None and value is not False:
            yield from (f"{flag}={text}" for text in values_of(value))


def values_of(value: Any) -> list[str]:
    """The text for each time that a flag is given."""
    if isinstance(value, Mapping):
        return [str(key) if to is None else f"{key}={word(to)}" for key, to in value.items()]
    if isinstance(value, list | tuple | set | frozenset) and not is_grid(value):
        return [word(item) for item in value]
    return [word(value)]


def is_grid(value: Any) -> bool:
    is_sequence = isinstance(value, list | tuple) and len(value) > 0
    return is_sequence and all(hasattr(item, "__index__") for item in value)


def word(value: Any) -> str:
    if isinstance(value, bool):
        return str(int(value))
    if is_grid(value):
        return ",".join(map(str, value))
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def run(
    subcommand: str,
    files: Sequence[str],
    flags: Mapping[str, Any],
    *,
    text: bytes = b"",
    scratch: Path,
) -> str:
    """Gives the command's output. Its errors are raised, and its warnings become Python's.

    `text` is its standard input. Messages name the files in `scratch` without that folder.
    """
    command = [str(find()), subcommand, "--diagnostics=json", *spell(flags), "--", *files]
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)
    except (OSError, ValueError) as error:
        raise CompileError(f"cannot run {command[0]}: {error}", kind="tool") from error
    with child:
        try:
            output, messages = child.communicate(text)
        except BaseException:
            child.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(CLEANUP_SECONDS)
            child.kill()
            raise
    report(messages.decode(errors="replace").replace(f"{scratch}/", ""), child.returncode)
    return output.decode(errors="replace")


def report(messages: str, status: int) -> None:
    """`messages` has a diagnostic on each line, or text where the runtime or a crash wrote it."""
    errors, rest = [], []
    for line in filter(None, messages.split("\n")):
        try:
            diagnostic = json.loads(line)
            severity, rendered = diagnostic["severity"], diagnostic["rendered"].rstrip()
        except (ValueError, KeyError, TypeError):
            rest.append(line)
            continue
        if severity == "error":
            errors.append(diagnostic)
        elif severity == "warning":
            warnings.warn(rendered, CompileWarning, stacklevel=callers_level())
        else:
            rest.append(rendered)
    if status == 0:
        sys.stderr.writelines(f"{line}\n" for line in rest)
        return
    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    if not errors:
        ending = [f"mtlc was ended by signal {-status} ({signal.strsignal(abs(status))})"]
        has_crashed = status < 0 or "internal compiler error" in messages
        kind = "internal" if has_crashed else "usage" if status == 2 else "invalid"
        raise CompileError("\n".join(rest + ending * (status < 0)), kind=kind)
    first = errors[0]
    raise CompileError(
        "\n".join([*(error["rendered"].rstrip() for error in errors), *rest]),
        notes=[Note(it["message"], it["file"], it["line"], it["column"]) for it in first["notes"]],
        **{key: first[key] for key in ["kind", "message", "file", "line", "column", "help"]},
    )


def callers_level() -> int:
    """The `stacklevel` of the innermost frame outside the package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and Path(frame.f_code.co_filename).parent == PACKAGE:
        level, frame = level + 1, frame.f_back
    return level

"""The exceptions and the warning of the package."""

import builtins
import re
from collections.abc import Sequence
from dataclasses import dataclass

# As the runtime names a place in a source: `a.cl:3:7` at the start of a line, or after "at".
PLACE = re.compile(r"(?:^|\bat )([^\n:]+?):(\d+):(\d+)\b", re.MULTILINE)


@dataclass(frozen=True)
class Note:
    """A remark on a place that is related to an error."""

    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None


class Error(Exception):
    """Any failure of mtlc. `str(error)` is the whole text, as the `mtlc` command prints it.

    Attributes:
        kind: A word for the cause, such as "unsupported" or "fault".
        message: The cause alone.
        file, line, column: Its place in a source, as far as that is known. Both count from 1.
        notes: Related places.
        help: What to do about it, or None.
    """

    def __init__(
        self,
        text: str,
        *,
        kind: str = "usage",
        message: str | None = None,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        notes: Sequence[Note] = (),
        help: str | None = None,
    ) -> None:
        super().__init__(text)
        self.kind = kind
        self.message = text if message is None else message
        self.file, self.line, self.column = file, line, column
        self.notes = tuple(notes)
        self.help = help

    def __str__(self) -> str:
        # KeyError would quote it.
        return str(self.args[0])


class CompileError(Error):
    """The compiler refused its input or its flags, or failed."""


class ArgumentError(Error, TypeError, ValueError):
    """An argument does not suit its parameter. Nothing has run."""


class NotFoundError(Error, KeyError):
    """There is no function, kernel or result of this name."""


class MissingAttributeError(Error, AttributeError):
    """Likewise, where the name was written as an attribute."""


class CheckError(Error):
    """A device with `check=True` found a race, an access out of bounds or another fault."""


class TimeoutError(Error, builtins.TimeoutError):
    """A call was stopped at its `timeout`."""


class CompileWarning(UserWarning):
    """A warning of the compiler."""


def of_runtime(kind: str, text: str) -> Error:
    """The exception for an error of the runtime. The extension calls this."""
    classes = {"argument": ArgumentError, "check": CheckError, "timeout": TimeoutError}
    error = classes.get(kind, Error)(text, kind=kind)
    if kind in ("check", "stopped", "state-lost") and (place := PLACE.search(text)):
        error.file, error.line, error.column = place[1], int(place[2]), int(place[3])
    return error


def bad_argument(text: str) -> ArgumentError:
    return ArgumentError(text, kind="argument")

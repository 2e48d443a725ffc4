"""Runs `mtlc run --check` on a source whose comments say what it must report.

    %python -m planted FILE [FLAG...]

`// CASE: KERNEL FLAG...` starts a run. Up to the next, each `// error: TEXT` and `// note: TEXT`
must be reported at the line above those comments, and nothing else may be. `...` in TEXT is anything.
"""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Case:
    flags: list[str]
    expected: list[tuple[int, str]] = field(default_factory=list)


def cases(text: str) -> list[Case]:
    found: list[Case] = []
    code = 0
    for number, line in enumerate(text.splitlines(), 1):
        if start := re.match(r"\s*// CASE: (.*)", line):
            found.append(Case(["--function", *shlex.split(start[1])]))
        elif message := re.match(r"\s*// ((?:error|note): .*)", line):
            found[-1].expected.append((code, message[1]))
        else:
            code = number
    return found


def verify(source: Path, case: Case, flags: list[str]) -> None:
    command = ["mtlc", "run", str(source), "--check", "--timeout=60", *case.flags, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    context = f"{shlex.join(command)}\n{done.stderr}"
    assert done.returncode == (1 if case.expected else 0), context
    place = rf"(?m)^{re.escape(str(source))}:(\d+)(?::\d+)?: ((?:error|note): .*)"
    reported = [(int(line), text) for line, text in re.findall(place, done.stderr)]
    assert len(reported) == len(case.expected) and "MSL of" not in done.stderr, context
    for line, text in case.expected:
        pattern = ".*".join(map(re.escape, text.split("...")))
        found = any(at == line and re.fullmatch(pattern, said) for at, said in reported)
        assert found, f"line {line} lacks `{text}`: {context}"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    all_cases = cases(path.read_text())
    assert all_cases, "the file has no case"
    for each in all_cases:
        verify(path, each, sys.argv[2:])

#!/usr/bin/env python3
"""A test double for Apple's xcrun, metal, metallib and metal-dsymutil. It compiles nothing.

It acts as the tool under whose name it is linked. Its outputs start with bytes that are not UTF-8
and end with a hash of the flags and the source, so a test can tell what went into them.

FAKE_XCRUN_LOG    a file to which each command line is appended
FAKE_XCRUN_STATE  a key of BROKEN_INSTALLATIONS, a fault in `misbehave`, or `updated`
"""

import hashlib
import os
import shlex
import signal
import sys
import time
from pathlib import Path

METALLIB = b"FAKE-LIB\xff\x00\xfe\x80"
METALLIBSYM = b"FAKE-SYM\xc0\x00\xc1\xf5"

# The exit status and message of every call.
BROKEN_INSTALLATIONS = {
    "no-xcode": (1, "xcrun: error: invalid active developer path (/nowhere)"),
    "command-line-tools": (72, 'xcrun: error: unable to find utility "metal"'),
    "no-metal-toolchain": (1, "error: cannot execute tool 'metal' due to missing Metal Toolchain"),
    "license": (69, "You have not agreed to the Xcode license agreements."),
    "no-sdk": (1, 'xcrun: error: SDK "xros" cannot be located'),
    "old": (1, "error: invalid value 'metal4.0' in '-std=metal4.0'"),
    "unknown": (3, "a failure that nobody\nhas seen before"),
}


def fail(status: int, message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(status)


def misbehave(state: str, tool: str, source: Path) -> None:
    """Plays a fault that the probe does not meet."""
    if b"mtlc_probe" in source.read_bytes():
        return
    if state == "warns" and source.suffix == ".metal":
        print(f"{source}:3:7: warning: a fake warning", file=sys.stderr)
    elif state == "rejects":
        notes = "".join(f"{source}:{n}:1: note: fake note {n}\n" for n in range(1, 2001))
        sys.stderr.buffer.write(f"{source}:3:7: error: a fake error\n{notes}".encode())
        sys.stderr.buffer.write(b"\xff 1 error generated.\n")
        sys.exit(1)
    elif state == "link-fails" and tool == "metallib":
        fail(1, "metallib: error: a fake link error")
    elif state == "writes-nothing" and tool == "metallib":
        sys.exit(0)
    elif state == "slow" and tool == "metallib":
        time.sleep(0.6)
    elif state == "dies":
        os.kill(os.getpid(), signal.SIGKILL)


def run(state: str, tool: str, args: list[str]) -> None:
    if args == ["--version"]:
        version = "1.2.4" if state == "updated" else "1.2.3"
        print(f"Fake metal version {version} (test double)\nInstalledDir: /nowhere")
    elif tool == "metal-dsymutil":
        library = Path(args[-1])
        digest = library.read_bytes().removeprefix(METALLIB)
        library.with_suffix(".metallibsym").write_bytes(METALLIBSYM + digest)
    elif tool in ("metal", "metallib"):
        *_, source, dash_o, output = args
        if dash_o != "-o":
            fail(2, f"the test double expects `INPUT -o OUTPUT` last, not {args}")
        misbehave(state, tool, Path(source))
        content = shlex.join(args).encode() + Path(source).read_bytes()
        if "-c" not in args:
            content = METALLIB + hashlib.sha256(content).digest()
        Path(output).write_bytes(content)
    else:
        fail(72, f'xcrun: error: unable to find utility "{tool}"')


def main() -> None:
    name, args = Path(sys.argv[0]).name, sys.argv[1:]
    if log := os.environ.get("FAKE_XCRUN_LOG"):
        leaked = [f"{key}=set" for key in os.environ if key.endswith("_DEPLOYMENT_TARGET")]
        with open(log, "a") as file:
            file.write(shlex.join([*leaked, name, *args]) + "\n")
    state = os.environ.get("FAKE_XCRUN_STATE", "")
    if state in BROKEN_INSTALLATIONS:
        fail(*BROKEN_INSTALLATIONS[state])
    if name != "xcrun":
        run(state, name.removesuffix(".exe"), args)
    elif args[0] == "-sdk":
        run(state, args[2], args[3:])
    else:
        fail(2, "the test double expects `-sdk SDK` first")


if __name__ == "__main__":
    main()

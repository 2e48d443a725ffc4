# An xcrun or a clang that hangs or dies, and signals that arrive while one runs.
# RUN: %python %s %t

import os
import signal
import subprocess
from pathlib import Path

from faults import COMPILE, RUN, changing_nothing, fails, prepare, started, wait_until, with_tools

prepare()
USES_XCRUN = [*COMPILE, "--metallib=always"]
USES_CLANG = [*RUN, "--device=cpu"]

for command in [USES_XCRUN, USES_CLANG]:
    fails(command, "SIGKILL", env=with_tools("dies"))
    assert started()
    fails(command, "still running after 1 s", env=with_tools("hangs", MTLC_TOOL_TIMEOUT="1"))

for command in [USES_XCRUN, USES_CLANG, ["mtlc-run", *USES_CLANG[2:]]]:
    for number in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
        with changing_nothing():
            process = subprocess.Popen(
                command,
                env=with_tools("hangs"),
                preexec_fn=lambda number=number: signal.signal(number, signal.SIG_DFL),
            )
            wait_until(started, "the tool ran")
            assert os.listdir("tmp")
            process.send_signal(number)
            assert process.wait(60) == -number

# Here the files are staged beside their places, and mtlc waits for a reader of the pipe.
os.mkfifo("pipe")
with changing_nothing():
    process = subprocess.Popen(
        [*COMPILE, "--metallib=never", "--emit=msl=out/msl", "--depfile=pipe"]
    )
    wait_until(lambda: len(list(Path("out").rglob(".mtlc-*"))) >= 3, "the files were staged")
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM

# A signal that mtlc was told to ignore stays ignored.
with changing_nothing():
    process = subprocess.Popen(
        ["nohup", *USES_XCRUN], env=with_tools("hangs"), stdout=subprocess.DEVNULL
    )
    wait_until(started, "the tool ran")
    process.send_signal(signal.SIGHUP)
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM

# Tools that hang do not stop a build that can do without them.
environment = with_tools("hangs", MTLC_TOOL_TIMEOUT="0.2")
done = subprocess.run(COMPILE, env=environment, stderr=subprocess.PIPE, text=True, check=True)
assert "carries MSL source only" in done.stderr and "Apple's tools hang" in done.stderr

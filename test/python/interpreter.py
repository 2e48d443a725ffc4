# The interpreter goes on after faults, timeouts, Ctrl-C and a crash of the compiler. Calls leave it
# to other threads, and leak nothing.
# RUN: rm -rf %t && mkdir -p %t/tmp && cd %t && env TMPDIR=%t/tmp %python %s %root/test/bench/python/program.mlir
import faulthandler
import os
import signal
import sys
import threading
import time
from pathlib import Path
from unittest import TestCase

import numpy as np
from bench.python.__main__ import count_wrong, peak_kibibytes, share_between_threads

import mtlc

raises = TestCase().assertRaisesRegex
# A runner in the background starts with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
faulthandler.enable()
module = mtlc.compile(
    sys.argv[1],
    """
    kernel void spin(volatile global int *flag) { while (*flag == 0) {} }
    kernel void store(global int *out, int index) { out[index] = 1; }""",
)
flag = np.ones(1, np.int32)
module.spin(flag, global_size=1)
flag[0] = 0

with raises(mtlc.Error, "kernel `store` faulted") as caught:
    module.store(flag, 1024, global_size=1)
assert caught.exception.kind == "fault"
with raises(TimeoutError, "still running") as caught:
    module.spin(flag, global_size=1, timeout=0.05)
assert isinstance(caught.exception, mtlc.Error) and caught.exception.kind == "timeout"

# The timer's thread can send its signal only if the call has released the GIL.
threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
with raises(KeyboardInterrupt, ""):
    module.spin(flag, global_size=1)

# Any handler runs during a call, which goes on unless that raises.
alarms = []


def count_alarm(*_):
    alarms.append(1)
    if len(alarms) == 2:
        raise LookupError("the second alarm")
    signal.setitimer(signal.ITIMER_REAL, 0.05)


signal.signal(signal.SIGALRM, count_alarm)
signal.setitimer(signal.ITIMER_REAL, 0.05)
with raises(LookupError, "the second alarm"):
    module.spin(flag, global_size=1)


def compile_with_clang(script):
    """The compiler runs `script` in the middle of its work."""
    Path("clang").write_text(f"#!/bin/sh\necho $PPID > compiler\n{script}\nexec sleep 600\n")
    os.chmod("clang", 0o755)
    earlier = dict(os.environ)
    os.environ["MTLC_CLANG"] = "./clang"
    try:
        mtlc.compile("kernel void k() {}", no_cache=True)
    finally:
        os.environ.clear()
        os.environ.update(earlier)


start = time.monotonic()
with raises(KeyboardInterrupt, ""):
    compile_with_clang(f"kill -INT {os.getpid()}")
assert time.monotonic() - start < 300 and os.listdir("tmp") == []
with raises(ProcessLookupError, ""):
    os.kill(int(Path("compiler").read_text()), 0)
with raises(mtlc.CompileError, "crashed with SIGSEGV") as caught:
    compile_with_clang("kill -SEGV $PPID")
assert caught.exception.kind == "internal"
with raises(mtlc.CompileError, "ended by signal 9"):
    compile_with_clang("kill -KILL $PPID; exit")

assert count_wrong(module, range(200)) == 0 and share_between_threads(module)

x = np.arange(256, dtype=np.float32)
references, before = sys.getrefcount(x), peak_kibibytes()
for number in range(100_000):
    module.same(x[: number % 256], on_device=number % 4 == 0)
assert peak_kibibytes() - before <= 1024 and sys.getrefcount(x) == references

if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
else:
    os._exit(count_wrong(module, range(10)))

# Nor does a call in another thread keep the interpreter from ending.
threading.Thread(target=module.spin, args=[flag], kwargs={"global_size": 1}, daemon=True).start()
time.sleep(0.1)

# RUN: %python %s %t
# REQUIRES: numpy
"""`printf` on each device, against that of the host's C library."""

import ctypes
import itertools
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from opencl_runs import Program

FLAGS = ["", "-12", "+", " 9", "#", "012", "+#014.3", ".0", "#.0", "-+ 020.11"]
FLOATS = [0, -0.0, 1, 0.5, 2.5, -1.5, 0.1, 9.9999995, 99999.95, 123456.7, 1e-4, 9.99999e-5, 3e38]
FLOATS += [1.2e-38, 1.03125, 1.09375, np.inf, -np.inf, np.nan]
LONGS = [0, 1, -1, 42, 127, 128, -200, 2**15, 2**31, -(2**31) - 1, 2**63 - 1, -(2**63)]
LENGTHS = {"hh": "int", "h": "int", "": "int", "l": "long"}
FLOAT_FORMATS = [f"%{flags}{letter}" for flags in FLAGS for letter in "fFeEgGaA"]
INTEGER_FORMATS = {
    f"%{flags}{length}{letter}": LENGTHS[length]
    for (flags, letter), length in zip(
        itertools.product(FLAGS, "diouxX"), itertools.cycle([*LENGTHS, "l"]), strict=False
    )
}

SOURCE = r"""
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__kernel void floats(__global float *all, int count) {
  for (int n = 0; n < count; n++) printf("FLOAT_FORMATS\n", FLOAT_ARGUMENTS);
}
__kernel void integers(__global long *all, int count) {
  for (int n = 0; n < count; n++) printf("INTEGER_FORMATS\n", INTEGER_ARGUMENTS);
}
__constant char *__constant names[] = {"zero", "one", "two"};
void say(__constant char *format, int n) { printf(format, n); }
__kernel void others(int one) {
  printf("100%% \"plain\"\t\\ größer \xff\n");
  printf("[%s] [%6s] [%-6.2s] [%.0s] [%c] [%-3c]\n", "a%db", "abc", "abc", "abc", 64 + one, 'z');
  printf("%s %s %s\n", one ? "yes" : "no", names[one + 1], &"skipped"[4 * one]);
  say(one ? "first %d\n" : "second %d\n", 7);
  printf("%v4hld|%#v2hhx|%3v3hd|%v2lu\n", (int4)(one, -2, 3, 4), (uchar2)(255, one),
         (short3)(-1, one, 300), (ulong2)(-one, 2));
  printf("%.2v4hlf|%v2hg|%g|%v16hhd\n", (float4)(one, 2.5f, -3, 4), (half2)(0.5h, one), 0.25h * one,
         (char16)(-one));
  printf("[%*d] [%*d] [%.*f] %d %p\n", 4, one, -4, one, 2 * one, 0.5f, get_global_size(0), (void *)0);
}
__kernel void everyone(__global int *status) {
  int n = get_global_id(0);
  status[n] = n % 3 ? printf("%d a\n", n) | printf("%d b\n", n) : 5;
}
"""
OTHERS = (
    '100% "plain"\t\\ größer '.encode()
    + b"""\xff
[a%db] [   abc] [ab    ] [] [A] [z  ]
yes two ped
first 7
1,-2,3,4|0xff,0x1| -1,  1,300|18446744073709551615,2
1.00,2.50,-3.00,4.00|0.5,1|0.25|-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1
[   1] [1   ] [0.50] 1 (nil)
"""
)


def in_c(formats: list[str], value: object) -> bytes:
    def one(text: str) -> bytes:
        room = ctypes.create_string_buffer(200)
        snprintf(room, len(room), text.encode(), value)
        return room.value

    snprintf = ctypes.CDLL(None).snprintf
    snprintf.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p]
    return b"|".join(map(one, formats)) + b"\n"


def run(kernel: str, size: int, *flags: str, room: str = "") -> Iterator[tuple[bytes, bytes]]:
    """Standard output and standard error, for each device."""
    for device, file in program.files.items():
        command = device.to_run(file, f"--function={kernel}", f"--global-size={size}", *flags)
        environment = device.environment() | {"MTLC_PRINTF_BUFFER": room}
        done = subprocess.run(["mtlc", "run", *command], capture_output=True, env=environment)
        assert done.returncode == 0, done.stderr
        yield done.stdout, done.stderr


def check(kernel: str, wanted: bytes, *flags: str) -> None:
    for out, _ in run(kernel, 1, *flags):
        for got, line in zip(out.splitlines(), wanted.splitlines(), strict=True):
            assert got == line, (got, line)


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
source = SOURCE.replace("FLOAT_FORMATS", "|".join(FLOAT_FORMATS))
source = source.replace("FLOAT_ARGUMENTS", ", ".join(["all[n]"] * len(FLOAT_FORMATS)))
source = source.replace("INTEGER_FORMATS", "|".join(INTEGER_FORMATS))
casts = [f"({ty})all[n]" for ty in INTEGER_FORMATS.values()]
source = source.replace("INTEGER_ARGUMENTS", ", ".join(casts))
(folder / "printf.cl").write_text(source, encoding="utf-8")
program = Program("printf.cl", str(folder), "-w")
values, status = folder / "values.npy", folder / "status.npy"

floats = np.array(FLOATS, np.float32)
np.save(values, floats)
wanted = b"".join(in_c(FLOAT_FORMATS, ctypes.c_double(x)) for x in floats.tolist())
check("floats", wanted, f"--input={values}", f"--input=i32={len(floats)}")

np.save(values, np.array(LONGS, np.int64))
wanted = b"".join(in_c(list(INTEGER_FORMATS), ctypes.c_int64(x)) for x in LONGS)
check("integers", wanted, f"--input={values}", f"--input=i32={len(LONGS)}")

check("others", OTHERS, "--input=i32=1")

# Each work-item's lines come whole and in its order. No thread beyond the global size prints.
flags = ["--input=1000xi32=9", f"--output=0={status}"]
printing = [n for n in range(1000) if n % 3]
for out, errors in run("everyone", 1000, *flags):
    lines = sorted(out.decode().splitlines(), key=lambda line: int(line.split()[0]))
    assert lines == [f"{n} {letter}" for n in printing for letter in "ab"] and not errors
    assert np.load(status).tolist() == [0 if n % 3 else 5 for n in range(1000)]

# A record of these has 12 bytes, so 83 fit. The others are counted, and their calls give -1.
for out, errors in run("everyone", 1000, *flags, room="1000"):
    lines = out.decode().splitlines()
    assert len(set(lines)) == 83 and all(re.fullmatch(r"\d+ [ab]", line) for line in lines)
    assert f"{2 * len(printing) - 83} calls of printf were dropped".encode() in errors, errors
    failed = [n for n in printing if f"{n} a" not in lines or f"{n} b" not in lines]
    assert np.flatnonzero(np.load(status) == -1).tolist() == failed

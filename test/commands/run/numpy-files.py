# Files as NumPy writes them are read as NumPy reads them, and a bad one is told what is wrong.
# REQUIRES: numpy
# RUN: %python %s %t

import io
import itertools
import resource
import subprocess
import warnings
from pathlib import Path

import numpy as np
from builds import enter_scratch_folder

enter_scratch_folder()
warnings.simplefilter("ignore")
TYPES = {"?": "i1", "f2": "f16", "f4": "f32"} | {
    f"{kind}{size}": f"i{8 * size}" for kind in "iu" for size in [1, 2, 4, 8]
}
VERSIONS = [(1, 0), (2, 0), (3, 0)]


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version=version)
    return file.getvalue()


def compile_identity(types):
    """A function that returns its arguments."""
    names = [f"%a{number}" for number in range(len(types))]
    arguments = ", ".join(f"{name}: {ty}" for name, ty in zip(names, types, strict=True))
    Path("f.mlir").write_text(f"""func.func @f({arguments}) -> ({", ".join(types)}) {{
      return {", ".join(names)} : {", ".join(types)}
    }}""")
    subprocess.run(["mtlc", "compile", "f.mlir", "-o", "f.mtl1", "--metallib=never"], check=True)


def run(files, *flags):
    for number, content in enumerate(files):
        Path(f"in{number}.npy").write_bytes(content)
        flags += ("--input", f"in{number}.npy")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    command = ["mtlc-run", "f.mtl1", *flags]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)


# Every type, in both orders, both endiannesses and each version of the format.
random = np.random.default_rng(0)
for shape in [(), (5,), (2, 3), (2, 0, 3), (2, 1, 3, 4)]:
    compile_identity([f"tensor<{'?x' * len(shape)}{ty}>" for ty in TYPES.values()])
    arrays = [random.integers(-100, 100, shape).astype(dtype) for dtype in TYPES]
    arrays[0] = random.integers(0, 2, shape).astype(bool)
    outputs = [f"--output=out{number}.npy" for number in range(len(TYPES))]
    for order, endianness, version in itertools.product("CF", "<>", VERSIONS):
        stored = [np.array(a, a.dtype.newbyteorder(endianness), order=order) for a in arrays]
        result = run([saved(array, version) for array in stored], *outputs)
        assert result.returncode == 0, result.stderr
        for number, array in enumerate(arrays):
            read = np.load(f"out{number}.npy")
            assert (read.shape, read.tobytes()) == (shape, array.tobytes()), (stored[number], read)

# Records are their bytes, little-endian, and are saved as records again.
compile_identity(["tensor<2x3x?xi8>"])
for name, version in [("x", (1, 0)), ("größe 'a>'", (2, 0)), ("位置", (3, 0))]:
    inner = np.dtype([(name, "i1"), (("title", "m"), "<i4", (2, 2))], align=True)
    record = np.dtype([("inner", inner, (2,)), ("z", "<c8"), ("s", "S3")], align=True)
    array = np.zeros((2, 3), record)
    array["inner"]["m"] = random.integers(0, 1 << 30, (2, 3, 2, 2, 2))
    array["z"], array["s"] = 1.5 - 2j, b"abc"
    stored = np.zeros((2, 3), record.newbyteorder(">"), order="F")
    stored[...] = array
    result = run([saved(stored, version)], "--output=bytes.npy", "--output=0=records.npy")
    assert result.returncode == 0, result.stderr
    for read in [np.load("records.npy"), np.load("bytes.npy").view(record)[..., 0]]:
        assert read.dtype == record and (read == array).all()

compile_identity(["tensor<2x?xf32>"])
good = saved(np.ones((2, 3), "f4"))
archive = io.BytesIO()
np.savez(archive, np.ones(2))


def with_header(text):
    return b"\x93NUMPY\x02\x00" + len(text).to_bytes(4, "little") + text.encode() + good[128:]


old = with_header("{'shape':(2L,3L),\"descr\":'<f4','fortran_order':False}")
for content in [old, good + saved(np.ones(1))]:
    assert run([content]).stdout == "2x3xf32=1,1,1,1,1,1\n"

for content, message in [
    (saved(np.ones((2, 3))), "expected 2x?xf32, got 2x3xf64"),
    (saved(np.ones((3, 2), "f4")), "expected 2x?xf32, got 3x2xf32"),
    (saved(np.ones(6, ">f4")), "expected 2x?xf32, got 6xf32"),
    (saved(np.array(["a"])), "its type is `<U1`; expected bool, an integer, float16,"),
    (saved(np.array([None])), "its type is `|O`; expected bool"),
    (saved(np.zeros(1, [("a", "O")])), "a field of its records has the type `|O`; expected a"),
    (b"", "it is empty"),
    (b"1,2,3\n", "it is not a NumPy .npy file"),
    (archive.getvalue(), "it is an archive, such as an .npz file"),
    (good[:-1], "it is cut short: 23 of 24 bytes of data are there"),
    (good.replace(b"(2, 3)", b"(2, 2)"), "its header describes 16 bytes of data, and 24 are there"),
    (good.replace(b"(2, 3)", b"(2,-3)"), "its header is damaged: expected a size at column 54"),
    (good.replace(b"NUMPY\x01", b"NUMPY\x04"), "version 4.0 of NumPy's format; expected 1.0, 2.0"),
    (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "it is cut short, in its header"),
    (with_header("{'descr': '<f4', 'shape': (6,)}"), "it lacks `fortran_order`"),
    (with_header("{'shape': " + "(" * 100_000), "expected a size at column 12"),
    (with_header("{'descr': " + "[('a', " * 100_000), "its records nest over 32 deep"),
    (with_header(f"{{'descr':'<f4','fortran_order':True,'shape':{(1 << 32,) * 2}}}"), "too large"),
]:
    result = run([content])
    assert result.returncode == 1 and message in result.stderr, (message, result.stderr)

result = run([], "--input", "2x1000000000xf32=0")
assert result.stderr == "error: input 0: 2x1000000000xf32 does not fit in memory\n"

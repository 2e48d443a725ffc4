# Constants in each of their forms, and external data.
# REQUIRES: onnx
# RUN: %python %s %t

import os
from pathlib import Path

import numpy as np
import onnx
import runs
from builds import enter_scratch_folder
from onnx import TensorProto, helper
from onnx_models import RANDOM, check, floats, mtlc, parse, refused, saved

enter_scratch_folder()

# Small ones become literals and large ones stay in the file. Both come as bytes or as lists.
graph, wanted = helper.make_graph([], "constants", [], []), []
TYPES = (
    "BOOL INT2 UINT2 INT4 UINT4 INT8 UINT16 INT32 UINT32 INT64 FLOAT16 BFLOAT16 FLOAT FLOAT8E4M3FN"
)
for name in TYPES.split():
    element = getattr(TensorProto, name)
    for count, is_raw in [(5, True), (5, False), (1031, True), (1031, False)]:
        values = RANDOM.integers(0 if name[0] == "U" else -4, 4, count)
        array = values.astype(helper.tensor_dtype_to_np_dtype(element))
        own = f"{name}_{count}_{is_raw}"
        listed = helper.make_tensor(own, element, [count], array)
        graph.initializer.append(onnx.numpy_helper.from_array(array, own) if is_raw else listed)
        graph.node.append(helper.make_node("Cast", [own], [f"{own}f"], to=TensorProto.FLOAT))
        wanted.append(array.astype("f"))
parts = [
    onnx.numpy_helper.from_array(it, "sparse") for it in [np.float32([5, 7]), np.int64([1, 3])]
]
graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [4]))
graph.node.append(
    helper.make_node("Concat", [*(it.output[0] for it in graph.node), "sparse"], ["y"], axis=0)
)
graph.output.append(helper.make_empty_tensor_value_info("y"))
files = runs.compiled(saved(helper.make_model(graph)), Path())
for _, [result] in runs.run(files, [], results=1):
    np.testing.assert_array_equal(result, np.concatenate([*wanted, [0, 5, 0, 7]]))

# A weight is stored once and as it is, though it is transposed, and used in both branches.
weight = floats(40, 50)
SHARED = """(float[50, 40] x, bool c) => (float[50, 40] y) {
    y = If(c) <then_branch = a () => (float[50, 40] r) { t = Transpose(w) r = Add(x, t) },
               else_branch = b () => (float[50, 40] r) { t = Transpose(w) r = Mul(x, t) }>
}"""
check(parse(SHARED, w=weight), [floats(50, 40), False])
stored = Path("0.mtl1.safetensors").read_bytes()
assert stored.endswith(weight.tobytes()) and len(stored) < weight.nbytes + 200


def external(name: str = "in/model.onnx", **entries: object) -> Path:
    model = parse("(float[40, 50] x) => (float[40, 50] y) { y = Add(x, w) }", w=weight)
    [tensor] = model.graph.initializer
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in ({"location": "data/w.bin", "offset": 3} | entries).items():
        tensor.external_data.add(key=key, value=str(value))
    return saved(model, name)


def assert_gives(model: Path, array: np.ndarray, *flags: str) -> None:
    np.save("expected.npy", array)
    mtlc("run", model, "--input=40x50xf32=0", "--expect=expected.npy", *flags)


os.makedirs("in/data")
data = Path("in/data/w.bin")
for array in [-weight, weight]:
    data.write_bytes(b"odd" + array.tobytes())
    assert_gives(external(), array)
assert_gives(external(location="data\\w.bin"), weight)
mtlc("compile", "-q", external(length=weight.nbytes), "-o", "m.mtl1", "--depfile=m.d")
assert Path("m.d").read_text().replace("\\\n", " ").split()[:3] == [
    "m.mtl1:",
    "in/model.onnx",
    str(data),
]
assert "both an input and an output" in mtlc("compile", "in/model.onnx", "-o", data, status=2)

Path("outside.bin").write_bytes(data.read_bytes())
os.symlink("../outside.bin", "in/link.bin")
os.symlink("..", "in/up")
os.mkfifo("in/pipe")
Path("in/pointer").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
for entries, message in [
    ({"location": "../outside.bin"}, "must lie in the model's folder"),
    ({"location": Path("outside.bin").absolute()}, "must lie in the model's folder"),
    ({"location": "..\\outside.bin"}, "must lie in the model's folder"),
    ({"location": "link.bin"}, "a symbolic link leads its data"),
    ({"location": "up/outside.bin"}, "a symbolic link leads its data"),
    ({"location": "pipe"}, "is not a regular file"),
    ({"location": "pointer"}, "is a Git LFS pointer"),
    ({"location": "absent.bin"}, 'cannot read its data from "in/absent.bin"'),
    ({"location": ""}, "has no location"),
    ({"offset": 4}, "needs 8000 bytes from offset 4"),
    ({"offset": 2**64 - 1}, "which has only 8003"),
    ({"offset": -1}, "is not a number of bytes"),
    ({"length": 7999}, "its shape needs 8000 bytes"),
]:
    refused(external(**entries), 'in/model.onnx: error: constant "w": ', message)
assert_gives(external(location="link.bin"), weight, "--follow-data-links")

# In Hugging Face's cache, both files are links into one folder.
external("blobs/1", location="w.bin")
data.rename("blobs/2")
os.mkdir("snapshot")
os.symlink("../blobs/1", "snapshot/model.onnx")
os.symlink("../blobs/2", "snapshot/w.bin")
assert_gives(Path("snapshot/model.onnx"), weight)

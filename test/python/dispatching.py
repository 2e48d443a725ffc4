# Kernels write their callers' arrays, on the host and on the device, and never lose a write.
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
import os
from pathlib import Path
from unittest import TestCase

import numpy as np

import mtlc

raises = TestCase().assertRaisesRegex
module = mtlc.compile(
    """
    kernel void axpy(float a, global const float *x, global float *y) {
      y[get_global_id(0)] += a * x[get_global_id(0)];
    }
    typedef struct { char tag; float weight; } Item;
    kernel void weigh(global Item *items, Item extra, int2 pair) {
      items[get_global_id(0)].weight += extra.weight + extra.tag + pair.y * get_work_dim();
    }""",
    """
    @group(0) @binding(0) var<storage, read_write> values: array<f32>;
    @group(0) @binding(1) var<uniform> factor: f32;
    @compute @workgroup_size(4) fn scale(@builtin(global_invocation_id) id: vec3u) {
      values[id.x] *= factor;
    }""",
    """
    func.func @"store.bits"(%out: memref<1xi8>, %value: i8)
        attributes {gpu.kernel, known_block_size = array<i32: 1, 1, 1>} {
      %zero = arith.constant 0 : index
      memref.store %value, %out[%zero] : memref<1xi8>
      return
    }""",
    output="kernels.mtl1",
)
axpy, scale, device = module.axpy, module["scale"], module.device
assert list(module) == ["axpy", "weigh", "scale", "store.bits"] and "axpy" in dir(module)
assert "kernel axpy(a: float, x: float*, y: written float*)" in repr(module)
assert [it.is_written for it in axpy.parameters] == [False, False, True]
assert scale.threadgroup_size == (4, 1, 1)

enlarge = mtlc.compile(Path(__file__).parents[2] / "docs/examples/enlarge.wgsl").enlarge
large, smoother = np.zeros((1, 4, 4), np.uint8), mtlc.Sampler.LINEAR | mtlc.Sampler.REPEAT
for small, red in [(np.uint8([[0, 200]]), [50, 50, 150, 150]), (np.int8([[127, 127]]), [255] * 4)]:
    enlarge.dispatch(small, large, smoother, threadgroups=1)
    assert large.tolist() == [[[it, 0, 0, 255] for it in red]], large

x, y = np.arange(4, dtype=np.float32), np.ones(4, np.float32)
assert axpy.dispatch(2, x, y, global_size=4) is None and y.tolist() == [1, 3, 5, 7]
axpy(y=y, a=0.5, x=[2, 2, 2, 2], global_size=(2,), global_offset=1)
assert y.tolist() == [1, 4, 6, 7]
axpy({"a": 1, "x": y, "y": y}, global_size=4)
assert y.tolist() == [2, 8, 12, 14]

for dtype in ["<f4", ">f4"]:
    grid = np.arange(8, dtype=dtype).reshape(4, 2)
    scale.dispatch(grid[::-1, 1], 10, threadgroups=np.int64(1))
    assert grid.tolist() == [[0, 10], [2, 30], [4, 50], [6, 70]]

for value in [255, -1, np.uint8(255)]:
    bits = np.zeros(1, np.uint8)
    module["store.bits"](bits, value, threadgroups=1)
    assert bits[0] == 255

item = np.dtype([("tag", "i1"), ("weight", "f4")], align=True)
items, extra = np.array([(1, 1), (2, 2), (3, 3)], item), np.array((4, 0.5), item)
module.weigh(items[::2], extra[()], (0, 100), global_size=(2, 1))
assert items.tolist() == [(1, 205.5), (2, 2), (3, 207.5)]
kept = device.array(items)
module.weigh(kept[1:], extra.tobytes(), (0, 0), global_size=1)
assert kept.numpy().tolist() == [(1, 205.5), (2, 6.5), (3, 207.5)]

frozen, wide = np.broadcast_to(y, 4), np.ones(8, np.float32)
for text, arguments, named in [
    ("`y` of `axpy`: it is written", (1, x, [1.0] * 4), {}),
    ("read-only", (1, x, frozen), {}),
    ("one place", (1, x, np.lib.stride_tricks.as_strided(y, strides=(0,))), {}),
    ("must be float32, not float64", (1, x, np.ones(4)), {}),
    ("overlaps input 2", (1, wide[:4], wide[::2]), {}),
    ("overlaps input 2", (1, wide[:4], wide[1:5]), {}),
    ("got int32, which a device array keeps", (1, device.zeros(4, np.int32), y), {}),
    ("no value was given for `x`", (1,), {"y": y}),
    ("`a` is given twice", (1, x, y), {"a": 1}),
    ("no parameter is called `z`", (1, x), {"z": y}),
    ("too many arguments", (1, x, y, y), {}),
    ("needs one of", (1, x, y), {"threadgroups": 1}),
    ("a grid is", (1, x, y), {"global_size": -1}),
    ("a grid is", (1, x, y), {"global_size": (1, 1, 1, 1)}),
    ("a grid is", (1, x, y), {"global_size": 4.0}),
    ("positive number of seconds", (1, x, y), {"timeout": 0}),
]:
    with raises(mtlc.ArgumentError, text):
        axpy(*arguments, **{"global_size": 4} | named)
assert y.tolist() == [2, 8, 12, 14] and (wide == 1).all()
with raises(KeyError, "no function or kernel `nothing` in\n.*\n  kernel axpy"):
    module["nothing"]
assert not hasattr(module, "nothing")
with raises(mtlc.Error, "choose what to call"):
    module(x)

rows = device.array([[1, 2, 3, 4], [5, 6, 7, 8]], np.float32)
before = device.statistics()
axpy(2.0, rows[0], rows[-1], global_size=4)
after = device.statistics()
assert after["dispatches"] == before["dispatches"] + 1
assert all(after[name] == before[name] for name in ["bytes_to_device", "bytes_to_host"])
rows[0] = 3
scale(rows, 2, threadgroups=device.array([1, 1, 1], np.uint32))
assert np.from_dlpack(rows).tolist() == [[6, 6, 6, 6], [7, 10, 13, 16]]
assert (rows.shape, rows.dtype, rows.nbytes, rows[2:].shape) == ((2, 4), np.float32, 32, (0, 4))
assert rows[1][0] == 7 and rows[1][0] != 8 and 10 in rows and float(rows[1][2]) == 13
with raises(mtlc.ArgumentError, "Metal has no float64; use `dtype=np.float32`"):
    device.array(np.ones(2))
with raises(mtlc.ArgumentError, "no width; name one, as in `dtype=np.float32`"):
    device.array([0.5, 1.0])
assert device.array([0.1, 1.0], dtype=np.float32)[0] == np.float32(0.1)
with raises(mtlc.ArgumentError, "would change"):
    rows[0] = np.full(4, 0.1)
with raises(mtlc.ArgumentError, "cannot have a step"):
    rows[::-1]
with raises(IndexError, "out of range"):
    rows[2]
with raises(BufferError, "only as a copy"):
    np.from_dlpack(rows, copy=False)

y[:] = 1
timing = scale.benchmark(y, 2, threadgroups=1, seconds=0.01)
assert timing.seconds > 0 and timing.samples >= 5 and timing.bytes == 20 and (y == 2).all()

# Without a manifest, arguments are taken as they are.
os.remove("kernels.mtl1.json")
bare = mtlc.load("kernels.mtl1")["store.bits"]
bare(np.uint8(7), bits, threadgroups=1)
assert bits[0] == 7

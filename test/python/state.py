# State, results that stay on the device, benchmarks, and what a call's failures say.
# RUN: %python %s cpu
# RUN: %if vulkan %{ %python %s vulkan %}
import sys
from unittest import TestCase

import numpy as np

import mtlc

raises = TestCase().assertRaisesRegex
module = mtlc.compile(
    """
    ml_program.global private mutable @total(dense<1.0> : tensor<3xf32>) : tensor<3xf32>
    func.func @add(%x: tensor<3xf32>) -> tensor<3xf32> {
      %old = ml_program.global_load @total : tensor<3xf32>
      %new = arith.addf %old, %x : tensor<3xf32>
      ml_program.global_store @total = %new : tensor<3xf32>
      return %new : tensor<3xf32>
    }
    func.func @reset(%ok: i1, %unused: tensor<0xf32>) {
      cf.assert %ok, "it is not ok"
      return
    }""",
    device=sys.argv[1],
    gpu_family="mac2",
)
assert module.device is mtlc.Device(sys.argv[1])
assert module.add(x=[1, 2, 3]).tolist() == [2, 3, 4]
fresh, forked = module.instance(), module.fork()
assert module.add([1, 1, 1]).tolist() == [3, 4, 5]
assert fresh.add([0, 0, 0]).tolist() == [1, 1, 1] and forked.add([0, 0, 0]).tolist() == [2, 3, 4]

saved = module.state()
assert {name: value.tolist() for name, value in saved.items()} == {"total": [3, 4, 5]}
module.reset()
assert module.add([0, 0, 0]).tolist() == [1, 1, 1]
module.set_state(saved)
with raises(mtlc.NotFoundError, "no state is called `other`"):
    module.set_state({"other": 1})

kept = module.add([0, 0, 0], on_device=True)
assert isinstance(kept, mtlc.DeviceArray) and np.asarray(kept).tolist() == [3, 4, 5]
before = module.device.statistics()
doubled = module.add(kept.given_up(), on_device=0)
assert module.device.statistics()["bytes_to_host"] == before["bytes_to_host"]
assert doubled.numpy().tolist() == [6, 8, 10]
with raises(mtlc.Error, "given up"):
    kept.numpy()
with raises(mtlc.ArgumentError, "another device"):
    module.add(mtlc.Device("cpu", cpu_mode="harsh").zeros(3))

timing = module.add.benchmark([1, 1, 1], seconds=0.01)
assert timing.latency_seconds > 0 and (timing.bytes, timing.operations) == (24, 3)
assert module.state()["total"].tolist() == [7, 9, 11]

assert module["reset"](True, []) is None
with raises(mtlc.Error, "it is not ok") as caught:
    module["reset"](False, [])
assert caught.exception.kind == "stopped"
with raises(mtlc.ArgumentError, "is a function"):
    module.add.dispatch([1, 2, 3], threadgroups=1)

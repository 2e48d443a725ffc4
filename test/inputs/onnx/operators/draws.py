# Random operators have their distributions, give other numbers at each call, and repeat after a reset.
#
# REQUIRES: numpy, onnx
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

from pathlib import Path

import numpy as np
import onnx
import runs

COUNT = 40_000
MODEL = f"""
<ir_version: 10, opset_import: ["": 22]>
draws (float[n] x, bool training) => (
    float[n] uniform, float[n] normal, float[n] coins, int32[1, n] classes, float[n] kept, bool[n] mask
) {{
    uniform = RandomUniformLike <low = -1.0, high = 3.0> (x)
    normal = RandomNormal <shape = [{COUNT}], mean = 1.0, scale = 2.0, seed = 5.0> ()
    coins = Bernoulli (x)
    logits = Constant <value = float[1, 4] {{100.0, -1e30, 101.0986, -1e30}}> ()
    classes = Multinomial <sample_size = {COUNT}> (logits)
    ratio = Constant <value = float {{0.75}}> ()
    kept, mask = Dropout (x, ratio, training)
}}"""
onnx.save(onnx.parser.parse_model(MODEL), "draws.onnx")
files = runs.compiled(Path("draws.onnx"), Path())
x = np.full(COUNT, 0.3, np.float32)


def is_share(truths, chance):
    """Within five standard deviations."""
    return abs(np.mean(truths) - chance) <= 5 * np.sqrt(chance * (1 - chance) / COUNT)


def calls(training, *flags):
    return [results for _, results in runs.run(files, [x, np.bool_(training)], *flags, results=6)]


for first, again, second, idle in zip(
    calls(True), calls(True), calls(True, "--repeat=2"), calls(False), strict=True
):
    uniform, normal, coins, classes, kept, mask = first
    assert uniform.min() >= -1 and uniform.max() < 3
    assert all(is_share(uniform < end, (end + 1) / 4) for end in [-0.9, 0, 1, 2.9])
    assert all(is_share(normal < 1 + 2 * z, p) for z, p in [(-2, 0.02275), (0, 0.5), (1, 0.84134)])
    assert set(coins) == {0, 1} and is_share(coins, 0.3)
    assert set(classes[0]) == {0, 2} and is_share(classes == 0, 0.25)
    assert is_share(mask, 0.25) and np.array_equal(kept, x * mask * 4)
    # Neighbours, nodes and calls are independent.
    for other in np.roll(uniform, 1), normal, second[0]:
        assert is_share((uniform < 1) == (other < 1), 0.5)
    assert all(map(np.array_equal, first, again))
    assert np.array_equal(idle[4], x) and idle[5].all()

# The first words of Threefry-2x32-20 for a zero key and counter are 6b200159 and 99ba4efe.
assert calls(True)[0][0][0] == np.float32(0x6B2001 / 2**24 * 4) - np.float32(1)

# With a seed, the first mask of `Dropout` is NumPy's, as in ONNX's own evaluator.
SEEDED = """
<ir_version: 10, opset_import: ["": 22]>
seeded (float[2, n] x, bool training) => (bool[2, n] few, bool[2, n] many) {
    low = Constant <value = float {0.3}> ()
    y, many = Dropout <seed = 4000000000> (x, low, training)
    z, few = Dropout <seed = 7> (x, "", training)
}"""
onnx.save(onnx.parser.parse_model(SEEDED), "seeded.onnx")
files, x = runs.compiled(Path("seeded.onnx"), Path()), np.ones((2, 700), np.float32)
wanted = [
    np.random.RandomState(seed).uniform(size=x.shape) >= np.float32(ratio)
    for seed, ratio in [(7, 0.5), (4000000000, 0.3)]
]
masks = [
    runs.run(files, [x, np.bool_(training)], f"--repeat={count}", results=2)
    for training, count in [(True, 1), (True, 2), (False, 1)]
]
for (_, first), (_, second), (_, idle) in zip(*masks, strict=True):
    assert np.array_equal(first, wanted) and np.all(idle)
    assert 0.4 < np.mean(first[0] == second[0]) < 0.6

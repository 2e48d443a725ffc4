# Random arithmetic on sizes is done by the compiler or the host, and gives what onnxruntime does.
# REQUIRES: onnx
# RUN: %python %s %t

import random

import numpy as np
from builds import enter_scratch_folder
from onnx_models import check, floats, mtlc, saved

enter_scratch_folder()


def arithmetic(seed: int) -> str:
    choose, names, lines = random.Random(seed).choice, ["a", "b", "c"], []
    for number in [-7, -1, 0, 1, 2, 3, 12]:
        names.append(f"k{len(names)}")
        lines.append(f"{names[-1]} = Constant<value_ints = [{number}]>()")
    constants = list(names)
    for step in range(60):
        x, y, name = choose(names[:3] + names[10:]), choose(names), f"v{step}"
        match choose(["Add", "Sub", "Mul", "Min", "Max", "Div", "Mod", "Where", "Neg", "Abs"]):
            case "Div" | "Mod" as operator:
                lines.append(f"m{step} = Max({y}, k6)")
                lines.append(f"{name} = {operator}({x}, {choose([f'm{step}', 'k3', 'k7', 'k9'])})")
            case "Where":
                lines.append(f"t{step} = {choose(['Less', 'Equal', 'GreaterOrEqual'])}({x}, {y})")
                lines.append(f"{name} = Where(t{step}, {choose([x, y])}, {choose([x, y, 'c'])})")
            case "Neg" | "Abs" as operator:
                lines.append(f"{name} = {operator}({x})")
            case "Mul":
                lines.append(f"{name} = Mul({x}, {choose(constants)})")
            case operator:
                lines.append(f"{name} = {operator}({x}, {y})")
        names.append(name)
    return f"""(float[i, j, k] x) => (int64[?] y) {{
        sizes = Shape(x)
        a, b, c = Split<num_outputs = 3>(sizes)
        {" ".join(lines)}
        y = Concat<axis = 0>({", ".join(names[10:])})
    }}"""


SHAPES = [(0, 1, 2), (1, 1, 1), (3, 0, 5), (2, 7, 3), (13, 12, 1)]
for seed in range(6):
    manifest = check(arithmetic(seed), *([np.zeros(shape, "f")] for shape in SHAPES))
    assert not manifest["kernels"], seed

# So is arithmetic in floats, even in those that the GPU lacks.
for element, number in [("float", 1), ("double", 11)]:
    manifest = check(
        f"""(float[i, j] x) => (float[?, ?] y) <{element}[2] scales = {{1.7, 0.3}}> {{
            sizes = Shape(x)
            wide = Cast<to = {number}>(sizes)
            scaled = Mul(wide, scales)
            rounded = Ceil(scaled)
            shape = Cast<to = 7>(rounded)
            y = ConstantOfShape<value = float[1] {{2}}>(shape)
        }}""",
        [floats(10, 10)],
        [floats(7, 0)],
    )
    assert len(manifest["kernels"]) == 1 and "'read'" not in str(manifest), element

# An exporter's way to split heads and to cut a table costs one dispatch and no wait for a size.
HEADS = """(float[batch, length, 6] x) => (float[batch, 2, length, 3] y)
<int64[1] zero = {0}, int64[1] one = {1}, int64[2] rest = {-1, 3}, float[4, 1] table = {1, 2, 3, 4}> {
    sizes = Shape(x)
    batch = Gather(sizes, zero)
    length = Gather(sizes, one)
    cut = Slice(table, zero, length)
    placed = Add(x, cut)
    shape = Concat<axis = 0>(batch, length, rest)
    heads = Reshape(placed, shape)
    y = Transpose<perm = [0, 2, 1, 3]>(heads)
}"""
check(HEADS, [floats(2, 3, 6)], [floats(1, 1, 6)])
counts = mtlc("run", saved(HEADS), "--input=2x3x6xf32=1", "--statistics", "--repeat=2")
assert "dispatches 1, waits 1," in counts, counts

# The mask's length has a name of its own. The last product shows that the scores are not repeated to it.
manifest = check(
    """(float[n, 8] q, float[8, keys] k, float[keys, 8] v, float[total] mask) => (float[n, 8] y) {
        scores = MatMul(q, k)
        masked = Add(scores, mask)
        weights = Softmax(masked)
        y = MatMul(weights, v)
    }""",
    [floats(2, 8), floats(8, 5), floats(5, 8), floats(5)],
    [floats(2, 8), floats(8, 5), floats(5, 8), floats(1)],
)
assert "attention" in str(manifest["kernels"])

# Sizes with different names may each be one, and are then repeated.
check(
    "(float[a, b] x, float[c, d] y) => (float[?, ?] z) { z = Sub(x, y) }",
    [floats(1, 3), floats(2, 1)],
    [floats(2, 3), floats(2, 3)],
    [floats(0, 1), floats(1, 4)],
)

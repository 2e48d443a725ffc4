# Random graphs of tensor ops give NumPy's answers, whatever fusion makes of them. Two more
# arguments, the first seed and the number of seeds, run other graphs.
#
# REQUIRES: numpy
# RUN: %python %s
# RUN: %if vulkan %{ %vulkan %python %s %}

import random
import sys

import numpy as np
from tensor_runs import Sum, exact, floats, generic, run

SIZES = [1, 2, 3, 4, 4, 8, 8, 9, 12, 20, 33, 64]
LOOPS = "ijklmn"


class Graph:
    """A function that is being written, with the value of each of its tensors.

    Each element also has a scale, to which its error is in proportion: the magnitudes of the
    terms that went into it.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.dynamic = {size for size in range(2, 70) if seed % 2 and self.random.random() < 0.6}
        self.parameters, self.inputs, self.lines, self.values = [], [], [], {}
        self.scales = {}

    def type(self, shape):
        return f"tensor<{''.join('?x' if n in self.dynamic else f'{n}x' for n in shape)}f32>"

    def typed(self, name):
        return f"{name}:{self.type(self.values[name].shape)}"

    def size(self, size):
        if size not in self.dynamic:
            return str(size)
        if f"%n{size}: index" not in self.parameters:
            self.parameters.append(f"%n{size}: index")
            self.inputs.append(size)
        return f"%n{size}"

    def new(self, value, scale, text=None):
        """Names `value`. `text` defines it, with `%NEW` for the name."""
        name = f"%t{len(self.values)}"
        self.values[name] = np.asarray(value)
        self.scales[name] = np.asarray(scale)
        self.lines += [text.replace("%NEW", name)] if text else []
        return name

    def input(self, shape):
        self.inputs.append(floats(*shape))
        name = self.new(exact(self.inputs[-1]), abs(exact(self.inputs[-1])))
        self.parameters.append(f"{name}: {self.type(shape)}")
        return name

    def filled(self, shape, number="0.0"):
        sizes = ", ".join(self.size(size) for size in shape if size in self.dynamic)
        name = f"%f{len(self.lines)}"
        self.lines.append(f"{name}c = arith.constant {number} : f32")
        self.lines.append(
            f"{name} = tensor.splat {name}c{f'[{sizes}]' if sizes else ''} : {self.type(shape)}"
        )
        return f"{name}:{self.type(shape)}"

    def generic(self, maps, inputs, value, scale, body, start="0.0"):
        spec = " ".join(",".join(letters) or "_" for letters in maps)
        operands = [self.typed(name) for name in inputs]
        return self.new(
            value, scale, generic(spec, operands, self.filled(value.shape, start), body, "%NEW")
        )

    def unary(self, x, a):
        op, value = self.random.choice([("arith.negf", -a), ("math.tanh", np.tanh(a))])
        scale = self.scales[x] * (1 - value**2) + abs(value) if "tanh" in op else self.scales[x]
        return self.new(value, scale, f"%NEW = {op} {x} : {self.type(a.shape)}")

    def binary(self, x, a):
        """Adds any tensor whose axes can be matched with some of `x`'s."""
        y = self.random.choice(list(self.values))
        free, axes = self.random.sample(range(a.ndim), a.ndim), []
        if self.random.random() < 0.7:
            free.sort()
        for size in self.values[y].shape:
            axis = next((axis for axis in free if a.shape[axis] == size), None)
            if axis is None:
                axes = sorted(self.random.sample(range(a.ndim), self.random.randint(0, a.ndim)))
                y = self.input([a.shape[axis] for axis in axes])
                break
            axes.append(free.pop(free.index(axis)))
        loops, own = LOOPS[: a.ndim], "".join(LOOPS[axis] for axis in axes)
        value, scale = (
            known[x] + np.einsum(f"{loops},{own}->{loops}", np.ones_like(a), known[y])
            for known in [self.values, self.scales]
        )
        return self.generic(
            [loops, own, loops], [x, y], value, scale, "%v = arith.addf %x, %y : f32"
        )

    def transpose(self, x, a):
        order = self.random.sample(range(a.ndim), a.ndim)
        maps = [LOOPS[: a.ndim], [LOOPS[axis] for axis in order]]
        copy = "%v = arith.bitcast %x : f32 to f32"
        return self.generic(maps, [x], a.transpose(order), self.scales[x].transpose(order), copy)

    def reduce(self, x, a):
        axes = tuple(axis for axis in range(a.ndim) if self.random.random() < 0.4)
        kept = [LOOPS[axis] for axis in range(a.ndim) if axis not in axes]
        choices = [("addf", a.sum(axes), "0.0"), ("maximumf", a.max(axes), "0xFF800000")]
        op, value, start = self.random.choice(choices)
        body = f"%v = arith.{op} %acc, %x : f32"
        scale = self.scales[x].sum(axes) if op == "addf" else self.scales[x].max(axes)
        reduced = self.generic([LOOPS[: a.ndim], kept], [x], np.asarray(value), scale, body, start)
        if self.random.random() < 0.5:
            return reduced
        maps, body = [LOOPS[: a.ndim], kept, LOOPS[: a.ndim]], "%v = arith.subf %x, %y : f32"
        scale = self.scales[x] + np.expand_dims(scale, axes)
        return self.generic(maps, [x, reduced], a - np.expand_dims(value, axes), scale, body)

    def product(self, x, a):
        axis, loops = self.random.randrange(a.ndim), LOOPS[: a.ndim]
        own = self.random.sample(
            [(loops[axis], a.shape[axis]), ("z", self.random.choice(SIZES))], 2
        )
        y, maps = self.input([size for _, size in own]), [loops, own[0][0] + own[1][0]]
        maps.append(loops.replace(loops[axis], "z"))
        value, scale = (
            np.einsum("{},{}->{}".format(*maps), known[x], known[y])
            for known in [self.values, self.scales]
        )
        body = "%p = arith.mulf %x, %y : f32\n%v = arith.addf %acc, %p : f32"
        return self.generic(maps, [x, y], value, scale, body)

    def reshape(self, x, a):
        shape = self.random.sample(a.shape, a.ndim)
        if len(shape) > 1 and self.random.random() < 0.5:
            shape[-2:] = [shape[-2] * shape[-1]]
        text, name = "", f"%s{len(self.lines)}"
        for axis, size in enumerate(shape):
            dynamic = f"arith.addi {self.size(size)}, %c0"
            text += f"{name}_{axis} = {dynamic if size in self.dynamic else f'arith.constant {size}'} : index\n"
        sizes, kind = (
            ", ".join(f"{name}_{n}" for n in range(len(shape))),
            f"tensor<{len(shape)}xindex>",
        )
        text += f"{name} = tensor.from_elements {sizes} : {kind}\n%NEW = tensor.reshape {x}({name})"
        return self.new(
            a.reshape(shape),
            self.scales[x].reshape(shape),
            f"{text} : ({self.type(a.shape)}, {kind}) -> {self.type(shape)}",
        )

    def slice(self, x, a):
        starts = [self.random.randrange(size) * self.random.randint(0, 1) for size in a.shape]
        steps = [self.random.choice([1, 1, 2]) for _ in a.shape]
        part = tuple(slice(start, None, step) for start, step in zip(starts, steps, strict=True))
        value = a[part]
        sizes, types = (
            ", ".join(map(self.size, value.shape)),
            f"{self.type(a.shape)} to {self.type(value.shape)}",
        )
        return self.new(
            value,
            self.scales[x][part],
            f"%NEW = tensor.extract_slice {x}{starts} [{sizes}] {steps} : {types}",
        )

    def concat(self, x, a):
        axis = self.random.randrange(a.ndim)
        y = self.unary(x, a)
        value, kind = np.concatenate([a, self.values[y]], axis), self.type(a.shape)
        return self.new(
            value,
            np.concatenate([self.scales[x], self.scales[y]], axis),
            f"%NEW = tensor.concat dim({axis}) {x}, {y} : ({kind}, {kind}) -> {self.type(value.shape)}",
        )

    def softmax(self, x, a):
        axis, kind = self.random.randrange(a.ndim), self.type(a.shape)
        powers = np.exp(a - a.max(axis, keepdims=True))
        text = f"%NEW = linalg.softmax dimension({axis}) ins({x} : {kind}) outs({x} : {kind}) -> {kind}"
        value, own = powers / powers.sum(axis, keepdims=True), self.scales[x]
        return self.new(value, value * (2 + own + (value * own).sum(axis, keepdims=True)), text)


def check(seed):
    graph = Graph(seed)
    pick = graph.random
    last = graph.input([pick.choice(SIZES) for _ in range(pick.randint(2, 3))])
    ops = [graph.unary, graph.binary, graph.binary, graph.transpose, graph.reduce, graph.reduce]
    ops += [graph.product, graph.reshape, graph.slice, graph.concat, graph.softmax]
    made = []
    for _ in range(12):
        usable = [name for name, value in graph.values.items() if value.ndim and value.size < 50000]
        x = last if last in usable and pick.random() < 0.8 else pick.choice(usable or [last])
        last = pick.choice(ops)(x, graph.values[x])
        made.append(last)
    results = [last, *pick.sample(made, 3)]
    types = ", ".join(graph.type(graph.values[name].shape) for name in results)
    source = f"func.func @seed{seed}({', '.join(graph.parameters)}) -> ({types}) {{\n"
    source += "\n".join(["%c0 = arith.constant 0 : index", *graph.lines])
    source += f"\nreturn {', '.join(results)} : {types}\n}}\n"
    run(source, graph.inputs, [Sum(graph.values[name], graph.scales[name]) for name in results])


first, count = map(int, sys.argv[1:] or [0, 24])
for seed in range(first, first + count):
    check(seed)

"""Runs many TOSA ops as the results of one function, and compares each with its reference."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

# How a case gets its data: as arguments of static or dynamic size, or as constants.
FORMS = ["static", "dynamic", "dense", "splat"]


@dataclass
class Parameter:
    """An operand such as a zero point. It is a constant, except in the dynamic form."""

    array: np.ndarray


@dataclass
class Shape:
    sizes: list


def parameter(numbers, dtype):
    return Parameter(np.array(numbers, dtype, ndmin=1))


def element(dtype):
    dtype = np.dtype(dtype)
    return "i1" if dtype.kind == "b" else dtype.kind.replace("u", "ui") + str(8 * dtype.itemsize)


def tensor(array, dynamic=0):
    """The type of `array`, with that many of its first sizes dynamic."""
    sizes = "".join("?x" if axis < dynamic else f"{n}x" for axis, n in enumerate(array.shape))
    return f"tensor<{sizes}{element(array.dtype)}>"


def arrays(**lists):
    return ", ".join(f"{k} = array<i64: {', '.join(map(str, v))}>" for k, v in lists.items())


class Cases:
    def __init__(self):
        self.lines, self.arguments, self.results, self.names = [], {}, [], count()

    def add(self, op, operands, reference, attributes="", forms=FORMS, ulps=0, margin=0.0):
        """Floats may be off by `ulps` and by `margin`. With neither, zeros must keep their signs."""
        for form in forms:
            # Each splat takes the same place of its operands, and the next takes another.
            place = next(self.names)
            data = [
                np.full_like(x, x.flat[place % x.size])
                if form == "splat" and isinstance(x, np.ndarray)
                else x
                for x in operands
            ]
            plain = [x.array if isinstance(x, Parameter) else x for x in data]
            with np.errstate(all="ignore"):
                wanted = reference(*(x for x in plain if not isinstance(x, Shape)))
            wanted = [*map(np.asarray, wanted if isinstance(wanted, tuple) else [wanted])]
            # MLIR's verifier wants a static number of channels.
            dynamic = 0 if form != "dynamic" else 1 if "per_channel = true" in attributes else 5
            types = [tensor(x, dynamic) for x in wanted]
            values = self.emit(
                op, [self.operand(x, form, dynamic) for x in data], attributes, types
            )
            label = f"{form}: {self.lines[-1]}\n{plain}"
            self.results += [
                (v, x, ulps, margin, label) for v, x in zip(values, wanted, strict=True)
            ]

    def operand(self, x, form, dynamic):
        if isinstance(x, Shape):
            data = f"values = dense<{x.sizes}> : tensor<{len(x.sizes)}xindex>"
            return self.emit("const_shape", [], data, [f"!tosa.shape<{len(x.sizes)}>"])[0]
        array = x.array if isinstance(x, Parameter) else x
        if form == "dynamic" or (form == "static" and array is x):
            ty = tensor(array, dynamic if array is x else 0)
            fresh = ((f"%v{next(self.names)}", ty), array)
            return self.arguments.setdefault((ty, array.shape, array.tobytes()), fresh)[0]
        data = json.dumps(array.tolist()) if array.dtype == bool else f'"0x{array.tobytes().hex()}"'
        return self.emit("const", [], f"values = dense<{data}> : {tensor(array)}", [tensor(array)])[
            0
        ]

    def emit(self, op, operands, attributes, types):
        values = [(f"%v{next(self.names)}", ty) for ty in types]
        self.lines.append(
            f'{join(values, 0)} = "tosa.{op}"({join(operands, 0)}) {{{attributes}}}'
            f" : ({join(operands, 1)}) -> ({join(values, 1)})"
        )
        return values

    def check(self):
        parameters = ", ".join(": ".join(value) for value, _ in self.arguments.values())
        returned = [result[0] for result in self.results]
        lines = [f"func.func @f({parameters}) -> ({join(returned, 1)}) {{", *self.lines]
        lines += [f"return {join(returned, 0)} : {join(returned, 1)}", "}"]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "f.mlir").write_text("\n".join(lines))
            command = ["mtlc", "run", "f.mlir"]
            for number, (_, array) in enumerate(self.arguments.values()):
                np.save(folder / f"in{number}.npy", array)
                command += ["--input", f"in{number}.npy"]
            command += [f"--output=out{number}.npy" for number in range(len(returned))]
            assert subprocess.call(command, cwd=folder) == 0, "the cases did not run"
            failures = []
            for number, (_, wanted, ulps, margin, label) in enumerate(self.results):
                actual = np.load(folder / f"out{number}.npy").view(wanted.dtype)
                if actual.shape != wanted.shape or not agrees(actual, wanted, ulps, margin).all():
                    failures.append(f"{label}\ngives {actual}\nand not {wanted}")
        assert not failures, "\n\n".join(failures)


def agrees(actual, wanted, ulps, margin):
    if wanted.dtype.kind != "f":
        return actual == wanted
    both_nan = np.isnan(actual) & np.isnan(wanted)
    if ulps == margin == 0:
        return both_nan | ((actual == wanted) & (np.signbit(actual) == np.signbit(wanted)))
    # A GPU may flush denormals.
    kind, exact = np.finfo(wanted.dtype), wanted.astype(np.float64)
    with np.errstate(invalid="ignore"):
        near = abs(actual - exact) <= ulps * float(kind.eps) * abs(exact) + margin + float(
            kind.tiny
        )
    return both_nan | (actual == wanted) | (near & np.isfinite(wanted))


def join(values, part):
    return ", ".join(value[part] for value in values)

"""Whole programs of `updates`: one function, or several that share state through calls and resets."""

from dataclasses import dataclass, replace

import numpy as np

from ..program import Array, Call, Draws, Program
from .updates import GROWS, Function, Tensor, Values, load_from, names, run, types

SIZES = [1, 2, 3, 4, 4, 7, 8, 12, 64]


def random_tensor(d: Draws, grows: bool) -> Tensor:
    shape = [d.choice(SIZES[:-1]) for _ in range(d.randint(0, 2))] + [d.choice(SIZES)]
    hidden = frozenset(axis for axis in range(len(shape)) if d.chance(0.2))
    if grows:
        axis = d.randrange(len(shape))
        shape[axis], hidden = GROWS, hidden - {axis}
    return Tensor("", tuple(shape), hidden)


def random_array(d: Draws, like: Tensor) -> Array:
    shape = [d.choice([0, 1, 3]) if size == GROWS else size for size in like.shape]
    return d.numpy().integers(-(2**31), 2**31, shape, np.int32)


@dataclass
class Written:
    """A function that is complete."""

    name: str
    function: Function
    results: list[Tensor]

    @property
    def source(self) -> str:
        parameters = "".join(f", {t.name}: {t.type}" for t in self.function.parameters)
        head = f"func.func @{self.name}(%p: index, %q: index{parameters}) -> ({types(self.results)}) {{"
        end = f"return {names(self.results)} : {types(self.results)}"
        return "\n".join([head, *self.function.lines, end, "}\n"])

    def call(self, d: Draws, values: Values) -> tuple[list[Array], list[Array]]:
        """Random arguments and their results. `values` has the globals."""
        values |= {name: d.randrange(12) for name in ["%p", "%q"]}
        values |= {t.name: random_array(d, t) for t in self.function.parameters}
        inputs = [np.array(values[name], np.int32) for name in ["%p", "%q"]]
        inputs += [values[t.name] for t in self.function.parameters]
        with np.errstate(over="ignore"):
            run(self.function.actions, values)
        return inputs, [np.asarray(values[t.name]) for t in self.results]


def write(d: Draws, name: str, f: Function, likes: list[Tensor]) -> Written:
    f.tensors += [f.parameter(like) for like in likes]
    f.block(d, d.randint(1, 7), 0)
    # An old value that is a result must outlast every update.
    results = [t for t in f.tensors[:-1] if d.chance(0.12)] + f.tensors[-1:]
    return Written(
        name, f, [f.summed(t, d.randrange(len(t.shape))) if d.chance(0.3) else t for t in results]
    )


def program(name: str, source: str, calls: list[tuple[Call, list[Array], list[Array]]]) -> Program:
    inputs = [array for _, arrays, _ in calls for array in arrays]
    answers = [array for _, _, arrays in calls for array in arrays]
    result_types = [(answer.dtype, answer.ndim) for answer in answers]
    return Program(
        name,
        ".mlir",
        source,
        inputs,
        result_types=result_types,
        answers=answers,
        calls=[call for call, *_ in calls],
    )


def generate_updates(d: Draws, name: str) -> Program:
    like = random_tensor(d, d.chance(0.25))
    written = write(d, name, Function([], None), [like] * d.randint(1, 2))
    inputs, answers = written.call(d, {})
    return program(name, written.source, [(Call(name, len(inputs), len(answers)), inputs, answers)])


def declaration(d: Draws, state: Tensor) -> tuple[str, Array]:
    """Also gives the initial value."""
    array = random_array(d, state)
    if not state.hidden and d.chance(0.4):
        value, array = (
            "",
            np.zeros([0 if size == GROWS else size for size in state.shape], np.int32),
        )
    elif array.size == 0 or d.chance(0.3):
        array[...] = number = d.choice([0, 5])
        value = f"(dense<{number if array.size else ''}> : {Tensor('', array.shape).type})"
    else:
        value = f'(dense<"0x{array.tobytes().hex()}"> : {Tensor("", array.shape).type})'
    return f"ml_program.global private mutable {state.name}{value} : {state.type}\n", array


def generate_state(d: Draws, name: str) -> Program:
    likes = [random_tensor(d, d.chance(0.5)) for _ in range(d.randint(1, 2))]
    globals = [replace(d.choice(likes), name=f"@{name}_g{n}") for n in range(d.randint(1, 3))]
    counter = f"@{name}_counter"
    source = f"ml_program.global private mutable {counter}(3 : index) : index\n"
    initial: Values = {counter: 3}
    for state in globals:
        text, initial[state.name] = declaration(d, state)
        source += text

    peek = Function(globals, counter)
    functions = [Written(name, peek, [load_from(peek, state) for state in globals])]
    for number in range(d.randint(1, 2)):
        if part := d.part():
            functions.append(write(part, f"{name}_f{number}", Function(globals, counter), likes))
    values, calls = dict(initial), []
    parts = [part for _ in range(d.randint(2, 7)) if (part := d.part())]
    for part, function in [(part, part.choice(functions[1:] or functions)) for part in parts] + [
        (d, functions[0])
    ]:
        if is_reset := part.chance(0.12):
            values = dict(initial)
        inputs, answers = function.call(part, values)
        calls.append((Call(function.name, len(inputs), len(answers), is_reset), inputs, answers))
    return program(name, source + "".join(function.source for function in functions), calls)

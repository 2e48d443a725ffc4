"""Runs functions on tensors with `mtlc run`, and compares their results with NumPy's.

A case is the body of a function. Its arguments are `%a`, `%b` and so on, of the types `$A`, `$B`;
its results are `%r` and `%s`, of the types `$R` and `$S`. `%empty` and `%zeros` have the type `$R`.

Each float must be near its own expected value. Where terms cancel, say so with `summed` or `Sum`.
"""

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

import devices
import numpy as np
import runs
from numpy.typing import DTypeLike
from runs import Array

Argument = Array | np.generic | int
Arguments = Sequence[Argument]

ELEMENTS = {"bool": "i1", "int8": "i8", "int16": "i16", "int32": "i32", "int64": "i64"}
ELEMENTS |= {"float16": "f16", "float32": "f32"}
RNG = np.random.default_rng(7)
# What a sum may be off by, as a share of the magnitudes of its terms: eight roundings of f32.
SUM_ERROR = 2.0**-21


@dataclass(frozen=True)
class Sum:
    """An expected result, and for each element the sum of the magnitudes of its terms."""

    value: Array
    magnitudes: Array


def summed(answer: Callable[..., Any], *arrays: Array) -> Sum:
    """What `answer`, which only moves, multiplies and adds elements, makes of `arrays`."""
    wide = [exact(array) for array in arrays]
    return Sum(np.asarray(answer(*wide)), np.asarray(answer(*map(np.abs, wide))))


def value_of(expected: Argument | Sum) -> Array:
    return expected.value if isinstance(expected, Sum) else np.asarray(expected)


def floats(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    return RNG.uniform(-1, 1, shape).astype(dtype)


def integers(*shape: int, dtype: DTypeLike = np.int32, limit: int = 100) -> Array:
    return RNG.integers(-limit, limit, shape).astype(dtype)


def element(array: Array | np.generic) -> str:
    return ELEMENTS[array.dtype.name]


def tensor(array: Argument, dynamic: bool = False) -> str:
    """The type of `array`. A NumPy scalar is a scalar, and a Python integer an `index`."""
    if isinstance(array, int):
        return "index"
    if not isinstance(array, np.ndarray):
        return element(array)
    sizes = "".join("?x" if dynamic else f"{size}x" for size in array.shape)
    return f"tensor<{sizes}{element(array)}>"


def generic(spec: str, inputs: list[str], init: str, body: str, result: str = "%r") -> str:
    """A `linalg.generic` with maps as in `"i,k k,j -> i,j"`, whose loops are the letters in order.

    Operands are `"%name:type"`. The body sees the inputs as `%x`, `%y`, `%z` and the result as
    `%acc`, and defines `%v`. An operand's element type is given as `"%name:type:element"`.
    """
    maps = [part.replace("_", "") for part in spec.replace("->", " ").split()]
    loops = sorted({letter for part in maps for letter in part if letter.isalpha()})
    kinds = ['"parallel"' if loop in maps[-1] else '"reduction"' for loop in loops]
    maps = [part.replace("/", " floordiv ").replace("%", " mod ") for part in maps]
    operands = [(operand + ":f32").split(":")[:3] for operand in [*inputs, init]]
    names = [*["%x", "%y", "%z"][: len(inputs)], "%acc"]
    arguments = ", ".join(
        f"{name}: {kind}" for name, (_, _, kind) in zip(names, operands, strict=False)
    )
    ins = ", ".join(name for name, _, _ in operands[:-1])
    types = ", ".join(kind for _, kind, _ in operands[:-1])
    out, out_type, out_element = operands[-1]
    return f"""
  {result} = linalg.generic {{
      indexing_maps = [{", ".join(f"affine_map<({', '.join(loops)}) -> ({part})>" for part in maps)}],
      iterator_types = [{", ".join(kinds)}]}}
      {f"ins({ins} : {types})" if inputs else ""} outs({out} : {out_type}) {{
  ^bb0({arguments}):
    {body}
    linalg.yield %v : {out_element}
  }} -> {out_type}"""


def function(
    body: str, inputs: Arguments, results: Arguments, dynamic: bool
) -> tuple[str, list[int]]:
    """The source of a case. With `dynamic`, every size is `?` and `%empty`'s are arguments."""
    names = dict(zip("abcdefghijklmnopq", inputs, strict=False))
    types = {name.upper(): tensor(value, dynamic) for name, value in names.items()}
    types |= {name: tensor(value, dynamic) for name, value in zip("RSTU", results, strict=False)}
    parameters = [f"%{name}: {types[name.upper()]}" for name in names]
    prologue, sizes = "", []
    if isinstance(results[0], np.ndarray):
        sizes = list(results[0].shape) if dynamic else []
        parameters += [f"%size{axis}: index" for axis in range(len(sizes))]
        kind = element(results[0])
        prologue = f"""
  %zero = arith.constant {"0.0" if kind[0] == "f" else "0"} : {kind}
  %empty = tensor.empty({", ".join(f"%size{axis}" for axis in range(len(sizes)))}) : $R
  %zeros = linalg.fill ins(%zero : {kind}) outs(%empty : $R) -> $R"""
    returned = ", ".join(f"${name}" for name in "RSTU"[: len(results)])
    values = ", ".join(f"%{name}" for name in "rstu"[: len(results)])
    text = f"func.func @f({', '.join(parameters)}) -> ({returned}) {{{prologue}\n{body}\n"
    return Template(f"{text}  return {values} : {returned}\n}}\n").substitute(types), sizes


def run(
    source: str,
    inputs: Arguments,
    expected: Sequence[Argument | Sum],
    schedules: str | None = None,
    tolerance: float = 1e-5,
    flags: Sequence[str] = (),
) -> None:
    """Compiles `source`, checks its schedules, and compares its results on each device."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "f.mlir").write_text(source)
            files = runs.compiled(Path(folder, "f.mlir"), Path(folder), *flags)
            for device, found in runs.run(files, inputs, results=len(expected)):
                # Vulkan's GPU family has other schedules.
                if schedules is not None and device != devices.VULKAN:
                    chosen = usual_schedules(Path(f"{files[device]}.json"))
                    assert chosen == schedules.split(), chosen
                for index, (actual, wanted) in enumerate(zip(found, expected, strict=True)):
                    compare(actual, wanted, tolerance, f"result {index} on {device.name}")
    except Exception as error:
        error.add_note(source)
        raise


def usual_schedules(path: Path) -> list[str]:
    """Those of the kernels that a manifest's plans run where no variant suits, in order."""
    names = []

    def note(entry: dict[str, Any]) -> dict[str, Any]:
        if entry.get("step") == "dispatch":
            names.append(entry["kernel"])
        for step in (step for it in entry.get("variants", []) for step in it["steps"]):
            if step["step"] == "dispatch":
                names.remove(step["kernel"])
        return entry

    manifest = json.loads(path.read_text(), object_hook=note)
    schedules = {kernel["name"]: kernel["schedule"] for kernel in manifest["kernels"]}
    return [schedules[name] for name in dict.fromkeys(names)]


def compare(actual: Array, expected: Argument | Sum, tolerance: float, what: str) -> None:
    """`tolerance` is a share of each float, and at least one ULP."""
    wanted = value_of(expected)
    assert actual.shape == wanted.shape, f"{what} has the shape {actual.shape}"
    if wanted.dtype.kind != "f":
        np.testing.assert_array_equal(actual, wanted, err_msg=what)
        return
    format = np.finfo(actual.dtype)
    # Metal may flush the denormals of f32.
    least = max(float(format.smallest_subnormal), 2.0**-126)
    cancelled = SUM_ERROR * expected.magnitudes if isinstance(expected, Sum) else 0
    limit = max(tolerance, float(format.eps)) * np.abs(exact(wanted)) + cancelled + least
    with np.errstate(invalid="ignore"):
        is_near = np.isfinite(wanted) & (np.abs(exact(actual) - wanted) <= limit)
    agrees = is_near | (actual == wanted) | (np.isnan(actual) & np.isnan(wanted))
    at = np.unravel_index(np.argmin(agrees), wanted.shape) if wanted.size else ()
    assert agrees.all(), (
        f"{what} has {actual[at]} at {list(map(int, at))}, not {wanted[at]} within {limit[at]:.2g};"
        f" {np.count_nonzero(~agrees)} of {wanted.size} differ"
    )


def check(
    body: str,
    inputs: Arguments,
    *expected: Array | Sum,
    schedules: str | None = None,
    dynamic: bool = False,
    **options: Any,
) -> None:
    """Runs one case. float64 in `expected` stands for an exact answer to an f32 result."""
    values = [e.value if isinstance(e, Sum) else e for e in expected]
    narrow = [e.astype(np.float32) if e.dtype == np.float64 else e for e in values]
    source, sizes = function(body, inputs, narrow, dynamic)
    run(source, [*inputs, *sizes], expected, schedules, **options)


def exact(array: Array) -> Array:
    return array.astype(np.float64)

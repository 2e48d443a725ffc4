"""Running one converted test, and judging what comes out."""

import importlib
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from devices import Device
from numpy.typing import NDArray

from .cases import Case, converts, is_numpy_type, save
from .verdicts import Failure, Outcome, Verdict, call

Arrays = list[NDArray[Any]]

# ONNX's absolute tolerance, 1e-7, is less than the rounding of a sum whose terms cancel.
ROUNDINGS_ALLOWED = 4


def judge(case: Case, mtlc: str, device: Device) -> Outcome:
    if not converts(case):
        return Outcome(Verdict.UNCONVERTED)
    with tempfile.TemporaryDirectory() as scratch:
        executable, inputs, verdict = Path(scratch, "a.mtl1"), case.inputs(), Verdict.PASSED
        build = [mtlc, "compile", str(case.program), *device.to_compile(executable)]
        try:
            try:
                call(build)
            except Failure as failure:
                if "--demote-f64" not in failure.outcome.detail:
                    raise
                call([*build, "--demote-f64"])
                inputs = [a.astype(np.float32) if a.dtype == np.float64 else a for a in inputs]
                verdict = Verdict.DEMOTED
            actual = _run([mtlc, "run", *device.to_run(executable)], inputs, case, Path(scratch))
        except Failure as failure:
            return failure.outcome
    difference = _difference(actual, case.outputs(), case)
    if difference is None:
        return Outcome(verdict)
    peer = _run_with_iree(case)
    if peer is not None and _difference(actual, peer, case) is None:
        return Outcome(Verdict.MISCONVERTED, f"IREE's CPU back end gives the same: {difference}")
    return Outcome(Verdict.WRONG, difference)


def _run(command: list[str], inputs: Arrays, case: Case, scratch: Path) -> Arrays:
    for number, array in enumerate(inputs):
        save(scratch / f"input{number}.npy", array)
        command += ["--input", str(scratch / f"input{number}.npy")]
    outputs = [scratch / f"output{number}.npy" for number in range(len(case.output_types))]
    call(command + [f"--output={path}" for path in outputs])
    return [np.load(path) for path in outputs]


def _difference(actual: Arrays, expected: Arrays, case: Case) -> str | None:
    for number, like in enumerate(case.outputs()):
        got, wanted = _typed_like(actual[number], like), _typed_like(expected[number], like)
        if got.shape != wanted.shape:
            return f"result {number} has the shape {got.shape}, not {wanted.shape}"
        agrees = got == wanted if wanted.dtype.kind in "biu" else _is_close(got, wanted, case)
        if not np.all(agrees):
            at = np.unravel_index(np.argmin(agrees), got.shape)
            return f"result {number} has {got[at]} at {list(map(int, at))}, not {wanted[at]}"
    return None


def _typed_like(array: NDArray[Any], like: NDArray[Any]) -> NDArray[Any]:
    """MLIR's integers have no sign, and .npy files have no names for the types that NumPy lacks."""
    is_untyped = array.dtype.kind == "V" or (array.dtype.kind in "iu" and like.dtype.kind in "iu")
    is_bytes = array.dtype == np.int8 and not is_numpy_type(like)
    return (
        array.view(like.dtype)
        if is_bytes or (is_untyped and array.itemsize == like.itemsize)
        else array
    )


def _is_close(got: NDArray[Any], wanted: NDArray[Any], case: Case) -> NDArray[np.bool_]:
    epsilon = {"float16": 2.0**-10, "bfloat16": 2.0**-7}.get(got.dtype.name, 2.0**-23)
    got, wanted = got.astype(np.float64), wanted.astype(np.float64)
    scale = min(1.0, np.abs(wanted[np.isfinite(wanted)]).max(initial=0.0))
    rtol = max(case.rtol, 2 * epsilon)
    atol = max(case.atol, ROUNDINGS_ALLOWED * 2.0**-23 * scale)
    return np.asarray(np.isclose(got, wanted, rtol, atol, equal_nan=True))


def _run_with_iree(case: Case) -> Arrays | None:
    """What the converted program computes according to another compiler, if that takes it."""
    tools = Path(str(importlib.import_module("iree.compiler").__path__[0]), "_mlir_libs")
    runner = Path(str(importlib.import_module("iree._runtime_libs").__path__[0]), "iree-run-module")
    with tempfile.TemporaryDirectory() as scratch:
        program, module = Path(scratch, "a.mlir"), Path(scratch, "a.vmfb")
        # IREE converts 8-bit floats only to and from f32. Widening to that changes no value.
        direct = (
            r"%(\w+) = (arith.truncf(?=.*: f16 to f8)|arith.extf(?=.*: f8\w+ to f64)) (\S+) : (\w+)"
        )
        widened = r"%wide\1 = arith.extf \3 : \4 to f32\n%\1 = \2 %wide\1 : f32"
        program.write_text(re.sub(direct, widened, case.program.read_text()))
        build = [tools / "iree-compile", program, "-o", module]
        build += [
            "--iree-hal-target-device=local",
            "--iree-hal-local-target-device-backends=llvm-cpu",
        ]
        build += ["--iree-llvmcpu-target-cpu=generic", "--iree-input-demote-f64-to-f32=false"]
        # Raw bytes, because IREE reads no .npy file of a type that NumPy lacks.
        run = [runner, "--device=local-sync", f"--module={module}"]
        for number, (array, element) in enumerate(zip(case.inputs(), _elements(case), strict=True)):
            array.tofile(Path(scratch, f"input{number}.bin"))
            shape = "".join(f"{size}x" for size in array.shape)
            run.append(f"--input={shape}{element}=@{scratch}/input{number}.bin")
        outputs = [Path(scratch, f"output{n}.bin") for n in range(len(case.output_types))]
        run += [f"--output=@{path}" for path in outputs]
        for command in [build, run]:
            if subprocess.run(list(map(str, command)), capture_output=True).returncode != 0:
                return None
        results = []
        for path, like in zip(outputs, case.outputs(), strict=True):
            flat = np.fromfile(path, np.uint8).view(like.dtype)
            results.append(flat.reshape(like.shape) if flat.size == like.size else flat)
        return results


def _elements(case: Case) -> list[str]:
    """The element type of each argument of the converted program."""
    signature = re.search(r"func\.func @[^(]*\(([^)]*)\)", case.program.read_text())
    return re.findall(r"tensor<(?:[\d?]+x)*(\w+)>", signature[1] if signature else "")

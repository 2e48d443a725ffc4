"""Running ONNX's tests, and judging what comes out."""

import contextlib
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from devices import Device
from numpy.typing import NDArray

from .cases import Case, is_numpy_type, save
from .forms import FORMS
from .verdicts import Failure, Outcome, Verdict, call

# ONNX's absolute tolerance, 1e-7, is less than the rounding of a sum whose terms cancel.
ROUNDINGS_ALLOWED = 4
DEMOTE = "--demote-f64"


@dataclass(frozen=True)
class Judge:
    """Runs tests on `device`, in one of `FORMS`."""

    mtlc: str
    device: Device
    form: str

    def __call__(self, cases: list[Case]) -> list[Outcome]:
        """Several tests share one executable and one process, unless either fails."""
        if len(cases) == 1:
            return [self._alone(cases[0])]
        try:
            return self._attempt(cases)
        except Failure:
            return self(cases[: len(cases) // 2]) + self(cases[len(cases) // 2 :])

    def _alone(self, case: Case) -> Outcome:
        try:
            return self._attempt([case])[0]
        except Failure as failure:
            outcome = failure.outcome
        # Some tests are about numbers that f32 lacks. The flag does not promise those.
        with contextlib.suppress(Failure):
            if DEMOTE in outcome.detail and self._attempt([case], DEMOTE)[0].verdict.is_good:
                return Outcome(Verdict.DEMOTED, outcome.detail)
        return outcome

    def _attempt(self, cases: list[Case], *flags: str) -> list[Outcome]:
        with tempfile.TemporaryDirectory() as scratch:
            folder, is_demoted = Path(scratch), DEMOTE in flags
            calls = [self._write(case, folder, is_demoted) for case in cases]
            sources = [Path(f"{case.name}.onnx") for case in cases]
            program = sources[0]
            if len(cases) > 1:
                program = folder / "all.mtl1"
                build = [*map(str, sources), *self.device.to_compile(program)]
                call([self.mtlc, "compile", *build], folder)
                for case, words in zip(cases, calls, strict=True):
                    words.append(f"--function={case.name}")
            later = [f"--then={shlex.join(words)}" for words in calls[1:]]
            call(
                [self.mtlc, "run", *self.device.to_run(program, *flags), *calls[0], *later], folder
            )
            differences = [_difference(folder, case, is_demoted) for case in cases]
        return [Outcome(Verdict.WRONG, it) if it else Outcome(Verdict.PASSED) for it in differences]

    def _write(self, case: Case, folder: Path, is_demoted: bool) -> list[str]:
        """Puts the model and its inputs in `folder`, and gives the flags of its call."""
        model, words = onnx.load(case.model), []
        for number, array in enumerate(FORMS[self.form](model.graph, case.inputs())):
            with np.errstate(over="ignore"):
                given = (
                    array.astype(np.float32) if is_demoted and array.dtype == np.float64 else array
                )
            save(folder / f"{case.name}.in{number}.npy", given)
            words.append(f"--input={case.name}.in{number}.npy")
        onnx.save(model, folder / f"{case.name}.onnx")
        return words + [f"--output={case.name}.out{n}.npy" for n in range(len(case.output_types))]


def _difference(folder: Path, case: Case, is_demoted: bool) -> str | None:
    for number, wanted in enumerate(case.outputs()):
        got = np.load(folder / f"{case.name}.out{number}.npy")
        # A .npy file has no names for the types that NumPy lacks.
        if not is_numpy_type(wanted) and got.dtype.kind != "f" and got.itemsize == wanted.itemsize:
            is_integer = "int" in wanted.dtype.name
            got, wanted = (
                (got, wanted.astype(np.int8)) if is_integer else (got.view(wanted.dtype), wanted)
            )
        elif got.dtype != (
            np.float32 if is_demoted and wanted.dtype == np.float64 else wanted.dtype
        ):
            return f"result {number} has the type {got.dtype}, not {wanted.dtype}"
        if got.shape != wanted.shape:
            return f"result {number} has the shape {got.shape}, not {wanted.shape}"
        agrees = got == wanted if wanted.dtype.kind in "biu" else _is_close(got, wanted, case)
        if not np.all(agrees):
            at = np.unravel_index(np.argmin(agrees), got.shape)
            return f"result {number} has {got[at]} at {list(map(int, at))}, not {wanted[at]}"
    return None


def _is_close(got: NDArray[Any], wanted: NDArray[Any], case: Case) -> NDArray[np.bool_]:
    epsilon = {"float16": 2.0**-10, "bfloat16": 2.0**-7}.get(got.dtype.name, 2.0**-23)
    got, wanted = got.astype(np.float64), wanted.astype(np.float64)
    scale = min(1.0, np.abs(wanted[np.isfinite(wanted)]).max(initial=0.0))
    rtol = max(case.rtol, 2 * epsilon)
    atol = max(case.atol, ROUNDINGS_ALLOWED * 2.0**-23 * scale)
    return np.asarray(np.isclose(got, wanted, rtol, atol, equal_nan=True))

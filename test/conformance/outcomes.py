"""Running one of ONNX's tests, and judging what comes out."""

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

Arrays = list[NDArray[Any]]

# ONNX's absolute tolerance, 1e-7, is less than the rounding of a sum whose terms cancel.
ROUNDINGS_ALLOWED = 4
DEMOTE = "--demote-f64"


@dataclass(frozen=True)
class Judge:
    """Runs tests on `device`, in one of `FORMS`."""

    mtlc: str
    device: Device
    form: str

    def __call__(self, case: Case) -> Outcome:
        outcome = self._attempt(case)
        if outcome.verdict == Verdict.REFUSED and DEMOTE in outcome.detail:
            narrowed = self._attempt(case, DEMOTE)
            # Some tests are about numbers that f32 lacks. The flag does not promise those.
            if narrowed.verdict == Verdict.PASSED:
                return Outcome(Verdict.DEMOTED, outcome.detail)
        return outcome

    def _attempt(self, case: Case, *flags: str) -> Outcome:
        model = onnx.load(case.model)
        inputs = FORMS[self.form](model.graph, case.inputs())
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch, "model.onnx")
            onnx.save(model, source)
            command = [self.mtlc, "run", *self.device.to_run(source, *flags)]
            for number, array in enumerate(inputs):
                is_demoted = DEMOTE in flags and array.dtype == np.float64
                with np.errstate(over="ignore"):
                    given = array.astype(np.float32) if is_demoted else array
                save(Path(scratch, f"input{number}.npy"), given)
                command.append(f"--input={scratch}/input{number}.npy")
            outputs = [Path(scratch, f"output{n}.npy") for n in range(len(case.output_types))]
            try:
                call(command + [f"--output={path}" for path in outputs])
            except Failure as failure:
                return failure.outcome
            difference = _difference([np.load(path) for path in outputs], case, DEMOTE in flags)
        return Outcome(Verdict.WRONG, difference) if difference else Outcome(Verdict.PASSED)


def _difference(actual: Arrays, case: Case, is_demoted: bool) -> str | None:
    for number, wanted in enumerate(case.outputs()):
        got = actual[number]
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

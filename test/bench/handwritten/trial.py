"""Checks the forms of one kernel, and times those that are right."""

import dataclasses
import json
import math
import subprocess
import sys
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from . import opencl
from .builds import VENDOR, Build, opencl_source
from .problems import Problem

ELEMENTS = {"float32": "f32", "int32": "i32", "uint32": "u32"}
TIMEOUT_SECONDS = 10
SHORTEST_SECONDS = 0.001


@dataclasses.dataclass
class Record:
    """What timing needs to know of a problem, besides the files of its inputs."""

    inputs: int
    result_shape: list[int]
    result_type: str
    scalars: list[int]
    threadgroups: list[int]
    # The names of the builds whose values are right.
    right: list[str]


@dataclasses.dataclass
class Trial:
    kernel: str
    builds: list[Build]
    bundle: Path
    # Holds the inputs and the record, so that a later run need not check again.
    folder: Path
    vulkan_device: str = ""

    def check(self, vendor: opencl.Device | None, is_small: bool) -> bool:
        """Says which builds fail, and whether all are right."""
        path, names = self.folder / "record.json", {str(build) for build in self.builds}
        if path.exists() and names <= set(self.record().right):
            return True
        problem = Problem.of(self.kernel, is_small)
        self.folder.mkdir(parents=True, exist_ok=True)
        for index, array in enumerate(problem.inputs):
            np.save(self.folder / f"{index}.npy", array)
        result = list(problem.expected.shape), problem.expected.dtype.name
        record = Record(len(problem.inputs), *result, problem.scalars, problem.threadgroups, [])
        if vendor and (peer := Build(self.kernel, VENDOR)) in self.builds:
            with self.launch(vendor, record) as launch:
                launch.run()
                record.right += [str(peer)] * problem.is_solved_by(launch.read(record.inputs))
        # One process takes all the others, and times only those that pass.
        np.save(expected := self.folder / "expected.npy", problem.expected)
        relative, absolute = problem.tolerances()
        flags = [f"--expect={record.inputs}={expected}", f"--rtol={relative}", f"--atol={absolute}"]
        ours = [build for build in self.builds if build.form != VENDOR]
        record.right += map(str, self.run(ours, record, SHORTEST_SECONDS, *flags))
        expected.unlink()
        for name in sorted(names - set(record.right)):
            print(f"error: {name} fails, or gives wrong values", file=sys.stderr)
        path.write_text(json.dumps(dataclasses.asdict(record)))
        return names <= set(record.right)

    def time(self, vendor: opencl.Device | None, seconds: float) -> dict[Build, float]:
        """The seconds for one call of each build; NaN unless it was found right."""
        record, times = self.record(), dict.fromkeys(self.builds, math.nan)
        right = [build for build in self.builds if str(build) in record.right]
        if vendor and (peer := Build(self.kernel, VENDOR)) in right:
            right.remove(peer)
            with self.launch(vendor, record) as launch:
                times[peer] = launch.time(seconds)
        return times | (self.run(right, record, seconds) if right else {})

    def record(self) -> Record:
        return Record(**json.loads((self.folder / "record.json").read_text()))

    def run(
        self, builds: list[Build], record: Record, seconds: float, *flags: str
    ) -> dict[Build, float]:
        """The seconds for one call of each build that runs and passes."""
        files = {build.executable(self.bundle): build for build in builds}
        values = [str(self.folder / f"{index}.npy") for index in range(record.inputs)]
        values += ["x".join([*map(str, record.result_shape), ELEMENTS[record.result_type]]) + "=0"]
        values += [f"i32={scalar}" for scalar in record.scalars]
        flags += ("--device=vulkan", "--benchmark=json", f"--benchmark-time={seconds}")
        flags += (f"--threadgroups={','.join(map(str, record.threadgroups))}",)
        flags += (f"--timeout={TIMEOUT_SECONDS}", *(f"--input={value}" for value in values))
        ran = subprocess.run([self.bundle / "mtlc-run", *files, *flags], stdout=subprocess.PIPE)
        times = {}
        for timing in map(json.loads, ran.stdout.splitlines()):
            times[files[Path(timing["file"])]] = timing["seconds"]
            self.vulkan_device = timing["device"]
        return times

    def launch(
        self, vendor: opencl.Device, record: Record
    ) -> AbstractContextManager[opencl.Launch]:
        inputs = [np.load(self.folder / f"{index}.npy", "r") for index in range(record.inputs)]
        result = np.zeros(record.result_shape, record.result_type)
        arguments = [*inputs, result, *map(np.int32, record.scalars)]
        source = opencl_source(self.kernel).read_text()
        return vendor.launch(source, self.kernel, arguments, record.threadgroups)

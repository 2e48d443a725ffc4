"""The benchmark's programs, and the bundle's list of them."""

import dataclasses
import json
import re
from pathlib import Path

# The sizes at which programs with dynamic sizes are measured.
DYNAMIC_SHAPES = {"bias_gelu": [[4096, 3072], [3072]]}


@dataclasses.dataclass(frozen=True)
class Program:
    """A function on tensors of one element type, with one result."""

    name: str
    is_held_out: bool
    element: str
    shapes: list[list[int]]

    @staticmethod
    def of_source(path: Path) -> "Program":
        signature = re.search(r"func\.func @\w+\((.*?)\) ->", path.read_text(), re.DOTALL)
        assert signature, f"{path} has no function"
        types = [text.split("x") for text in re.findall(r"tensor<(.*?)>", signature[1])]
        shapes = DYNAMIC_SHAPES.get(path.stem) or [[int(n) for n in ty[:-1]] for ty in types]
        return Program(path.stem, path.parent.name == "held-out", types[0][-1], shapes)

    def executable(self, bundle: Path, compiler: str) -> Path:
        return bundle / compiler / f"{self.name}.mtl1"


def write_list(bundle: Path, programs: list[Program]) -> None:
    entries = [dataclasses.asdict(program) for program in programs]
    (bundle / "programs.json").write_text(json.dumps(entries))


def read_list(bundle: Path) -> list[Program]:
    return [Program(**entry) for entry in json.loads((bundle / "programs.json").read_text())]

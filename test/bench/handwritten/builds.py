"""The kernels' sources, and their executables in a bundle."""

import dataclasses
from pathlib import Path

KERNELS = Path(__file__).resolve().parent / "kernels"
LANGUAGES = {"cl": "OpenCL C", "wgsl": "WGSL", "comp": "GLSL", "mlir": "gpu dialect"}
# The forms that the others are timed against: OpenCL C under the machine's own OpenCL, and
# glslang's SPIR-V of the GLSL.
VENDOR, UNCHECKED = "vendor", "spv"


def sources() -> list[Path]:
    """Those of every kernel in every language, the held-out ones last."""
    return sorted(KERNELS.glob("*.*")) + sorted(KERNELS.glob("held-out/*.*"))


def opencl_source(kernel: str) -> Path:
    return next(source for source in sources() if source.name == f"{kernel}.cl")


@dataclasses.dataclass(frozen=True, order=True)
class Build:
    """One form of a kernel. Its executable is `builds/KERNEL.FORM[@VARIANT].mtl1`."""

    kernel: str
    form: str
    variant: str = ""

    @staticmethod
    def all_in(bundle: Path) -> list["Build"]:
        names = (file.stem.partition("@") for file in bundle.glob("builds/*.mtl1"))
        return sorted(Build(Path(name).stem, Path(name).suffix[1:], it) for name, _, it in names)

    def __str__(self) -> str:
        return f"{self.kernel}.{self.form}" + (f"@{self.variant}" if self.variant else "")

    def executable(self, bundle: Path) -> Path:
        return bundle / "builds" / f"{self}.mtl1"

    @property
    def is_held_out(self) -> bool:
        return opencl_source(self.kernel).parent != KERNELS

    @property
    def peer(self) -> "Build":
        return Build(self.kernel, VENDOR if self.form in ["cl", VENDOR] else UNCHECKED)

"""Lays the Python package out from the sources and the last build, so that tests need no wheel."""

import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "crates/mtlc-python/python/mtlc"
EXTENSION = "libmtlc_python.dylib" if sys.platform == "darwin" else "libmtlc_python.so"


def lay_out(folder: Path, tools: Path) -> None:
    """Fills `folder` with links, as `pip install --target` would with files."""
    links = {f"mtlc/{file.name}": file for file in SOURCES.glob("*.py")}
    links |= {"mtlc/_native.abi3.so": tools / EXTENSION, "bin/mtlc": tools / "mtlc"}
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)

"""What every bundle has. A bundle is a folder that runs a benchmark on a machine with a GPU."""

import shutil
import subprocess
from pathlib import Path


def start(bundle: Path, main: str, tools: dict[str, Path]) -> None:
    """Makes the folder run the module `main`, and adds `tools` under those names, stripped."""
    bundle.mkdir(parents=True, exist_ok=True)
    entry = f"import sys\n\nfrom {main} import main\n\nsys.exit(main())\n"
    (bundle / "__main__.py").write_text(entry)
    for name, tool in tools.items():
        subprocess.run(["strip", "-o", bundle / name, tool], check=True)


def copy_package(package: Path, folder: Path) -> None:
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(package, folder / package.name, ignore=ignored, dirs_exist_ok=True)


def announce(bundle: Path) -> None:
    print(f"Copy {bundle} to a machine with a GPU, and there run `python3 {bundle.name}`.")

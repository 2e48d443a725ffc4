# Outputs do not depend on the number of workers, the folder, or the spelling of paths.
# RUN: %fake-xcrun %python %s %t %root/test/bench/programs/attention.mlir

import shutil
import subprocess
import sys
from pathlib import Path

from builds import distinct, enter_scratch_folder, module

enter_scratch_folder()


def outputs(folder: str, prefix: str, cwd: str, *flags: str) -> dict[Path, bytes]:
    Path(folder, "out").mkdir(parents=True)
    Path(folder, "kernels.mlir").write_text(module(distinct(40)))
    shutil.copy(sys.argv[2], Path(folder, "model.mlir"))
    command = ["mtlc", "compile", f"{prefix}kernels.mlir", f"{prefix}model.mlir", "-g", "3"]
    command += ["-o", f"{prefix}out/k.mtl1"]
    for kind in ["spirv", "msl", "metallib"]:
        command += ["--emit", f"{kind}={prefix}out/{kind}"]
    subprocess.run([*command, *flags], cwd=cwd, check=True)
    written = [path for path in Path(folder, "out").rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in written}


serial = outputs("a", "", "a", "-j", "1", "--no-cache")
assert len(serial) > 50
assert (
    outputs(
        "b/c", f"{Path('b/c').absolute()}/", "/", "-j", "8", "--cache-dir", f"{Path.cwd()}/cache"
    )
    == serial
)
assert outputs("d", "d/../d/", ".", "--cache-dir", "cache") == serial

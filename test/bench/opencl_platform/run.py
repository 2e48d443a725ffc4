"""Times kernels on images and tiny launches, on mtlc's OpenCL platform and on a peer."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from ..handwritten import opencl
from . import enqueue, images

BUNDLE = Path(__file__).resolve().parents[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python3 {BUNDLE.name}", description=__doc__)
    add = parser.add_argument
    add("peer", help="its library, such as libnvidia-opencl.so.1 or libpocl.so.2")
    add("--only", choices=["images", "enqueue"], help="run one part")
    add("--device", default="vulkan", help="mtlc's device (default: %(default)s)")
    add("--seconds", type=float, default=0.2, help="for each image (default: %(default)s)")
    add("--runs", type=int, default=5, help="of the launches (default: %(default)s)")
    add("--small", action="store_true", help="use tiny images and any peer, for a trial")
    return parser.parse_args()


def list_alone(folder: Path, library: str) -> str:
    """Gives the value of OCL_ICD_VENDORS under which a loader finds only `library`."""
    folder.mkdir()
    (folder / "platform.icd").write_text(f"{library}\n")
    return f"{folder}/"


def compare(arguments: argparse.Namespace, folder: Path) -> bool:
    library = str(BUNDLE / "libmtlc_opencl.so")
    ours = list_alone(folder / "mtlc", library)
    peer = list_alone(folder / "peer", arguments.peer)
    os.environ.pop("OCL_ICD_FILENAMES", None)
    os.environ.update(MTLC_DEVICE=arguments.device, OCL_ICD_VENDORS=peer)
    own, other = opencl.Device("any", library), opencl.Device("any")
    if arguments.device != "cpu" and not arguments.small and own.name != other.name:
        sys.exit(f"error: mtlc uses {own.name}, and the peer {other.name}")
    print(f"mtlc on {own.name}; the peer on {other.name}, {other.driver}.\n")
    verdicts = []
    if arguments.only != "enqueue":
        verdicts.append(images.compare(own, other, arguments.small, arguments.seconds))
    if arguments.only != "images":
        verdicts.append(enqueue.compare(BUNDLE / "host", ours, peer, arguments.runs))
    return all(verdicts)


def main() -> int:
    try:
        with tempfile.TemporaryDirectory() as folder:
            return 0 if compare(parse_arguments(), Path(folder)) else 1
    except (OSError, opencl.Error) as error:
        sys.exit(f"error: {error}")

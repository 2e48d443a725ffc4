"""Unpacks Mesa's Asahi driver from Debian's newest suite, and starts programs under it."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SUITE = "sid"
PACKAGES = ["mesa-vulkan-drivers", "mesa-drm-shim", "libvulkan1"]
# Only the drivers of other GPUs need this, and it is most of the download.
NEEDLESS = "libllvm"


class Mesa:
    """A folder with the driver and every library that it needs. Nothing is installed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        if not self.folder.exists():
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder.parent) as scratch:
                unpack(Path(scratch)).rename(self.folder)
        if not (self.folder / "version").exists():
            sys.exit(f"error: {folder} exists, and is no folder that this command unpacked")
        self.version = (self.folder / "version").read_text()

    def start(self, *command: str | Path) -> list[str]:
        """The command line that runs a program whose only Vulkan device is an M1 that does nothing."""
        (shim,) = self.folder.glob("usr/lib/*/libasahi_noop_drm_shim.so")
        (loader,) = shim.parent.glob("ld-linux*.so*")
        (driver,) = self.folder.glob("usr/share/vulkan/icd.d/asahi_icd*.json")
        settings = [f"VK_DRIVER_FILES={driver}", "VK_LOADER_LAYERS_DISABLE=~all~"]
        settings += ["MESA_SHADER_CACHE_DISABLE=true"]
        flags = ["--library-path", shim.parent, "--preload", shim]
        return list(map(str, ["env", *settings, loader, *flags, *command]))


def unpack(scratch: Path) -> Path:
    """Downloads with an apt configuration of its own, from the mirror that the system uses."""
    if not Path("/etc/debian_version").exists():
        sys.exit("error: Mesa's driver is taken from Debian, with apt; this system is not Debian")
    query = ["apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.check_output(query, text=True).split()
    if not mirrors:
        sys.exit("error: apt knows no mirror of Debian; run `apt-get update`")
    print(f"Downloading Mesa from {mirrors[0]}", file=sys.stderr)
    keys = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (scratch / "sources.list").write_text(f"deb [signed-by={keys}] {mirrors[0]} {SUITE} main\n")
    (scratch / "lists/partial").mkdir(parents=True)
    settings = {
        "Dir::Etc::SourceList": scratch / "sources.list",
        "Dir::Etc::SourceParts": os.devnull,
        "Dir::State::Lists": scratch / "lists",
        "Dir::State::Status": os.devnull,
        "Dir::Cache": scratch,
        "Dir::Cache::PkgCache": "packages.bin",
        "Acquire::Languages": "none",
        "APT::Sandbox::User": "root",
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]

    def apt(tool: str, *arguments: str) -> str:
        return subprocess.check_output([tool, *options, *arguments], cwd=scratch, text=True)

    apt("apt-get", "update", "--error-on=any")
    packages, new = set[str](), set(PACKAGES)
    while new:
        packages |= new
        needs = re.findall(r"Depends: (z?lib\S+)", apt("apt-cache", "depends", *new))
        new = {name for name in needs if not name.startswith(NEEDLESS)} - packages
    apt("apt-get", "download", *packages)

    root = scratch / "root"
    for file in scratch.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", file, root], check=True)
    (drivers,) = scratch.glob(f"{PACKAGES[0]}_*.deb")
    (root / "version").write_text(drivers.name.split("_")[1])
    return root

"""The Bazel of `cargo xtask setup`, set up to download nothing and to use little of the CPU.

Usage: python -m offline_bazel FOLDER COMMAND...

COMMAND finds it on PATH, and its files are kept in FOLDER. Its servers are stopped afterwards.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

PREFIX = Path(__file__).resolve().parents[2] / "target/bazel"
PROGRAM = PREFIX / "bin/bazel-real"
RULES_CC = Path("/usr/share/bazel/rules/cc")

# Bazel itself depends on these modules, and a build of C uses none of their rules.
UNUSED = "apple_support buildozer protobuf rules_java rules_license rules_proto rules_python zlib"

# Bazel holds a copy of the module `platforms`, without this part of its MODULE.bazel.
HOST_PLATFORM = 'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")'

# A server that outlives a killed test stops by itself.
SETTINGS = """\
startup --max_idle_secs=120
startup --host_jvm_args=-XX:TieredStopAtLevel=1 --host_jvm_args=-Xshare:auto
common --experimental_repository_disable_download --lockfile_mode=off --noenable_workspace
common --check_direct_dependencies=off --color=no --curses=no --noshow_progress
build --jobs=2
"""


def install(folder: Path) -> Path:
    """Writes the command `folder`/bin/bazel, which keeps all its files in `folder`."""
    modules = folder / "modules"
    (modules / "registry").mkdir(parents=True)
    # conda-forge's Bazel comes unpacked, and its helper programs find their libraries only there.
    unpacked = next(PREFIX.glob("share/bazel/install/*/A-server.jar")).parent
    shutil.copytree(unpacked / "platforms", modules / "platforms")
    texts = dict.fromkeys([*UNUSED.split(), "rules_cc"], "") | {"platforms": HOST_PLATFORM}
    for name, text in texts.items():
        (modules / name).mkdir(exist_ok=True)
        (modules / name / "MODULE.bazel").write_text(f'module(name = "{name}")\n{text}\n')
    # Only the rules are taken, since Debian's module looks for a C compiler as Bazel 4 did.
    (modules / "rules_cc/cc").symlink_to(RULES_CC / "cc")
    flags = [f"--override_module={name}={modules / name}" for name in texts]
    flags.append(f"--registry={(modules / 'registry').as_uri()}")
    (folder / "bazelrc").write_text(f"{SETTINGS}common {shlex.join(flags)}\n")

    start = [str(PROGRAM), "--nosystem_rc", "--nohome_rc", f"--bazelrc={folder / 'bazelrc'}"]
    start += [f"--output_user_root={folder / 'outputs'}", f"--server_javabase={PREFIX / 'lib/jvm'}"]
    start.append(f"--install_base={unpacked}")
    command = folder / "bin/bazel"
    command.parent.mkdir(exist_ok=True)
    command.write_text(f'#!/bin/sh\nexec {shlex.join(start)} "$@"\n')
    command.chmod(0o755)
    return command


def main() -> int:
    folder = Path(sys.argv[1]).absolute()
    bazel = install(folder)
    os.environ["PATH"] = os.pathsep.join([str(bazel.parent), *os.get_exec_path()])
    try:
        return subprocess.run(sys.argv[2:]).returncode
    finally:
        for note in folder.glob("outputs/*/DO_NOT_BUILD_HERE"):
            subprocess.run([bazel, "clean", "--expunge"], cwd=note.read_text(), check=True)


if __name__ == "__main__":
    sys.exit(main())

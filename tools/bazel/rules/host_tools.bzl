"""The default toolchain: the archive's compiler, with this machine's clang and Apple's tools."""

# The order in which mtlc itself looks.
_CLANGS = [
    "clang-22",
    "/usr/lib/llvm-22/bin/clang",
    "/opt/homebrew/opt/llvm@22/bin/clang",
    "/opt/homebrew/opt/llvm/bin/clang",
    "/usr/local/opt/llvm@22/bin/clang",
    "/usr/local/opt/llvm/bin/clang",
    "clang",
]

# These belong to the system, and mtlc needs them too.
_SYSTEM_LIBRARIES = ("ld-linux", "libc.", "libdl.", "libgcc_s.", "libm.", "libpthread.", "librt.", "libstdc++.")

_CLANG = """#!/bin/sh
top=${0%/*}
LD_LIBRARY_PATH=$top/lib exec "$top/bin/clang" -resource-dir="$top/resources" -Qunused-arguments "$@"
"""

# Apple's tools cannot be inputs, so this script stands for them. It changes when they do.
_XCRUN = """#!/bin/sh
{developer_dir}
expected={version}
found=$({xcrun} -sdk macosx metal --version 2>&1 | head -n 1)
if [ "$found" != "$expected" ]; then
  echo "the toolchain has '$expected', and this machine has '$found';" \\
    "after an update of Xcode, run: bazel shutdown" >&2
  exit 1
fi
exec {xcrun} "$@"
"""

_BUILD = """
load("@platforms//host:constraints.bzl", "HOST_CONSTRAINTS")
load("{defs}", "mtlc_toolchain")

mtlc_toolchain(
    name = "tools",
    compiler = "{compiler}",
    clang = {clang},
    clang_files = glob(["clang/**"], exclude = ["clang/clang"], allow_empty = True),
    xcrun = {xcrun},
)

toolchain(
    name = "toolchain",
    exec_compatible_with = HOST_CONSTRAINTS,
    toolchain = ":tools",
    toolchain_type = "{type}",
)
"""

def quote(text):
    """Makes one word of a shell's command."""
    return "'" + text.replace("'", "'\\''") + "'"

def _first_line(repository, *command):
    outcome = repository.execute(command)
    return outcome.stdout.partition("\n")[0] if outcome.return_code == 0 else ""

def _locate(repository, name):
    if "/" not in name:
        return repository.which(name)

    # Watching it brings in a clang that is installed later.
    repository.watch(name)
    return repository.path(name) if repository.path(name).exists else None

def _behind_wrappers(repository, clang):
    """The program itself, where `clang` is a link, a script or ccache."""
    plan = repository.execute([clang, "-###", "-fsyntax-only", "-xc", "/dev/null"]).stderr
    for line in plan.splitlines():
        program, found, _ = line.removeprefix(' "').partition('" "-cc1"')
        if found:
            return repository.path(program).realpath
    fail("%s does not work as clang:\n%s" % (clang, plan))

def _find_clang(repository):
    chosen = repository.getenv("MTLC_CLANG")
    if chosen and "/" in chosen and not chosen.startswith("/"):
        fail("MTLC_CLANG is `%s`; Bazel needs an absolute path" % chosen)
    for name in [chosen] if chosen else _CLANGS:
        clang = _locate(repository, name)
        if clang and (chosen or _first_line(repository, clang, "-dumpversion").startswith("22.")):
            return _behind_wrappers(repository, clang)
    if chosen:
        fail("MTLC_CLANG is `%s`, which is not a program" % chosen)
    return None

def _libraries(repository, clang):
    """The shared libraries that clang loads, by the names under which it asks for them."""
    if repository.os.name.startswith("mac"):
        folder = clang.dirname.dirname.get_child("lib")
        files = folder.readdir() if folder.exists else []
        own = [it for it in files if it.basename.startswith(("libLLVM.", "libclang-cpp."))]
        return {it.basename: it for it in own}
    lines = repository.execute(["ldd", clang]).stdout.splitlines()
    parts = [line.strip().rpartition(" (")[0].partition(" => ") for line in lines]
    return {name: path for name, _, path in parts if path and "/" not in name and not name.startswith(_SYSTEM_LIBRARIES)}

def _add_clang(repository):
    """Links all of clang into the repository, so that Bazel hashes it and sends it to other machines."""
    clang = _find_clang(repository)
    if not clang:
        return None
    resources = _first_line(repository, clang, "-print-resource-dir")
    repository.watch(clang)
    repository.symlink(clang, "clang/bin/clang")
    repository.symlink(resources + "/include", "clang/resources/include")
    for name, path in _libraries(repository, clang).items():
        repository.symlink(path, "clang/lib/" + name)
    repository.file("clang/clang", _CLANG)
    return "clang/clang"

def _add_xcrun(repository):
    developer_dir = repository.getenv("DEVELOPER_DIR")
    xcrun = repository.which("xcrun")
    version = xcrun and _first_line(repository, xcrun, "-sdk", "macosx", "metal", "--version")
    if not version:
        return None
    repository.file("apple/xcrun", _XCRUN.format(
        developer_dir = "export DEVELOPER_DIR=" + quote(developer_dir) if developer_dir else "",
        version = quote(version),
        xcrun = quote(str(xcrun)),
    ))
    return "apple/xcrun"

def _host_tools(repository):
    repository.getenv("PATH")
    repository.file("BUILD.bazel", executable = False, content = _BUILD.format(
        defs = Label(":defs.bzl"),
        compiler = Label("//:bin/mtlc"),
        type = Label(":toolchain_type"),
        clang = repr(_add_clang(repository)),
        xcrun = repr(_add_xcrun(repository)),
    ))

host_tools = repository_rule(implementation = _host_tools, configure = True, local = True)

"""mtlc_executable."""

load(":compile.bzl", "ATTRIBUTES", "compile")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

MtlcInfo = provider(
    doc = "The files of an executable.",
    fields = {
        "executable": "NAME.mtl1",
        "manifest": "NAME.mtl1.json",
        "weights": "NAME.mtl1.safetensors, which is empty if there are no weights",
        "for_checking": "The same three fields, for a copy that holds its sources",
    },
)

_ENDINGS = {"executable": ".mtl1", "manifest": ".mtl1.json", "weights": ".mtl1.safetensors"}

def files_of(program):
    """Lists the files of an MtlcInfo, or of its `for_checking`."""
    return [getattr(program, part) for part in _ENDINGS]

def _executable(ctx):
    # Bazel builds this copy only when a test asks for it.
    start = "%s.check/%s" % (ctx.label.name, ctx.label.name.rpartition("/")[2])
    copy = struct(**{part: ctx.actions.declare_file(start + end) for part, end in _ENDINGS.items()})
    compile(ctx, copy.executable, files_of(copy), for_checking = True)

    files = ctx.outputs.outs
    program = MtlcInfo(for_checking = copy, **dict(zip(_ENDINGS.keys(), files)))
    compile(ctx, program.executable, files)
    return [DefaultInfo(files = depset(files), runfiles = ctx.runfiles(files)), program]

_mtlc_executable = rule(
    implementation = _executable,
    attrs = ATTRIBUTES | {"outs": attr.output_list()},
    provides = [MtlcInfo],
    toolchains = [TOOLCHAIN_TYPE],
)

def mtlc_executable(name, **attributes):
    """Compiles `srcs` into NAME.mtl1, its manifest and its weights, each of which has a label."""
    _mtlc_executable(name = name, outs = [name + end for end in _ENDINGS.values()], **attributes)

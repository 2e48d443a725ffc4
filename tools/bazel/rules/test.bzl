"""mtlc_test."""

load(":executable.bzl", "MtlcInfo", "files_of")
load(":host_tools.bzl", "quote")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

_SCRIPT = """#!/bin/sh
export MTLC_CLANG={clang} TMPDIR="$TEST_TMPDIR"
exec {command} "$@"
"""

def _test(ctx):
    toolchain = ctx.toolchains[TOOLCHAIN_TYPE]
    if ctx.attr.check and not toolchain.clang:
        fail("`check` needs clang 22, and mtlc's toolchain has none; install it, or name it " +
             "with --repo_env=MTLC_CLANG=PATH")
    program = ctx.attr.executable[MtlcInfo]
    if ctx.attr.check:
        program = program.for_checking

    command = ["./" + toolchain.compiler.program.short_path, "run", "--no-cache"]
    command.append("./" + program.executable.short_path)
    command += ["--check"] if ctx.attr.check else []

    def expand(text):
        # `$(location)` in a test means the path among its runfiles.
        return ctx.expand_location(text.replace("$(location ", "$(rootpath "), ctx.attr.data)

    for flag, values in [("--input=", ctx.attr.inputs), ("--expect=", ctx.attr.expect)]:
        command += [flag + expand(value) for value in values]
    command += [expand(option) for option in ctx.attr.options]

    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    clang = toolchain.clang.program.short_path if toolchain.clang else "not/in/the/toolchain"
    text = _SCRIPT.format(clang = quote("./" + clang), command = " ".join([quote(it) for it in command]))
    ctx.actions.write(script, text, is_executable = True)
    tools = depset(transitive = [it.files for it in [toolchain.compiler, toolchain.clang] if it])
    runfiles = ctx.runfiles(files_of(program) + ctx.files.data, transitive_files = tools)
    return [DefaultInfo(executable = script, runfiles = runfiles)]

mtlc_test = rule(
    doc = "Calls a function or a kernel with `mtlc run`, and fails if that does.",
    implementation = _test,
    attrs = {
        "executable": attr.label(doc = "An `mtlc_executable`.", mandatory = True, providers = [MtlcInfo]),
        "inputs": attr.string_list(doc = "The value of each `--input`."),
        "expect": attr.string_list(doc = "The value of each `--expect`."),
        "options": attr.string_list(doc = "Other flags of `mtlc run`."),
        "data": attr.label_list(doc = "The files that those name with `$(location)`.", allow_files = True),
        "check": attr.bool(doc = "Whether to look for memory errors and races.", default = True),
    },
    test = True,
    toolchains = [TOOLCHAIN_TYPE],
)

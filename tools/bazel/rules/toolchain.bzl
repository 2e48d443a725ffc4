"""The programs that the rules run, each with the files that it needs."""

TOOLCHAIN_TYPE = Label(":toolchain_type")

def _tool(program, files):
    return struct(program = program, files = depset([program] + files)) if program else None

def _toolchain(ctx):
    if ctx.file.xcrun and ctx.file.xcrun.basename != "xcrun":
        fail("mtlc looks for `xcrun` by that name, so it cannot be " + ctx.file.xcrun.basename)
    return [platform_common.ToolchainInfo(
        compiler = _tool(ctx.file.compiler, []),
        clang = _tool(ctx.file.clang, ctx.files.clang_files),
        xcrun = _tool(ctx.file.xcrun, ctx.files.xcrun_files),
    )]

def _program(doc, mandatory = False):
    return attr.label(doc = doc, allow_single_file = True, cfg = "exec", mandatory = mandatory)

def _files(doc):
    return attr.label_list(doc = doc, allow_files = True, cfg = "exec")

mtlc_toolchain = rule(
    doc = "The tools for one execution platform. Register it with `toolchain`.",
    implementation = _toolchain,
    attrs = {
        "compiler": _program("The program `mtlc`.", mandatory = True),
        "clang": _program("clang 22, for OpenCL C and for tests on the CPU device."),
        "clang_files": _files("clang's libraries and built-in headers."),
        "xcrun": _program("A program called `xcrun` that runs Apple's tools."),
        "xcrun_files": _files("What identifies those tools, or the tools themselves."),
    },
)

"""The action that runs `mtlc compile`, and the attributes that all compiling rules share."""

load("@rules_cc//cc:defs.bzl", "CcInfo")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

# Each `--platform` but the default, and its constraint.
_SYSTEMS = {system: Label("@platforms//os:" + system) for system in ["ios", "tvos", "visionos"]}

# The extensions of the languages that never need clang. It may check the MSL of any other.
_WITHOUT_CLANG = ["mlir", "mlirbc", "onnx"]

# Bazel needs every output to exist, and mtlc writes weights only if there are any.
_COMMAND = 'count=$1; shift; "${@:count+1}" && for file in "${@:1:count}"; do : >> "$file"; done'

ATTRIBUTES = {
    "srcs": attr.label_list(
        doc = "The inputs of `mtlc compile`.",
        allow_files = True,
        allow_empty = False,
        mandatory = True,
    ),
    "hdrs": attr.label_list(doc = "The files that they include.", allow_files = True),
    "deps": attr.label_list(
        doc = "C libraries whose headers, include folders and macros the sources use.",
        providers = [CcInfo],
    ),
    "external_data": attr.label_list(
        doc = "The files that hold an ONNX model's weights, and any that `options` names.",
        allow_files = True,
    ),
    "includes": attr.string_list(doc = "Include folders, from the package."),
    "defines": attr.string_list(doc = "Macros, as NAME or NAME=VALUE."),
    "tuning": attr.label(doc = "A file from `mtlc tune`.", allow_single_file = True),
    "platform": attr.string(doc = "`--platform`. By default it follows the target platform."),
    "metallib": attr.string(
        doc = "Whether Apple's tools precompile the MSL; with `auto`, if the toolchain has them.",
        default = "auto",
        values = ["auto", "always", "never"],
    ),
    "debug_level": attr.int(doc = "`-g`.", default = 1, values = [0, 1, 2, 3]),
    "options": attr.string_list(doc = "Other flags of `mtlc compile`. `$(location)` is expanded."),
} | {"_" + system: attr.label(default = label) for system, label in _SYSTEMS.items()}

def _platform(ctx):
    for system in _SYSTEMS:
        constraint = getattr(ctx.attr, "_" + system)[platform_common.ConstraintValueInfo]
        if ctx.target_platform_has_constraint(constraint):
            return system
    return "macos"

def _join(*parts):
    return "/".join([part for part in parts if part and part != "."]) or "."

def _include_folders(ctx, libraries):
    """Each folder among the sources and among the generated files, the most particular first."""
    root, package = ctx.label.workspace_root, ctx.label.package
    for folder in ctx.attr.includes:
        if folder.startswith("/"):
            fail("`includes` are relative to the package, and %s is not" % folder)

    def both(folder):
        return [_join(ctx.bin_dir.path, root, folder), _join(root, folder)]

    folders = [path for folder in ctx.attr.includes for path in both(_join(package, folder))]
    for library in libraries:
        folders += library.includes.to_list() + library.system_includes.to_list()
        folders += library.external_includes.to_list()
    for source in ctx.files.srcs:
        # A generated header is not beside a source that is checked in, nor the other way round.
        folder = source.dirname.removeprefix(source.root.path).lstrip("/")
        folders += [_join(ctx.bin_dir.path, folder), _join(folder)]
    folders += both("")
    return folders + [path for library in libraries for path in library.quote_includes.to_list()]

def _beside_its_data(ctx, source):
    """The file to compile in place of `source`, and the links that it needs, if any.

    A model names its weights from its own folder. Downloads and generated files lie elsewhere.
    """
    data = ctx.files.external_data
    elsewhere = [it for it in data if it.root != source.root or not ("/" + it.path).startswith(_folder(source.path))]
    if source.extension.lower() != "onnx" or not elsewhere:
        return source, []
    home, links = _folder(source.short_path), {}
    for file in [source] + data:
        path = "/" + file.short_path
        name = path.removeprefix(home) if path.startswith(home) else file.basename
        if name in links:
            fail("%s would have two files called %s beside it" % (source.basename, name))
        place = "%s.links/%d/%s" % (ctx.label.name, ctx.files.srcs.index(source), name)
        links[name] = ctx.actions.declare_file(place)
        ctx.actions.symlink(output = links[name], target_file = file)
    return links[source.basename], links.values()

def _folder(path):
    """The folder of `path`, between slashes."""
    return ("/" + path).rpartition("/")[0] + "/"

def _tools(ctx, metallib):
    """The tools of one compilation, and an environment in which mtlc can find no others."""
    toolchain = ctx.toolchains[TOOLCHAIN_TYPE]
    tools = [toolchain.compiler]

    # The date is for `__DATE__` and `__TIME__`.
    env = {"MTLC_CLANG": "not/in/the/toolchain", "PATH": "/usr/bin:/bin", "SOURCE_DATE_EPOCH": "0"}
    extensions = [source.extension.lower() for source in ctx.files.srcs]
    if toolchain.clang and [it for it in extensions if it not in _WITHOUT_CLANG]:
        tools.append(toolchain.clang)
        env["MTLC_CLANG"] = "./" + toolchain.clang.program.path
    elif "cl" in extensions:
        fail("OpenCL C needs clang 22, and mtlc's toolchain has none; install it, or name it " +
             "with --repo_env=MTLC_CLANG=PATH")

    uses_apple = bool(toolchain.xcrun) and metallib != "never"
    if uses_apple:
        tools.append(toolchain.xcrun)
        env["PATH"] = toolchain.xcrun.program.dirname + ":" + env["PATH"]
    elif metallib == "always":
        fail("`metallib = \"always\"` needs Apple's tools, and mtlc's toolchain has none")
    return struct(
        compiler = toolchain.compiler.program,
        files = depset(transitive = [tool.files for tool in tools]),
        env = env,
        metallib = "always" if uses_apple else "never",
    )

def compile(ctx, executable, outputs, flags = [], for_checking = False):
    """Compiles the sources of a rule that has ATTRIBUTES.

    Args:
      ctx: The rule's context.
      executable: The value of `-o`.
      outputs: All files to write. One that mtlc has no need for is left empty.
      flags: More flags of `mtlc compile`.
      for_checking: Whether to give the CPU device the sources, and no metallib.
    """
    tools = _tools(ctx, "never" if for_checking else ctx.attr.metallib)
    libraries = [dep[CcInfo].compilation_context for dep in ctx.attr.deps]
    own = ctx.files.srcs + ctx.files.hdrs + ctx.files.external_data + ctx.files.tuning
    sources = [_beside_its_data(ctx, source) for source in ctx.files.srcs]
    own += [link for _, links in sources for link in links]
    inputs = depset(own, transitive = [library.headers for library in libraries])

    # mtlc checks what it has read against this list, so that no strategy lets another file in.
    declared = ctx.actions.args().set_param_file_format("multiline")
    declared.use_param_file("--declared-inputs=%s", use_always = True)
    declared.add_all(inputs).add_all(tools.files)

    start = ctx.actions.args().add(len(outputs)).add_all(outputs)
    start.add(tools.compiler).add_all(["compile", "--quiet", "--no-cache"])
    args = ctx.actions.args().add("-o", executable).add("--metallib", tools.metallib)
    args.add("-g", 3 if for_checking else ctx.attr.debug_level)
    args.add("--platform", ctx.attr.platform or _platform(ctx))
    args.add_all("--tuning", ctx.files.tuning)
    args.add_all(_include_folders(ctx, libraries), format_each = "-I%s", uniquify = True)
    args.add_all(depset(transitive = [it.defines for it in libraries]), format_each = "-D%s")
    args.add_all(ctx.attr.defines, format_each = "-D%s")
    args.add_all([ctx.expand_location(it, ctx.attr.external_data) for it in ctx.attr.options])

    # Bazel's inputs are links. The list of declared inputs still bounds what a model can read.
    args.add("--follow-data-links")
    args.add_all(flags).add("--").add_all([source for source, _ in sources])

    ctx.actions.run_shell(
        command = _COMMAND,
        arguments = [start, declared, args],
        inputs = inputs,
        tools = tools.files,
        outputs = outputs,
        env = tools.env,
        mnemonic = "MtlcCompile",
        progress_message = "Compiling the kernels of %{label}",
        toolchain = TOOLCHAIN_TYPE,
    )

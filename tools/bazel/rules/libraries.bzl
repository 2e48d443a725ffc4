"""Kernels as libraries for the rules of C and C++."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load(":compile.bzl", "ATTRIBUTES", "compile")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

# What the generated sources need as much as their library does.
_SHARED = ["compatible_with", "exec_compatible_with", "exec_properties", "tags", "target_compatible_with", "testonly"]

def _sources(ctx):
    header = ctx.outputs.header
    flags = ["--emit=%s=%s" % (ctx.attr.kind, header.path), "--c-prefix=" + ctx.attr.c_prefix]
    compile(ctx, "/dev/null", [header] + ctx.outputs.others, flags)

_mtlc_c_sources = rule(
    implementation = _sources,
    attrs = ATTRIBUTES | {
        "c_prefix": attr.string(doc = "What each name in C starts with."),
        "kind": attr.string(),
        "header": attr.output(),
        "others": attr.output_list(),
    },
    toolchains = [TOOLCHAIN_TYPE],
)

def _generate(name, attributes, **outputs):
    """Adds the target that writes the sources, and returns the attributes for their library."""
    own = {key: attributes[key] for key in attributes if key in ATTRIBUTES or key == "c_prefix"}
    shared = {key: attributes[key] for key in attributes if key in _SHARED}
    _mtlc_c_sources(name = name + ".sources", visibility = ["//visibility:private"], **(own | shared | outputs))
    return {key: attributes[key] for key in attributes if key not in own}

def mtlc_hat_library(name, **attributes):
    """A library with a C function for each function and kernel, which NAME.hat declares."""
    header, source, weights = name + ".hat", name + ".hat.c", name + ".hat.c.weights"
    rest = _generate(name, attributes, kind = "hat-source", header = header, others = [source, weights])
    cc_library(
        name = name,
        srcs = [source],
        hdrs = [header],
        additional_compiler_inputs = [weights],
        deps = [Label("//:runtime")],
        linkstatic = rest.pop("linkstatic", True),
        **rest
    )

def mtlc_header_library(name, **attributes):
    """A library of the one header NAME.h, which embeds the executable for your own Metal code."""
    header = name + ".h"
    rest = _generate(name, attributes, kind = "c-header", header = header)
    cc_library(name = name, hdrs = [header], **rest)

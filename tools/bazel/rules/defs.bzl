"""The rules of mtlc. docs/reference/bazel.md is their manual."""

load(":executable.bzl", _MtlcInfo = "MtlcInfo", _mtlc_executable = "mtlc_executable")
load(":libraries.bzl", _mtlc_hat_library = "mtlc_hat_library", _mtlc_header_library = "mtlc_header_library")
load(":test.bzl", _mtlc_test = "mtlc_test")
load(":toolchain.bzl", _mtlc_toolchain = "mtlc_toolchain")

MtlcInfo = _MtlcInfo
mtlc_executable = _mtlc_executable
mtlc_hat_library = _mtlc_hat_library
mtlc_header_library = _mtlc_header_library
mtlc_test = _mtlc_test
mtlc_toolchain = _mtlc_toolchain

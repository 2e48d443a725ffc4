"""Each bad shader is refused at its place, and odd encodings change nothing."""

# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

import subprocess
from pathlib import Path

WGSL = """@group(0) @binding(0) var<storage, read_write> o: array<i32>;
%s
@compute @workgroup_size(1) fn main() {
%s
}
"""
GLSL = """#version 450
layout(binding = 0) buffer O { int o[]; }; %s
void main() {
%s
}
"""
GLSLANG = "run `glslangValidator -V --target-env vulkan1.1 -S comp -g"


def compile_shader(name: str, text: bytes) -> subprocess.CompletedProcess[str]:
    Path(name).write_bytes(text)
    command = ["mtlc", "compile", name, "-o", "k.mtl1", "--metallib=never"]
    return subprocess.run(command, capture_output=True, text=True)


def refused(template: str, outside: str, inside: str, *parts: str) -> None:
    name = "k.wgsl" if template == WGSL else "k.comp"
    done = compile_shader(name, (template % (outside, inside)).encode("latin-1"))
    assert done.returncode == 1 and done.stderr.startswith(f"{name}:{parts[0]}"), done
    assert all(part in done.stderr for part in parts), done


refused(WGSL, "", "o[0] = missing;", "4:8: error: no definition in scope for identifier: `missing`")
refused(
    GLSL,
    "struct S { int a; float16_t b; }; layout(scalar, binding = 1) buffer P { S s; float16_t c; };",
    "o[0] = int(c);",
    "2:",
    "`c` starts in the padding",
    GLSLANG,
)
refused(WGSL, "", "o[0] = 1.5f;", "4:", "error:")
refused(WGSL, "", "let caf\xe9 = 1;", "4:8: error:")
refused(
    WGSL,
    "@group(0) @binding(1) var t: texture_1d<i32>;",
    "o[0] = textureLoad(t, 0, 0).x;",
    "2:",
    "pass the texels in a buffer",
)
refused(
    WGSL,
    "var<workgroup> w: array<i32, 9000>;",
    "o[0] = w[o[1]];",
    "3:32:",
    "needs 36000 bytes of threadgroup memory",
)
refused(
    WGSL,
    "",
    "var a: array<i32, 50000000>; o[0] = a[o[1]];",
    "3:32:",
    "one thread's zeroed variable",
)
refused(WGSL, "fn f(p: ptr<workgroup, i32>) {}", "", "2:", "pointer")
refused(GLSL, "", "o[0] = 1", "5:1: error: unexpected `}`", f"{GLSLANG} k.comp -o k.spv`")
refused(GLSL, "", "uint64_t x;", "4:1: error:", GLSLANG)
refused(
    GLSL, "const int T[1] = {2};", "int a[T[0]];", "4:8: error: unsupported index in the length"
)
refused(GLSL, "", "o[0] = int(double(o[1]) * 2);", "4:", "Metal has no double precision")
refused(GLSL, "uniform float x;", "", "2:52:", f"{GLSLANG} -R --auto-map-bindings k.comp")
refused(
    GLSL, "layout(binding = 1, r32f) uniform image2D p;", "", "2:", "pass the texels in a buffer"
)
refused(GLSL, "layout(location = 0) out vec4 color;", "", "2:65:", "compute shaders only")
refused(GLSL, "layout(binding = 1, row_major) buffer M { mat4 m; };", "", "2:64:", GLSLANG)
refused(
    GLSL, "layout(binding = 1) uniform M { mat2 m; };", "", "2:72:", "matrix of 2 rows", GLSLANG
)
refused(GLSL, "", "int x = 0; atomicAdd(x, 1);", "4:12: error: an atomic function takes")
refused(GLSL, "", "o[o[0]++] += 1;", "4:7: error: unsupported side effect", GLSLANG)
refused(
    GLSL, "void f(out int x) { x = 1; }", "f(o[o[0]++]);", "4:9: error: unsupported side effect"
)

refused(WGSL, "/*", "*/ fn helper() {", " error: the shader has no entry point")

for template in [WGSL, GLSL]:
    for deep in [
        "o[0] = " + "(" * 100_000 + "1" + ")" * 100_000 + ";",
        "o[0] = " + "o[1] + " * 100_000 + "1;",
        "o[0] = " + "~" * 100_000 + "1;",
        "if (o[0] > 0) {} else " * 100_000 + "{}",
        "{" * 100_000 + "}" * 100_000,
    ]:
        refused(template, "", deep, "4:", "the code nests too deeply")

for name, template in [("k.wgsl", WGSL), ("k.comp", GLSL)]:
    outputs = []
    for comment, newline, start in [
        ("", "\n", b""),
        ("/* \xe9 */ // \xff\xe0", "\r\n", b"\xef\xbb\xbf"),
    ]:
        text = (template % (comment, f"o[0] = 1; {comment}")).replace("\n", newline)
        compile_shader(name, start + text.encode("latin-1")).check_returncode()
        outputs.append(Path("k.mtl1").read_bytes())
    assert outputs[0] == outputs[1], name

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
refused(WGSL, "", "o[0] = 1.5f;", "4:", "error:")
refused(WGSL, "", "let caf\xe9 = 1;", "4:8: error:")
refused(
    WGSL,
    "@group(0) @binding(1) var t: texture_multisampled_2d<i32>;",
    "o[0] = textureLoad(t, vec2(0), 0).x;",
    "4:",
    "unsupported multisampled image",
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
refused(GLSL, "", "o[0] = 1", "5:1: error: unexpected `}`, expecting `,` or `;`")
refused(GLSL, "", "o[0]  =  /* gap */  missing;", "4:21: error: `missing`: undeclared identifier")
refused(GLSL, "#", "", "2:44: error:")
refused(GLSL, "\n#define BAD missing", "o[0] = 1 + BAD;", "5:12: error: `missing`")
refused(GLSL, "", "int caf\xe9;", "4:8: error:")
refused(GLSL, "", "int a;\0", "4:7: error:")
refused(GLSL, "", "o[0] = subgroupQuadSwapVertical(1);", "4:", "add `#extension NAME : require`")
refused(GLSL, "", "o[0] = int(double(o[1]) * 2);", "4:", "Metal has no double precision")
refused(GLSL, "uniform float x;", "", "2:", "put it in a `uniform` block")
refused(GLSL, "buffer P { int p; };", "", "2:", "each block has a `binding`")
refused(
    GLSL,
    "layout(binding = 1, r32i) uniform iimageCube p;",
    "o[0] = imageLoad(p, ivec3(0)).x;",
    "4:",
    "unsupported cube image",
)
refused(GLSL, "layout(location = 0) out vec4 color;", "", "2:", "compute shaders only")
refused(GLSL, "", "int x = 0; atomicAdd(x, 1);", "4:", "`atomicAdd`: ")
refused(GLSL, "void f();", "f();", " error: no function definition", "f(")
refused(GLSL, "/*", "*/ void helper() {", " error: the shader has no `void main()`")
refused(
    GLSL,
    "layout(constant_id = 0) const int N = 1; shared int s[N - 1];",
    "o[0] = s[o[1]];",
    "4:",
    "give an array no elements",
)
SIZE = "layout(constant_id = 0) const int N = 1; const int M = N + 1; struct S { int a[M]; };"
refused(GLSL, SIZE, "switch (o[0]) { case M: break; }", "4:17:", "cannot be a `case`")
for declaration in ["int a[N] = {1};", "int[M] a = {1, 2};", "S s = {{1, 2}};"]:
    refused(GLSL, SIZE, declaration, "4:", "cannot size an array that has initial values")
valid = "int a = N, b[2] = {M, 1}; const int M = 3; switch (a) { case M: o[0] = b[0]; }"
compile_shader("k.comp", (GLSL % (SIZE, valid)).encode()).check_returncode()
MACROS = "".join(f"\n#define M{n + 1} M{n} \\\n M{n}" for n in range(60))
refused(GLSL, MACROS, "M60", "41:9: error: `M20` is too complex")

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

Path("open.glsl").write_text("#if 1\n#endif\n#ifndef OPEN\n#define OPEN\n")
done = compile_shader("k.comp", (GLSL % ('\n#include "open.glsl"', "")).encode())
assert done.stderr.startswith("open.glsl:3:1: error: missing #endif"), done
refused(GLSL, "\n#if 1", "", "3:1: error: missing #endif")

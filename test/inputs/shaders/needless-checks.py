"""A check goes only where it cannot fail. Each rule has a case that it proves, and near misses."""

# RUN: rm -rf %t && mkdir %t && cd %t && %python %s

import re
import subprocess
from pathlib import Path


def mtlc(*arguments):
    return subprocess.check_output(["mtlc", *arguments], text=True)


# `a` has 16 floats, and `b` as many as the caller gives. `t` is the thread, one of 4 by 4, and `n`
# is unknown. In `{x|y|z}`, the first spelling needs no check and each other one does.
# `or` stands for two bars.
INDICES = [
    "s += a[{t.y * 4 + t.x|t.y * 4 + t.x + 1|t.y * 5 + t.x|t.y * 4 + t.x - 1}];",
    "s += a[{n % 16|n % 17|n % (n & 31)}];",
    "s += a[{n & 15|n & 16|(n & 15) ^ 16}];",
    "s += a[{n >> 28|n >> 27|n >> (28 + t.x * 2)}];",
    "s += a[{n / 0x10000000|n / 0x0fffffff|n / (t.x << 28)}];",
    "s += a[{min(n, 15)|min(n, 16)|max(n, 15)|min(i32(n), 15)}];",
    "s += a[{clamp(i32(n), 0, 15)|clamp(i32(n), -1, 15)|i32(n) % 16|abs(i32(n)) % 16}];",
    "s += a[select(0, n, {n < 16|n <= 16|n > 16})];",
    "s += a[{(t.x + 0xffffffff) + 1|t.x + 0xffffffff|t.x * 0x80000000}];",
    "if {n < 16|n <= 16|i32(n) < 16|n + 1 < 16} { s += a[n]; }",
    "if {n >= 16|n > 16} { return s; } s += a[n];",
    "if n < 16 { s += 1; } else { {return s;|s += 2;} } s += a[n];",
    "if n > 3 {&&|or} n < 16 { s += a[n]; }",
    "if n < 4 or {n > 19|n > 20} { return s; } s += a[n - 4];",
    "if {all|any}(vec2(n, t.x) < vec2(16u)) { s += a[n]; }",
    "let twice = 2 * n; if n < {8|9} { s += a[twice]; }",
    "if n + t.x < 16 { s += a[n + {t.x|t.y}]; }",
    "let m = n & 15; if m >= t.x { s += a[{m - t.x|t.x - m|m - t.y}]; }",
    "let m = n % 17; if m != {16|15} { s += a[m]; }",
    "switch n { case 3, {15|16}: { s += a[n]; } default: { } }",
    "var i = n; if i < 16 { {s += 1;|i++;|grow(&i);} s += a[i]; }",
    "var v = vec2(1u, 2u); v[{0|1|n % 2}] = n; s += a[v.y];",
    "hidden = 15; {s += 1;|spoil(n);} s += a[hidden];",
    "if words[0] < 16 { s += a[{0|words[0]}]; }",
    "s += a[flat(t.y, t.x)] + a[flat({t.x|t.x + 1}, t.y)];",
    "for (var i = 0; {i < 16|i <= 16}; i++) { s += a[i]; }",
    "for (var i = {0|-1}; i < 16; i++) { s += a[i]; }",
    "for (var i = 15; {i >= 0|i >= -1}; i--) { s += a[i]; }",
    "for (var i = {0|1}; i < 16; i += 4) { s += a[i + 3]; }",
    "for (var i = 0; i < 16; i++) { if n == 7 { {s += 1;|i++;} } s += a[i]; }",
    "var i = 0; for (; i < {15|16}; i++) { } s += a[i];",
    "var i = 0; loop { s += a[i]; continuing { i++; break if i {>=|>} 16; } }",
    "for (var d = {8u|16u}; d > 0; d /= 2) { if (n & 15) < d { s += a[(n & 15) + d]; } }",
    "var side = 0; for (var i = 0; i < 9; i++) { s += a[side * 8 + 7]; side {^=|+=} 1; }",
    "var p = 0; var q = 0; for (var i = 0; i < 16; i++) { s += a[p]; p = q; q = {i|i * 2}; }",
    "if n {<|<=} arrayLength(&b) { s += b[n]; }",
    "if n >= arrayLength(&{b|words}) { return s; } s += b[n];",
    "if n < arrayLength(&b) { s += b[{n / 2|n + 1|n - 1}]; }",
    "if n < {min|max}(arrayLength(&b), arrayLength(&words)) { s += b[n]; }",
    "if {n|i32(n)} < {arrayLength(&b)|i32(arrayLength(&b))} { s += b[n]; }",
    "if arrayLength(&b) > {3|2} { s += b[t.x]; }",
    "if arrayLength(&b) {>|>=} 0 { s += b[min(n, arrayLength(&b) - 1)]; }",
    "if arrayLength(&b) {>|>=} 0 { s += b[n % arrayLength(&b)]; }",
    "for (var i = arrayLength(&b); i > 0; i--) { s += b[{i - 1|i}]; }",
]
# What a guard looks like in MSL, and the cases for it.
GUARDS = {
    r"= 0\.0f;\s*}": INDICES,
    r"\? 1u? :": [
        "s += f32(n / {(t.x + 1)|t.x|(n + 1)});",
        "if n != {0|1} { s += f32(t.x % n); }",
        "s += f32(i32({n >> 1|n}) / (i32(t.x) - 4));",
    ],
    r"& 31u": ["s += f32(n << ({t.x + 28|t.x + 29|t.x - 1}));"],
    r"spvOutOfTurns": [
        "for (var i = {1u|0u}; i < 256; i *= 2) { if s > 9 { break; } s += 1; }",
        "for (var i = 1u; i < {0x80000000|0x80000001}; i <<= 1) { if s > 9 { break; } s += 1; }",
        "for (var i = n; i > 0; i >>= {t.x + 1|t.x}) { if s > 9 { break; } s += 1; }",
        "for (var i = 0u; i < {n / 2|n}; i += 64) { if s > 9 { break; } s += 1; }",
        "for (var i = 0u; i < 99; i += {t.x + 1|t.x}) { if s > 9 { break; } s += 1; }",
    ],
}

# `tile` has 32 floats, and `i` is the thread's number. The first spelling needs no clearing.
B = "workgroupBarrier();"
FILL = "tile[i] = 1; tile[i + 16] = 2;"
TILES = [
    f"tile[i] = 1; tile[i + {{16|17|32}}] = 2; {B} s += tile[n];",
    f"{FILL} {{{B}|storageBarrier();|s += 1;}} s += tile[31 - i];",
    f"tile[i] = 1; {B} s += tile[{{15 - i|16 - i|n}}];",
    f"tile[i] = 1; {B} s += tile[n % {{16|17}}];",
    "tile[2 * i] = 1; s += tile[2 * i {|+ 1}];",
    f"tile[i] {{=|+=}} 1; {B} s += tile[i ^ 1];",
    f"for (var c = i; c < {{32|31}}; c += 16) {{ tile[c] = 1; }} {B} s += tile[n];",
    f"tile[{{flat(t.x, t.y)|flat(t.x, t.y) + n % 2}}] = 1; {B} s += tile[n & 15];",
    f"if i < {{16|15|n}} {{ {FILL} }} {B} s += tile[n];",
    f"if i < n {{ {FILL} }} else {{ tile[i] = 3; {{tile[i + 16] = 3;|}} }} {B} s += tile[n];",
    f"if i == {{15|16}} {{ for (var c = 0; c < 32; c++) {{ tile[c] = 1; }} }} {B} s += tile[n];",
    f"for (var k = 0u; k < n % 3; k++) {{ {FILL} {B} s += tile[n]; {B} }} {{|s += tile[i];}}",
    f"for (var k = 0u; k < n % 4; k++) {{ tile[i] = 1; {B} s += tile[{{k % 16|k * 8}}]; {B} }}",
    f"for (var k = 0u; k < 2; k++) {{ tile[k * 16 + i] = 1; {B} s += tile[{{k|(1 - k)}} * 16]; }}",
    f"{FILL} for (var k = 0u; k < n % 3; k++) {{ {B} }} {{{B}|}} s += tile[n];",
    f"if {{n|words[0]|i + n}} == 99 {{ return s; }} {FILL} {B} s += tile[n];",
    f"for (var k = 0u; k < 4; k++) {{ if {{n|n + i}} == 99 {{ break; }} {FILL} {B} s += tile[n]; {B} }}",
]
ARRAYS = [
    "var own: array<f32, 4>; for (var k = 0; k < {4|3}; k++) { own[k] = 1; } s += own[n];",
    "var own: array<f32, 4>; for (var k = 0u; k < {4|n % 5}; k++) { own[k] = 1; } s += own[n];",
    "var own: array<f32, 4>; own[{1|n}] = 1; s += own[1];",
    "var own: array<vec2f, 4>; own[1].x = 1; s += own[1].{x|y};",
    "var own: array<f32, 4>; if n > 3 { own[0] = 1; } else { own[{0|1}] = 2; } s += own[0];",
    "for (var k = 0u; k < n % 9; k++) { var own: array<f32, 4>; {|if k != 5} { own[0] = 1; } s += own[0]; }",
]

PRELUDE = """
@group(0) @binding(0) var<storage> a: array<f32, 16>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> words: array<u32>;
var<immediate> given: u32;
var<private> hidden: u32;
fn grow(i: ptr<function, u32>) { *i += 1; }
fn spoil(n: u32) { hidden = n; }
fn flat(y: u32, x: u32) -> u32 { return y * 4 + x; }
"""
CHOICE = re.compile(r"\{([^{}]*\|[^{}]*)\}")


def spellings(templates):
    """Each case, and whether it needs its guard."""
    for template in templates:
        for at in range(CHOICE.search(template)[1].count("|") + 1):
            text = CHOICE.sub(lambda choice, at=at: choice[1].split("|")[at], template)
            yield text.replace(" or ", " || "), at > 0


def compile_cases(cases):
    """One kernel that runs them all. Gives the MSL of each, and that of the clearing."""
    lines, calls = [PRELUDE], []
    for number, (text, _) in enumerate(cases):
        lines.append(f"var<workgroup> tile{number}x: array<f32, 32>;")
        head = f"fn case{number}x(n: u32, t: vec3u, i: u32) -> f32 {{ var s = 1.0;"
        lines.append(f"{head} {{ {text.replace('tile', f'tile{number}x')} }} return s; }}")
        calls.append(f"s += case{number}x(given, t, i);")
    lines += [
        "@compute @workgroup_size(4, 4)",
        "fn main(@builtin(local_invocation_id) t: vec3u, @builtin(local_invocation_index) i: u32) {",
        f"var s = 1.0; {' '.join(calls)} words[i + 1] = u32(s); }}",
    ]
    Path("k.wgsl").write_text("\n".join(lines))
    mtlc("compile", "-q", "k.wgsl", "-o", "k.mtl1")
    parts = mtlc("inspect", "k.mtl1", "--msl", "main").split("\nstatic inline ")
    parts = [part.partition("\n{")[::2] for part in parts]
    names = [f"_case{number}x" for number in range(len(cases))] + ["clear_threadgroup"]
    return [
        "".join(body.partition("\n}")[0] for head, body in parts if name in head) for name in names
    ]


def check_runs():
    for n in [0, 7, 16, 2**32 - 1]:
        inputs = ["16xf32=1", "16xf32=1", "17xu32=15", f"u32={n}"]
        mtlc("run", "k.mtl1", "--check", "--threadgroups=1", *(f"--input={it}" for it in inputs))


wrong = []
rules = [(guard, case) for guard, cases in GUARDS.items() for case in spellings(cases)]
rules += [(r"\{ 0\.0f|\{ float2\(0", case) for case in spellings(ARRAYS)]
for (guard, (text, is_needed)), body in zip(
    rules, compile_cases([it for _, it in rules]), strict=False
):
    wrong += [(text, body)] * (bool(re.search(guard, body)) != is_needed)
check_runs()

# Each is alone, since the barriers and exits of one would affect the next.
for text, is_needed in spellings(TILES):
    *_, clearing = compile_cases([(text, is_needed)])
    wrong += [(text, clearing)] * (bool(clearing) != is_needed)
assert not wrong, "\n".join(f"{text}\n{body}" for text, body in wrong)

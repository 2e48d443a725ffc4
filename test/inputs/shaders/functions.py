"""The built-in functions and operators of WGSL and GLSL, against NumPy."""

# REQUIRES: numpy
# RUN: rm -rf %t && mkdir %t && %python %s %S/Inputs %t

import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from shader_runs import run

inputs, scratch = map(Path, sys.argv[1:])
a = np.array([0.25, -0.75, 2.5, -3.5], np.float32)
b = np.array([1.5, 0.5, 2.0, 4.0], np.float32)
i = np.array([-(2**31), -7, 0, 1234567], np.int32)
n = np.array([0, 33, 0x80000001, 0xFFFFFFFF], np.uint32)
m = np.array([a[:3], b[:3], a[:0:-1]]).T
signed, unsigned = i.tolist(), n.tolist()
t = np.clip((b - 1) / 2, 0, 1)
unit, normal = a / np.linalg.norm(a), b / np.linalg.norm(b)
cosine = unit @ normal
refracted = unit / 2 - (cosine / 2 + np.sqrt(1 - (1 - cosine**2) / 4)) * normal


def pack(lanes: Any, dtype: Any) -> int:
    return int(np.asarray(lanes).astype(dtype).view(np.uint32)[0])


def lowest(x: int) -> int:
    return (x & -x).bit_length() - 1


# A statement as WGSL spells it, and the values that it gives. `f` takes floats; `u` and `i` integers.
Cases = list[tuple[str, Any]]
PLAIN = "sin cos tan atan sinh cosh tanh asinh exp exp2 floor ceil trunc abs sign degrees radians"
BOTH: Cases = [
    *(
        (f"f4({f}(a))", getattr(np, f.replace("at", "arct").replace("as", "arcs"))(a))
        for f in PLAIN.split()
    ),
    *((f"f4({f}(b))", getattr(np, f)(b)) for f in ["log", "log2", "sqrt"]),
    ("f4(asin(a / 4.0)); f4(acos(a / 4.0))", [np.arcsin(a / 4), np.arccos(a / 4)]),
    ("f4(atanh(a / 4.0)); f4(acosh(b + 1.0))", [np.arctanh(a / 4), np.arccosh(b + 1)]),
    ("f4(pow(b, a)); f4(inverseSqrt(b)); f4(fract(a))", [b**a, b**-0.5, a % 1]),
    ("f4(fma(a, b, a)); f4(mix(a, b, 0.25)); f4(step(b, a))", [a * b + a, a + (b - a) / 4, a >= b]),
    (
        "f4(min(a, b)); f4(max(a, b)); f4(clamp(a, -b, b))",
        [np.fmin(a, b), np.fmax(a, b), a.clip(-b, b)],
    ),
    ("f4(smoothstep(vec4f(1.0), vec4f(3.0), b))", t * t * (3 - 2 * t)),
    (
        "f(dot(a, b)); f(length(a)); f(distance(a, b))",
        [a @ b, np.hypot.reduce(a), np.hypot.reduce(a - b)],
    ),
    ("f(length(a.y)); f(distance(a.x, b.x))", [0.75, 1.25]),
    ("f3(cross(a.xyz, b.xyz))", np.cross(a[:3], b[:3])),
    ("f4(normalize(a)); f4(faceForward(a, b, b))", [unit, -a]),
    ("f4(reflect(a, b))", a - 2 * (a @ b) * b),
    ("f4(refract(normalize(a), normalize(b), 0.5))", refracted),
    ("f4(ldexp(a, vec4i(i.y, 0, 1, 2)))", np.ldexp(a, [-7, 0, 1, 2])),
    ("f3(m * b.xyz); f3(b.xyz * m); f3((m * m)[1])", [m @ b[:3], b[:3] @ m, (m @ m)[:, 1]]),
    ("f3(transpose(m)[2]); f3((m + m * 2.0)[0])", [m[2], 3 * m[:, 0]]),
    ("f(determinant(m))", np.linalg.det(m)),
    ("u(pack4x8unorm(a))", pack(np.rint(a.clip(0, 1) * 255), np.uint8)),
    ("u(pack4x8snorm(a))", pack(np.rint(a.clip(-1, 1) * 127), np.int8)),
    ("u(pack2x16unorm(a.xy))", pack(np.rint(a[:2].clip(0, 1) * 65535), np.uint16)),
    ("u(pack2x16snorm(a.xy))", pack(np.rint(a[:2] * 32767), np.int16)),
    ("u(pack2x16float(a.zw))", pack(a[2:], np.float16)),
    (
        "f4(unpack4x8unorm(n.z)); f4(unpack4x8snorm(n.z))",
        [[1 / 255, 0, 0, 128 / 255], [1 / 127, 0, 0, -1]],
    ),
    (
        "f2(unpack2x16unorm(n.z)); f2(unpack2x16snorm(n.z))",
        [1 / 65535, 32768 / 65535, 1 / 32767, -1],
    ),
    ("f2(unpack2x16float(0xc0003c00u + n.x))", [1, -2]),
    ("i4(abs(i)); i4(-i); i4(sign(i)); i4(i * i)", [np.abs(i), -i, np.sign(i), i * i]),
    ("i4(vec4i(countOneBits(n)))", [x.bit_count() for x in unsigned]),
    ("u4(reverseBits(n))", [int(f"{x:032b}"[::-1], 2) for x in unsigned]),
    ("i4(vec4i(firstLeadingBit(n)))", [x.bit_length() - 1 for x in unsigned]),
    ("i4(firstLeadingBit(i))", [max(x, ~x).bit_length() - 1 for x in signed]),
    ("i4(firstTrailingBit(i))", [lowest(x) for x in signed]),
    ("i4(clamp(i, vec4i(-5), vec4i(5))); u4(min(n, n.wzyx))", [i.clip(-5, 5), np.fmin(n, n[::-1])]),
]
WGSL: Cases = [
    ("f4(atan2(a, b)); f4(round(a)); f4(saturate(a))", [np.arctan2(a, b), a.round(), a.clip(0, 1)]),
    ("f4(a % b); f4(select(a, b, a < b / 4))", [np.fmod(a, b), np.where(a < b / 4, b, a)]),
    ("f4(modf(a).fract); f4(modf(a).whole); f4(frexp(a).fract)", [*np.modf(a), np.frexp(a)[0]]),
    ("i4(frexp(a).exp); i4(vec4i(bitcast<vec4u>(a)))", [np.frexp(a)[1], a.view(np.int32)]),
    ("f4(quantizeToF16(a + 0.0001))", a),
    (
        "f4(vec4f(h * k + h)); f4(vec4f(max(h, k))); f4(vec4f(floor(h)))",
        [a * b + a, np.fmax(a, b), a // 1],
    ),
    ("f(f32(dot(h, k))); f(f32(sqrt(k.w))); f(f32(fract(h.y)))", [a @ b, 2, 0.25]),
    ("f4(vec4f(mix(h, k, 0.5h))); f4(vec4f(modf(h).whole))", [(a + b) / 2, np.trunc(a)]),
    ("f2(vec2f(mat2x2h(h.xy, h.zw) * k.xy))", a[:2] * b[0] + a[2:] * b[1]),
    ("i4(i / vec4i(n)); i4(i % vec4i(n))", [[signed[0], 0, 0, -signed[3]], [0, -7, 0, 0]]),
    ("i4(i / vec4i(n.wwww)); i4(i % vec4i(n.wwww))", [-i, 0 * i]),
    ("u4(n / n.x); u4(n % n.x)", [n, 0 * n]),
    ("u4(n << n); u4(n >> n); i4(i >> n.wyzx)", [n << n % 32, n >> n % 32, [-1, -4, 0, signed[3]]]),
    ("i4(vec4i(a)); u4(vec4u(a))", [[0, 0, 2, -3], [0, 0, 2, 0]]),
    (
        "i4(vec4i(a * 1e20)); u4(vec4u(a * 1e20))",
        [[2**31 - 128, -(2**31)] * 2, [2**32 - 256, 0] * 2],
    ),
    ("u4(countLeadingZeros(n))", [32 - x.bit_length() for x in unsigned]),
    ("u4(countTrailingZeros(n))", [lowest(x) % 33 for x in unsigned]),
    ("u4(extractBits(n, 28u, n.y)); i4(extractBits(i, n.x, 4u))", [n >> 28, [0, -7, 0, 7]]),
    ("u4(insertBits(n, n.wwww, 30u, n.y)); u4(extractBits(n, n.y, 3u))", [n | 3 << 30, 0 * n]),
    ("u(u32(dot(i, i)))", sum(x * x for x in signed)),
    ("u(dot4U8Packed(n.z, n.w)); u(u32(dot4I8Packed(n.z, n.w)))", [129 * 255, 127]),
    ("u(pack4xI8(i)); u(pack4xU8(n))", [pack(i, np.int8), pack(n, np.uint8)]),
    ("u(pack4xI8Clamp(i))", pack(i.clip(-128, 127), np.int8)),
    ("u(pack4xU8Clamp(n))", pack(n.clip(0, 255), np.uint8)),
    ("i4(unpack4xI8(n.z)); u4(unpack4xU8(n.z))", [1, 0, 0, -128, 1, 0, 0, 128]),
    ("u(u32(all(a < b))); u(u32(any(a < b)))", [0, 1]),
]
wide = [x * y for x, y in zip(unsigned, unsigned[::-1], strict=True)]
GLSL: Cases = [
    ("f4(atan(a, b)); f4(roundEven(a)); f4(mod(a, b))", [np.arctan2(a, b), a.round(), a % b]),
    ("f4(mod(a, 2.0)); f4(clamp(a, 0.0, 1.0)); f4(max(a, 0))", [a % 2, a.clip(0, 1), a.clip(0)]),
    ("f4(mix(a, b, lessThan(a, b / 4)))", np.where(a < b / 4, b, a)),
    ("vec4 whole; f4(modf(a, whole)); f4(whole)", np.modf(a)),
    ("ivec4 e; f4(frexp(a, e)); f4(vec4(e))", np.frexp(a)),
    ("f3(inverse(m)[0]); f3(matrixCompMult(m, m)[2])", [np.linalg.inv(m)[:, 0], m[:, 2] ** 2]),
    (
        "f3(outerProduct(a.xyz, b.xy)[1]); f3(mat3(2)[1]); f3(mat3(mat2(m))[2])",
        [a[:3] * b[1], [0, 2, 0], [0, 0, 1]],
    ),
    ("f3((m / 2)[1]); f3((-m)[1]); f3((m + 1)[1])", [b[:3] / 2, -b[:3], b[:3] + 1]),
    (
        "i4(floatBitsToInt(a)); u4(floatBitsToUint(uintBitsToFloat(n.xxxx)))",
        [a.view(np.int32), 0 * n],
    ),
    ("uvec4 c; u4(uaddCarry(n, n, c)); u4(c)", [n + n, n >> 31]),
    ("u4(usubBorrow(n, n.wzyx, c)); u4(c)", [n - n[::-1], n < n[::-1]]),
    (
        "uvec4 l; umulExtended(n, n.wzyx, c, l); u4(c); u4(l)",
        [[x >> 32 for x in wide], n * n[::-1]],
    ),
    ("ivec4 w; imulExtended(i, i.yxww, e, w); i4(e)", [3, 3, 0, signed[3] ** 2 >> 32]),
    ("u4(bitfieldExtract(n, 28, 4)); i4(bitfieldExtract(i, 0, 4))", [n >> 28, [0, -7, 0, 7]]),
    ("u4(bitfieldInsert(n, n.wwww, 30, 2)); i4(i >> 1); u4(n << 1)", [n | 3 << 30, i >> 1, n << 1]),
    ("u(uint(a == a)); u(uint(a != b)); u(uint(a == a.xyzx)); u(uint(a != a.xyzx))", [1, 1, 0, 1]),
    ("u(uint(m == m)); u(uint(any(not(equal(i, i))))); u(uint(true ^^ i.z == 0))", [1, 0, 0]),
    ("float nan = uintBitsToFloat(n.w); u(uint(isnan(nan))); u(uint(nan != nan))", [1, 1]),
    ("u(n.w / 2); u(uint(i.y / 2)); u(uint(i.y < n.y)); u(uint(bool(a.x)))", [2**31 - 1, -3, 0, 1]),
    ("f(i.y / 2 * 1.5); f(n.y + 0.5); f(1 / 2 + b.x)", [-4.5, 33.5, 1.5]),
]
GLSL_NAMES = """vec4f=vec4 vec4i=ivec4 inverseSqrt=inversesqrt faceForward=faceforward
    pack4x8unorm=packUnorm4x8 pack4x8snorm=packSnorm4x8 pack2x16unorm=packUnorm2x16
    pack2x16snorm=packSnorm2x16 pack2x16float=packHalf2x16 countOneBits=bitCount
    reverseBits=bitfieldReverse firstLeadingBit=findMSB firstTrailingBit=findLSB"""


def write(name: str, cases: Cases, renames: str = "") -> Path:
    code = "".join(f"{statement};\n" for statement, _ in cases)
    for old, new in (pair.split("=") for pair in renames.split()):
        code = code.replace(old, new)
    (scratch / name).write_text((inputs / name).read_text().replace("// CASES", code))
    return scratch / name


def check(shader: Path, cases: Cases) -> None:
    given = np.concatenate([lanes.view(np.uint32) for lanes in (a, b, i, n)])
    outputs = [np.zeros(400, np.float32), np.zeros(400, np.uint32)]
    for _, floats, integers in run(shader, [given, *outputs], "1"):
        for statement, values in cases:
            wanted = np.ravel(values)
            if "; f" in f"; {statement}".replace("; float", ""):
                found, floats = np.split(floats, [wanted.size])
                assert_allclose(found, wanted, 5e-4, 1e-6, err_msg=statement)
            else:
                found, integers = np.split(integers, [wanted.size])
                assert_array_equal(found, wanted.astype(np.int64) % 2**32, statement)


check(write("builtins.wgsl", BOTH + WGSL), BOTH + WGSL)
check(write("builtins.comp", BOTH + GLSL, GLSL_NAMES), BOTH + GLSL)

//! MSL's types and functions give the values that the specification says.

use mtlc_format::target::MslVersion;
use mtlc_runtime::{CpuMode, Grid, Program, RunOptions};

use crate::fixture::{all_hold, device, executable, floats, ints, kernel, to_ints};

#[test]
fn vectors() {
    let setup =
        "float4 v = float4(float2(1, 2), 3.5, -4); float4 w = v; w.zx = float2(9, 8); w.y += 1;
                 packed_float3 p = v.xyz; p[1] = 7; float3 q = p; q *= p;
                 float4 chosen = v; (real[0] > 0 ? w : chosen).w = 5;";
    all_hold(
        kernel(setup),
        &[0.0],
        &[
            "all(v.wzyx == float4(-4, 3.5, 2, 1)) && v.b == 3.5",
            "all(w == float4(8, 3, 9, -4))",
            "all(int4(v) == int4(1, 2, 3, -4))",
            "all(int4(v > 1.5) == int4(0, 1, 1, 0))",
            "all(select(v, w, bool4(true, false, true, false)) == float4(8, 2, 9, -4))",
            "any(bool2(float2(0, 0.5))) && !all(bool2(float2(0, 0.5)))",
            "all(q == float3(1, 49, 12.25))",
            "sizeof(float3) == 16 && sizeof(packed_float3) == 12 && alignof(packed_half4) == 2",
            "sizeof(bool4) == 4 && alignof(half3) == 8",
            "as_type<uint>(uchar4(1, 2, 3, 4)) == 0x04030201u",
            "all((uchar2(200, 1) + uchar2(100)) == uchar2(44, 101))",
            "all((int2(-8, 1) >> uint2(1, 32)) == int2(-4, 1))",
            "all((real[0] > 0 ? v * 2 : chosen) == float4(1, 2, 3.5, 5))",
        ],
    );
}

#[test]
fn a_component_store_leaves_its_neighbours() {
    kernel("device int4* v = (device int4*)out; if (id == 1) v->y = 5; if (id == 2) v->wx = int2(6, 7);")
        .grid(3, 1)
        .gives([7, 5, 0, 6]);
}

#[test]
fn a_condition_may_start_with_a_converted_component() {
    kernel("device int4& v = *(device int4*)out; v.y = 3; if (uint(((device int*)&v)[1]) != 0u) v.x = 1;")
        .grid(1, 1)
        .gives([1, 3, 0, 0]);
}

#[test]
fn rounding() {
    let setup = "half big = half(real[0]), one = half(real[1]); float x = real[2];";
    all_hold(
        kernel(setup),
        &[2048.0, 1.0, 1.0 + 1.0 / 4096.0],
        &[
            "big + one + one == 2048.0h",
            "(half2(big) + one + one).y == 2048.0h",
            "x * x - (1.0 + 0x1p-11) == 0",
            "fma(x, x, -(1.0 + 0x1p-11)) == 0x1p-24",
            "sizeof(1.0) == 4 && sizeof(1.0h) == 2",
            // The product is halfway between two halves, and the addend is too small for a float sum.
            "fma(one * 3, 683.0h, 0x1p-24h) == 2050.0h",
            "int(real[1] * NAN) == 0",
        ],
    );
    all_hold(
        kernel("bfloat b = bfloat(real[0]);").version(MslVersion::V3_1),
        &[256.0],
        &[
            "b + 1.0bf + 1.0bf == 256",
            "as_type<ushort>(bfloat(259.0)) == 0x4382",
            "float((bfloat2(b, 3) * bfloat2(2)).y) == 6",
        ],
    );
}

#[test]
fn integer_functions() {
    all_hold(
        kernel(""),
        &[],
        &[
            "clz(0u) == 32 && clz(short(1)) == 15 && ctz(uchar(0)) == 8 && popcount(char(-1)) == 8",
            "mulhi(-2, 0x40000000) == -1 && mulhi(~0ul, 4ul) == 3",
            "addsat(char(100), char(100)) == 127 && subsat(1u, 2u) == 0",
            "extract_bits(0x80, 4, 4) == -8 && extract_bits(0x80u, 4, 4) == 8",
            "insert_bits(0xffu, 5u, 2, 3) == 0xf7",
            "reverse_bits(ushort(1)) == 0x8000 && rotate(0x80000001u, 1u) == 3",
            "absdiff(INT_MIN, INT_MAX) == UINT_MAX && rhadd(UINT_MAX, UINT_MAX) == UINT_MAX",
            "all(clamp(int3(-5, 1, 9), 0, 2) == int3(0, 1, 2)) && all(abs(short2(-3, 4)) == short2(3, 4))",
        ],
    );
}

#[test]
fn real_functions() {
    let setup =
        "int2 e; float2 m = frexp(float2(48, 0.5), e); float whole, part = modf(-2.25, whole);
                 float2x3 a = float2x3(float3(1, 2, 3), float3(4, 5, 6));";
    all_hold(
        kernel(setup),
        &[],
        &[
            "precise::exp(1.0) == M_E_F && precise::tanh(50.0) == 1 && sinpi(3.0) == 0 && cospi(1.0) == -1",
            "all(sqrt(half2(4, 9)) == half2(2, 3)) && all(pow(2.0, float2(3, -1)) == float2(8, 0.5))",
            "round(2.5) == 3 && rint(2.5) == 2 && fract(-0.25) == 0.75 && fmod(-7.0, 4.0) == -3",
            "precise::max(NAN, 1.0) == 1 && isnan(precise::powr(-1.0, 2.0))",
            "all(m == float2(0.75, 0.5)) && all(e == int2(6, 0)) && whole == -2 && part == -0.25",
            "all(isinf(float2(INFINITY, 0)) == bool2(true, false)) && signbit(-0.0h)",
            "dot(float3(1, 2, 3), float3(4, 5, 6)) == 32 && length(float2(3, 4)) == 5",
            "all(cross(float3(1, 0, 0), float3(0, 1, 0)) == float3(0, 0, 1))",
            "all(a * float2(1, 10) == float3(41, 52, 63)) && all(float3(1, 0, 1) * a == float2(4, 10))",
            "all((transpose(a) * a)[1] == float2(32, 77))",
            "determinant(float3x3(2, 0, 1, 1, 3, 2, 1, 1, 4)) == 18",
            "pack_float_to_unorm4x8(float4(0, 1, 2, 0.2)) == 0x33ffff00",
            "all(unpack_snorm2x16_to_float(0x80007fff) == float2(1, -1))",
        ],
    );
}

#[test]
fn structs_and_arrays_move_between_address_spaces() {
    let helpers = "
        template <class T, size_t N> struct Row {
            T items[N];
            thread T& operator[](size_t i) thread { return items[i]; }
            device T& operator[](size_t i) device { return items[i]; }
            const constant T& operator[](size_t i) const constant { return items[i]; }
            const device T& operator[](size_t i) const device { return items[i]; }
            threadgroup T& operator[](size_t i) threadgroup { return items[i]; }
        };
        constant Row<int, 2> table = Row<int, 2>({ 3, 4 });
        constant int plain[2] = { 5, 6 };
        constant uint3 size [[maybe_unused]] = uint3(2u, 1u, 1u);
        int second(constant int (&pair)[2]) { return pair[1]; }
        Row<int, 2> copy() { return table; }";
    let body = "
        threadgroup Row<int, 2> shared[size.x], other;
        Row<int, 2> local = table, global = local;
        shared[1] = global; other[0] = 7;
        device Row<int, 2>* rows = (device Row<int, 2>*)out;
        rows[0] = shared[1];
        rows[1][0] = second(plain) + other[0];
        rows[1][1] = table[id] + copy()[1];";
    kernel(body).helpers(helpers).gives([3, 4, 13, 7]);
}

#[test]
fn atomics() {
    let body = "
        device atomic_int* counts = (device atomic_int*)out;
        atomic_fetch_add_explicit(&counts[0], 1, memory_order_relaxed);
        atomic_fetch_min_explicit(&counts[1], -int(id), memory_order_relaxed);
        int seen = atomic_load_explicit(&counts[2], memory_order_relaxed);
        while (!atomic_compare_exchange_weak_explicit(&counts[2], &seen, seen + 2,
                                                      memory_order_relaxed, memory_order_relaxed)) {}
        atomic_fetch_add_explicit((device atomic_float*)real, 0.5, memory_order_relaxed);";
    let result = kernel(body).grid(1000, 64).run(&[0; 3], &[0.0]).unwrap();
    assert_eq!(result, (vec![64_000, -63_999, 128_000], vec![32_000.0]));
}

#[test]
fn kernels_in_namespaces_get_their_own_bindings_and_positions() {
    let code = "
        #pragma METAL fp math_mode(safe)
        #include <metal_stdlib>
        struct Set { device int* a [[id(0)]]; };
        namespace inner {
        struct Set { device void* alias [[id(0)]]; };
        kernel void fill(constant Set& set [[buffer(0)]], ushort3 at [[thread_position_in_grid]],
                         const uint2 size [[threads_per_grid]]) {
            ((device int*)set.alias)[(at.z * size.y + at.y) * size.x + at.x] = at.z * 100 + at.y * 10 + at.x;
        }
        }
        kernel void fill(constant Set& set [[buffer(0)]], uint3 groups [[threadgroups_per_grid]]) {
            set.a[0] = groups.y;
        }";
    let program =
        Program::from_parts(executable(code, &["inner::fill", "fill"], [2, 1, 2]), None, None);
    let module = device(CpuMode::Exact).load(program.unwrap());
    let mut arguments = [ints(&[0; 8]), floats(&[])];
    for name in ["inner::fill", "fill"] {
        module
            .dispatch(name, &mut arguments, Grid::Threads([2, 2, 2]), &RunOptions::default())
            .unwrap();
    }
    assert_eq!(to_ints(&arguments[0]), [2, 1, 10, 11, 100, 101, 110, 111]);
}

#[test]
fn program_constants_are_initialised_and_copied() {
    let helpers = "
        struct Pair { float2 a; int b; };
        constant Pair pair = Pair{ float2(1.5, 2), 3 };
        constant float2x2 twice = float2x2(2.0);
        constant bool2 less = float2(1, 5) < float2(2);
        int of(thread const Pair& p) { return p.b; }
        float of(thread const float2& v) { return v.y; }";
    all_hold(
        kernel("Pair own = pair;").helpers(helpers),
        &[],
        &[
            "twice[1].y == 2 && less.x && !less.y",
            "of(own) == 3 && of(Pair{ float2(0), 4 }) == 4 && of(own.a) == 2",
            "(real ? pair : own).b == 3",
        ],
    );
}

#[test]
fn spirv_crosss_wrapper_holds_a_matrix() {
    let helpers = "
        template <typename T, int Cols, int Rows = Cols> struct spvStorageMatrix {
            vec<T, Rows> columns[Cols];
            spvStorageMatrix() threadgroup = default;
        #ifdef __HAVE_MESH__
            spvStorageMatrix() object_data = default;
        #endif
        };";
    let body = "threadgroup spvStorageMatrix<float, 2> m; m = float2x2(3.0); m[1].x = 4;
                out[0] = (float2x2(m) * float2(1, 10)).x;";
    kernel(body).helpers(helpers).gives([43]);
}

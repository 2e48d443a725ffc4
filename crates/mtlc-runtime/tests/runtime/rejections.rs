//! What Metal's compiler or MTL1's loader would refuse is refused, with its place.

use mtlc_format::target::MslVersion;
use mtlc_runtime::{CpuMode, Grid, Program, RunOptions};

use crate::fixture::{Fixture, device, executable, ints, kernel};

/// `expected` is the line, the column and the start of the message.
#[track_caller]
fn check(fixture: Fixture, expected: &str) {
    let error = fixture.error();
    assert!(error.starts_with(&format!("MSL of library 0:{expected}")), "{error}");
}

#[test]
fn a_message_shows_the_line_as_it_was_written() {
    assert_eq!(
        kernel("threadgroup half t[2]; t[0] = 1.0h + simd_sum(erf(1.0));").error(),
        "MSL of library 0:5:47: use of undeclared identifier 'erf'
  threadgroup half t[2]; t[0] = 1.0h + simd_sum(erf(1.0));
                                                ^"
    );
}

#[test]
fn double_long_long_and_goto() {
    check(kernel("real[0] = double(1);"), "5:11: MSL has no `double`");
    check(kernel("").helpers("\n#define REAL double"), "3:14: MSL has no `double`");
    check(kernel("unsigned long long x;"), "5:10: MSL has no `long long`");
    check(kernel("out[0] = 1ull;"), "5:10: MSL has no `long long` literals");
    check(kernel("end: goto end;"), "5:6: MSL has no `goto`");
    kernel("/* double */ int goto_ = 1; // goto\nout[0] = goto_;").gives([1]);
}

#[test]
fn conditionals_whose_branches_each_open_a_bracket() {
    let body = "#if A\nif (id) {\n#else\nif (tid) {\n#endif\n}";
    check(kernel(body), "8:1: the CPU device needs the branches of a conditional to close");
    kernel("#if 0\n} don't\n#endif\nout[0] = 1;").gives([1]);
}

#[test]
fn recursion() {
    let direct = "\nint f(int n) { return n > 0 ? f(n - 1) : 0; }";
    check(kernel("out[0] = f(3);").helpers(direct), "3:31: MSL has no recursion");
    let mutual =
        "\nint g(int); int f(int n) { return n ? g(n) : 0; }\nint g(int n) { return f(n - 1); }";
    check(kernel("out[0] = f(3);").helpers(mutual), "4:23: MSL has no recursion");
    let overloads = "int f(int n) { return n + 1; } int f(bool b) { return f(int(b)); }";
    kernel("out[0] = f(true);").helpers(overloads).gives([2]);
}

#[test]
fn mixed_address_spaces() {
    let cannot = "cannot initialize a variable of type";
    check(kernel("threadgroup int* p = out;"), &format!("5:18: {cannot} 'threadgroup int *'"));
    check(kernel("constant int* p = out;"), &format!("5:15: {cannot} 'constant int *'"));
    check(kernel("int x; device int* p = &x;"), &format!("5:20: {cannot} 'device int *'"));
    check(kernel("const device Arguments* p = &arguments;"), &format!("5:25: {cannot}"));
    check(kernel("(thread int*)out;"), "5:1: C-style cast from 'device int *' to 'thread int *'");
    check(kernel("const int* p = out;"), "5:7: a pointer or reference needs an address space");
}

#[test]
fn functions_that_metal_lacks() {
    for name in ["expm1", "log1p", "cbrt"] {
        check(
            kernel(format!("{name}(1.0);")),
            &format!("5:1: use of undeclared identifier '{name}'"),
        );
    }
    for call in ["simd_shuffle(true, 0);", "simd_shuffle(1ul, 0);", "simd_sum(long2(1));"] {
        check(kernel(call), "5:1: no matching function for call to 'simd_");
    }
    let add =
        "atomic_fetch_add_explicit((threadgroup atomic_float*)&x, 1.0, memory_order_relaxed);";
    check(kernel(format!("threadgroup float x;\n{add}")), "6:1: no matching function");
    check(kernel("max(id, 1);"), "5:1: call to 'max' is ambiguous");
    check(kernel("float2(1).z;"), "5:11: the vector has no such component");
    check(kernel("as_type<float>(1ul);"), "5:1: as_type needs two types of the same size");
}

#[test]
fn names_wait_for_their_version() {
    use MslVersion::{V2_4, V3_0, V3_1, V3_2};
    for (body, before, from) in [
        ("device atomic_float* p;", V2_4, V3_0),
        ("bfloat b;", V3_0, V3_1),
        ("atomic_thread_fence(mem_flags::mem_device, memory_order_relaxed);", V3_1, V3_2),
        ("coherent(device) device int* p = out;", V3_1, V3_2),
    ] {
        check(kernel(body).version(before), "5:");
        kernel(body).version(from).gives([0]);
    }
}

#[test]
fn parameters_that_the_loader_does_not_fill() {
    for (code, expected) in [
        (
            "kernel void k(device int* p [[buffer(1)]]) {}",
            "1:31: MTL1's loader passes nothing here",
        ),
        (
            "kernel void k(device int* p [[buffer(0)]]) {}",
            "1:15: [[buffer(0)]] must be an argument buffer",
        ),
        ("kernel void k(constant int& n [[buffer(3)]]) {}", "1:33: the pipeline has no constants"),
        ("kernel void k(uint n) {}", "1:15: this parameter has no attribute"),
        ("void k() {}", "1:1: the library has no kernel function `k`"),
        ("kernel void k() { (] }", "1:20: this `]` closes no `[`"),
        (
            "struct S {\ndevice int* p [[id(2)]]; }; kernel void k(constant S& s [[buffer(0)]]) {}",
            "2:9: this [[id(n)]] is beyond the pipeline's bindings",
        ),
    ] {
        let program = Program::from_parts(executable(code, &["k"], [1; 3]), None, None).unwrap();
        let module = device(CpuMode::Exact).load(program);
        let mut arguments = [ints(&[]), ints(&[])];
        let result = module.dispatch(
            "k",
            &mut arguments,
            Grid::Threadgroups([1; 3]),
            &RunOptions::default(),
        );
        let error = result.unwrap_err().to_string();
        assert!(error.starts_with(&format!("MSL of library 0:{expected}")), "{error}");
    }
}

#[test]
fn a_threadgroup_size_that_overflows_in_another_kernel_of_the_library() {
    let mut executable = executable("kernel void k() {} kernel void j() {}", &["k", "j"], [1; 3]);
    executable.pipelines[1].threadgroup_size = [1 << 16, 1 << 16, 1];
    let module = device(CpuMode::Exact).load(Program::from_parts(executable, None, None).unwrap());
    let (mut arguments, grid) = ([ints(&[]), ints(&[])], Grid::Threadgroups([1; 3]));
    let error = module.dispatch("k", &mut arguments, grid, &RunOptions::default()).unwrap_err();
    assert!(error.to_string().contains("threadgroups have 65536 x 65536 x 1 threads"), "{error}");
}

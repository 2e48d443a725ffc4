//! A kernel that faults or never ends gives an error, and the device goes on working.

use std::time::Duration;

use mtlc_runtime::{CpuMode, Error, Grid, Program, RunOptions};

use crate::fixture::{device, ints, kernel, to_ints};

#[test]
fn faults_name_their_cause() {
    for (body, cause) in [
        ("real[8] = 1;", "it accessed byte 32 of binding 1, which has 32 bytes"),
        (
            "simd_sum(0); out[0] = out[-100000];",
            "it accessed byte -400000 of binding 0, which has 32 bytes",
        ),
        (
            "*(device int*)(ulong)out[0] = 1;",
            "it made a misaligned access, or one outside its memory",
        ),
        (
            "volatile int big[1 << 20]; big[out[0]] = 1;",
            "its variables do not fit on a thread's stack",
        ),
        (
            "threadgroup int a[8192], b;",
            "it needs at least 32772 bytes of threadgroup memory, and the limit is 32768",
        ),
        (
            "simdgroup_float8x8 m(1.0);",
            "only some lanes of a SIMD group reached a simdgroup_matrix function",
        ),
    ] {
        assert_eq!(
            kernel(body).error(),
            format!("kernel `k` faulted in threadgroup [0, 0, 0]: {cause}")
        );
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn division_by_zero_faults() {
    assert!(kernel("out[0] = out[2] / out[1];").error().contains("divided an integer by zero"));
}

#[test]
fn a_fault_stops_the_other_workers() {
    let error = kernel("if (id == 0) out[8] = 1; else for (;;) {}").grid(2, 1).error();
    assert!(error.contains("faulted in threadgroup [0, 0, 0]"), "{error}");
}

#[test]
fn endless_kernels_time_out_and_run_again() {
    for body in ["", "threadgroup_barrier(mem_flags::mem_none);", "simd_sum(1);"] {
        let fixture = kernel(format!("while (out[0] == 0) {{ {body} }} out[1] = 5;")).grid(1, 64);
        let module = device(CpuMode::Exact)
            .load(Program::from_parts(fixture.executable(), None, None).unwrap());
        let grid = Grid::Threadgroups([8, 1, 1]);
        let mut options = RunOptions::default();
        options.timeout = Some(Duration::from_millis(30));
        let result = module.dispatch("k", &mut [ints(&[0, 0]), ints(&[])], grid, &options);
        assert!(matches!(result, Err(Error::Timeout { .. })), "{result:?}");

        let mut arguments = [ints(&[1, 0]), ints(&[])];
        module.dispatch("k", &mut arguments, grid, &RunOptions::default()).unwrap();
        assert_eq!(to_ints(&arguments[0]), [1, 5]);
    }
}

//! What a checked device makes of MSL that mtlc's compiler does not write.

use std::time::Duration;

use mtlc_format::{
    manifest::{
        Argument, Kernel,
        source_map::{Line, SourceMap},
    },
    target::MslVersion,
};
use mtlc_runtime::{CpuOptions, Device, Error, Grid, Program, RunOptions};

use crate::fixture::{Fixture, floats, ints, kernel, manifest, to_ints};

/// Runs with 128 elements in each buffer. Gives the first of `out`, or the lines of the report that
/// are messages.
fn outcome(program: Program, groups: u32, options: &RunOptions) -> Result<i32, Vec<String>> {
    let mut cpu = CpuOptions::default();
    cpu.check = true;
    cpu.cache_folder = Some(concat!(env!("CARGO_TARGET_TMPDIR"), "/cpu-cache").into());
    let module = Device::cpu(cpu).load(program);
    let mut arguments = [ints(&[0; 128]), floats(&[0.0; 128])];
    match module.dispatch("k", &mut arguments, Grid::Threadgroups([groups, 1, 1]), options) {
        Ok(_) => Ok(to_ints(&arguments[0])[0]),
        Err(Error::Check { report, .. }) => Err(report
            .lines()
            .filter_map(|line| {
                Some(
                    line.strip_prefix("MSL of library 0:")
                        .or(line.strip_prefix("k.src:"))?
                        .to_owned(),
                )
            })
            .collect()),
        Err(other) => Err(vec![other.to_string()]),
    }
}

fn program(fixture: &Fixture) -> Program {
    Program::from_parts(fixture.executable(), None, None).unwrap()
}

fn run(fixture: &Fixture) -> Result<i32, Vec<String>> {
    outcome(program(fixture), fixture.threadgroups, &RunOptions::default())
}

/// Each of `expected` is a part of one message, and there are no others.
#[track_caller]
fn reports(fixture: &Fixture, expected: &[&str]) {
    let found = run(fixture).expect_err(&fixture.body);
    let matches = found.iter().zip(expected).all(|(message, part)| message.contains(part));
    assert!(matches && found.len() == expected.len(), "{found:#?}");
}

const THREADGROUP_RACE: [&str; 2] = ["data race", "orders threadgroup memory"];

#[test]
fn a_barrier_orders_only_the_memory_that_it_names() {
    let body = |flags| {
        kernel(format!(
            "threadgroup int tile[64]; tile[tid] = tid; real[tid] = tid;
             threadgroup_barrier(mem_flags::{flags});
             out[tid] = tile[63 - tid] + real[63 - tid];"
        ))
        .grid(1, 64)
    };
    assert_eq!(run(&body("mem_device | mem_flags::mem_threadgroup")), Ok(126));
    reports(&body("mem_device"), &THREADGROUP_RACE);
    reports(
        &body("mem_threadgroup"),
        &[
            "7: error: data race: thread [0, 0, 0] of threadgroup [0, 0, 0] reads bytes 252 to 255 \
             of binding 1",
            "5: note: thread [63, 0, 0] of threadgroup [0, 0, 0] writes it here, and no barrier \
             between the two orders device memory",
        ],
    );
}

#[test]
fn a_simdgroup_barrier_orders_its_own_lanes() {
    let body = |wait: &str, partner| {
        let read = format!("out[tid] = tile[tid ^ {partner}];");
        kernel(format!("threadgroup int tile[64]; tile[tid] = tid;\n{wait};\n{read}")).grid(1, 64)
    };
    let barrier = "simdgroup_barrier(mem_flags::mem_threadgroup)";
    assert_eq!(run(&body(barrier, 31)), Ok(31));
    reports(&body(barrier, 32), &THREADGROUP_RACE);
    reports(&body("simd_sum(1)", 1), &THREADGROUP_RACE);
    reports(&body(&format!("if (lane < 16) {barrier}"), 16), &THREADGROUP_RACE);
}

#[test]
fn fences_and_an_atomic_pass_data_to_the_last_threadgroup() {
    let body = |scope, coherent| {
        let fence = format!(
            "atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst, thread_scope_{scope})"
        );
        kernel(format!(
            "auto parts = ({coherent} device float*)arguments.real; parts[id] = id;
             threadgroup_barrier(mem_flags::mem_device);
             if (tid != 0) return;
             {fence};
             int done = atomic_fetch_add_explicit((device atomic_int*)&out[1], 1, memory_order_relaxed);
             {fence};
             if (done == 3) for (int i = 0; i < 16; ++i) out[0] += parts[i];"
        ))
        .grid(4, 4)
        .version(MslVersion::V3_2)
    };
    assert_eq!(run(&body("device", "coherent(device)")), Ok(120));
    reports(
        &body("threadgroup", "coherent(device)"),
        &["11: error: data race", "5: note: thread [0, 0, 0]"],
    );
    for qualifier in ["volatile", "coherent(threadgroup)"] {
        let expected = ["11: error: incoherent buffer", "unless binding 1 is `coherent(device)`"];
        reports(&body("device", qualifier), &expected);
    }
}

#[test]
fn what_a_mac_miscompiles_is_reported() {
    let fixture = kernel(
        "out[0] = (id / 65536) % 6;
         uint high = uint(out[1]) >> 16; out[2] = high / 3;
         out[3] = high % 4 + id % 3 + (high + uint(out[9])) % 3; real[1] = half(real[1]) / 4.0h;
         real[0] = half(real[0]) / 3.0h;",
    );
    let upper =
        "miscompiled on a Mac: thread [0, 0, 0] of threadgroup [0, 0, 0] divides the upper half";
    reports(
        &fixture,
        &[&format!("5: error: {upper}"), &format!("6: error: {upper}"), "`half` by a constant"],
    );

    let declaring = |most| {
        let mut executable =
            kernel("threadgroup_barrier(mem_flags::mem_none);").grid(1, 32).executable();
        executable.pipelines[0].max_threads_per_threadgroup = most;
        outcome(Program::from_parts(executable, None, None).unwrap(), 1, &RunOptions::default())
    };
    assert_eq!(declaring(64), Ok(0));
    assert!(declaring(32).unwrap_err()[0].ends_with("declares at most 32 threads; declare 64"));
}

#[test]
fn the_components_of_a_vector_are_apart() {
    let fixture = kernel(
        "threadgroup int4 v; threadgroup int3 w;
         if (tid == 0) { v.x = 3; w.x = v.x; } else { v[tid] = 4; w.yz = tid == 1 ? int2(4) : 4; }
         threadgroup_barrier(mem_flags::mem_threadgroup);
         int3 copy = w; out[tid] = copy.x + copy.z + v.y;",
    );
    assert_eq!(run(&fixture.grid(1, 2)), Ok(11));
}

#[test]
fn an_array_ends_where_its_neighbour_starts() {
    let fixture = kernel(
        "((device Pair*)out)->first[out[9] + 4] = 1;
         out[1] = table[out[9] + 3];
         out[2] = int2(out[8])[out[9] + 2];",
    )
    .helpers("struct Pair { int first[4], second[4]; }; constant int table[3] = {1, 2, 3};");
    reports(
        &fixture,
        &[
            "5: error: out of bounds: thread [0, 0, 0] of threadgroup [0, 0, 0] accesses element 4 \
             of an array in binding 0, which has 4 elements",
            "accesses element 3 of `table`, which has 3 elements",
            "accesses element 2 of ",
        ],
    );
}

#[test]
fn a_fault_in_a_header_is_at_the_line_that_calls_it() {
    let fixture = kernel("simdgroup_float8x8 m;\nsimdgroup_load(m, real + 65);").grid(1, 32);
    reports(&fixture, &["6: error: out of bounds"]);
}

#[test]
fn an_immutable_binding_is_not_written() {
    let mut executable = kernel("out[0] = 1;\nreal[2] = 1;").executable();
    executable.pipelines[0].immutable_bindings[1] = true;
    let source_map = Some(SourceMap {
        files: vec!["k.src".into()],
        bindings: vec![None, Some("weights".into())],
        arrays: Vec::new(),
        lines: [(5, 30), (6, 31)]
            .map(|(msl, line)| Line { msl, at: Some([0, line, 2]), array: None })
            .into(),
    });
    let arguments = vec![Argument::Opaque(Default::default()); 2];
    let manifest = manifest(
        Kernel { name: "k".into(), arguments, source_map, ..Kernel::default() },
        Vec::new(),
    );
    let program = Program::from_parts(executable, Some(manifest), None).unwrap();
    let expected = "31:2: error: write to an immutable binding: thread [0, 0, 0] of threadgroup \
                    [0, 0, 0] writes bytes 8 to 11 of `weights` (argument 1)";
    assert_eq!(outcome(program, 1, &RunOptions::default()), Err(vec![expected.to_owned()]));
}

#[test]
fn a_checked_kernel_ends_at_the_timeout_or_at_many_faults() {
    let mut options = RunOptions::default();
    options.timeout = Some(Duration::from_millis(30));
    let stopped = outcome(program(&kernel("while (out[0] == 0) {}")), 1, &options).unwrap_err();
    assert!(stopped[0].contains("still running at the timeout"), "{stopped:?}");
    reports(&kernel("for (int i = 0; out[i] == 0; ++i) {}"), &["(999999 more like it)"]);
}

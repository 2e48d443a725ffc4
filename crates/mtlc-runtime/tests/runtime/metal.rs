//! The Metal device, against the test double for Metal's API. Nothing here runs on a GPU.

use std::{fs, path::Path, thread, time::Duration};

use mtlc_format::{
    executable::Executable,
    manifest::{Kernel, Requirements},
    plan::{self, Expr::Int, Step},
    target::MslVersion,
};
use mtlc_runtime::{
    Buffer, CpuMode, Device, ElementType, Error, Grid, MetalFailure, MetalOptions, Program,
    RunOptions, Value,
    internal::{self, double::Role},
};

use crate::{
    commands,
    fixture::{cpu_options, ints, kernel, manifest, scalar, to_ints},
    order::{Plan, allocate, check_hazards, increment},
    ranges,
};

pub fn role() -> Role {
    Role { cpu: cpu_options(CpuMode::Exact), ..Role::default() }
}

fn open_in(role: Role, archives: Option<&Path>) -> Result<Device, Error> {
    let mut options = MetalOptions::default();
    options.cache_folder = archives.map(Into::into);
    internal::metal_double(role, &options)
}

pub fn open(role: Role) -> Device {
    open_in(role, None).unwrap()
}

/// Apple silicon, and an Intel Mac with a GPU of its own.
pub fn both_memories() -> [Device; 2] {
    [role(), Role { is_unified: false, apple7: false, ..role() }].map(open)
}

/// Sets `out[id]` to the constant plus `id`, in two threadgroups of 32.
fn counting() -> Executable {
    kernel("out[id] = words[0] + id;").grid(2, 32).constants(1).executable()
}

fn count_with(device: &Device, program: Program, options: &RunOptions) -> Result<(), Error> {
    let mut arguments = [ints(&[0; 64]), ints(&[]), scalar(ElementType::I32, 5)];
    device.load(program).dispatch("k", &mut arguments, Grid::Threadgroups([2, 1, 1]), options)?;
    assert_eq!(to_ints(&arguments[0]), Vec::from_iter(5..69));
    Ok(())
}

fn count(device: &Device, executable: Executable) -> Result<(), Error> {
    count_with(device, Program::from_parts(executable, None, None)?, &RunOptions::default())
}

fn with_code(change: impl Fn(&str) -> String) -> Executable {
    let mut executable = counting();
    let source = executable.libraries[0].source.as_mut().unwrap();
    source.code = change(&source.code);
    executable
}

#[track_caller]
fn says(outcome: Result<impl Sized, Error>, text: &str) {
    let error = outcome.err().expect("it fails").to_string();
    assert!(error.contains(text), "{error}");
}

fn kind<T>(outcome: Result<T, Error>) -> Option<MetalFailure> {
    if let Err(Error::Metal { failure, .. }) = outcome { Some(failure) } else { None }
}

#[test]
fn it_is_not_taken_for_a_gpu() {
    let device = open(role());
    assert_eq!(device.name(), "the test double for Metal");
    assert!(device.abilities().starts_with("Apple7, Mac2, unified memory, MPS, MSL 4.0, "));
}

#[test]
fn every_hazard_gets_its_barrier_in_either_memory() {
    both_memories().iter().for_each(check_hazards);
}

#[test]
fn more_command_buffers_than_a_queue_holds_are_waited_for() {
    let mut plan = Plan::chain();
    plan.steps.extend((0..1600).flat_map(|_| [increment(1, 2), increment(2, 1)]));
    assert_eq!(plan.run(&open(role()), &[2]).unwrap(), [3209]);
}

#[test]
fn a_call_that_fails_leaves_no_command_on_the_memory_of_the_next() {
    for device in both_memories() {
        let mut plan = Plan::chain();
        plan.steps.extend((0..20).flat_map(|_| [increment(1, 2), increment(2, 1)]));
        plan.steps.push(Step::Assert { condition: Int(0), message: "planted".into() });
        says(plan.run(&device, &[2]), "planted");
        assert_eq!(Plan::chain().run(&device, &[2]).unwrap(), [9]);
    }
}

#[test]
fn bytes_cross_whole_and_in_parts_of_words() {
    // More than the staging buffer holds.
    let mut bytes = Vec::from_iter((0..251).cycle().take((9 << 20) + 3));
    for device in both_memories() {
        let buffer = Buffer::with_bytes(&device, &bytes).unwrap();
        buffer.write(5, &[1, 2]).unwrap();
        bytes[5..7].copy_from_slice(&[1, 2]);
        let mut back = vec![0; bytes.len() - 1];
        buffer.read(1, &mut back).unwrap();
        assert!(back == bytes[1..]);

        let mut zeros = [9; 7];
        Buffer::zeroed(&device, 7).unwrap().read(0, &mut zeros).unwrap();
        assert_eq!(zeros, [0; 7]);

        // Six bytes of eight: a word and a part of one.
        let [source, target] = [0, 1].map(plan::Buffer);
        let steps = [
            Step::Literal { buffer: source, bytes: vec![1, 0, 0, 0, 2, 0, 0, 7] },
            Step::Allocate { buffer: target, element: ElementType::I32, shape: vec![Int(2)] },
            Step::Copy { source, target, bytes: Int(6) },
            Step::Copy { source: target, target, bytes: Int(8) },
            Step::Read {
                scalar: plan::Scalar(0),
                buffer: target,
                element: ElementType::I32,
                index: Int(1),
            },
            Step::Write {
                value: plan::Expr::Scalar(plan::Scalar(0)),
                buffer: target,
                element: ElementType::I32,
                index: Int(0),
            },
        ];
        assert_eq!(Plan::new(steps).run(&device, &[1]).unwrap(), [2]);
    }
}

#[test]
fn many_threads_share_a_device_and_its_pipeline() {
    for device in both_memories() {
        thread::scope(|scope| {
            for _ in 0..10 {
                scope.spawn(|| (0..3).for_each(|_| count(&device, counting()).unwrap()));
            }
        });
        assert_eq!(device.statistics().pipelines_built, 1);
    }
}

#[test]
fn calls_are_timed_by_the_command_buffers() {
    let mut options = RunOptions::default();
    (options.benchmark, options.timeout) = (Some(Duration::ZERO), Some(Duration::from_secs(60)));
    let module = open(role()).load(Program::from_parts(counting(), None, None).unwrap());
    let mut arguments = [ints(&[0; 64]), ints(&[]), scalar(ElementType::I32, 5)];
    let outcome = module.dispatch("k", &mut arguments, Grid::Threadgroups([2, 1, 1]), &options);
    let median = outcome.unwrap().timing.unwrap().median;
    assert!(!median.is_zero() && median < Duration::from_secs(1), "{median:?}");
}

#[test]
fn a_metallib_comes_first_and_its_source_second() {
    let code = counting().libraries[0].source.take().unwrap().code;
    let mut good = with_code(|_| "not MSL (".into());
    good.libraries[0].metallib = Some(format!("MTLB test double\n{code}").into());
    count(&open(role()), good).unwrap();

    let mut refused = counting();
    refused.libraries[0].metallib = Some(b"MTLB of a later system".into());
    count(&open(role()), refused.clone()).unwrap();
    refused.libraries[0].source = None;
    says(count(&open(role()), refused), "cannot load the metallib of library 0");
}

#[test]
fn what_metal_would_abort_at_is_an_error() {
    let device = open(role());
    let fails = |executable, text| says(count(&device, executable), text);
    fails(with_code(|code| code.replace("void k(", "void other(")), "has no kernel function `k`");
    fails(with_code(|code| code.replace("kernel void", "void")), "has no kernel function `k`");
    fails(
        with_code(|code| format!("{code} constant int n [[function_constant(0)]];")),
        "has function constants",
    );
    fails(with_code(|code| format!("{code}\n  (")), "MSL of library 0:7:3");
    let unbuilt = count(&device, with_code(|code| code.replace("+ id", "+ missing")));
    assert_eq!(kind(unbuilt), Some(MetalFailure::Compile));
    says(
        Buffer::zeroed(&open(Role { most_buffer_bytes: 8 << 20, ..role() }), 9 << 20),
        "holds at most 8388608",
    );
}

#[test]
fn an_old_gpu_or_system_refuses_what_it_lacks() {
    let matrices = with_code(|code| {
        code.replace("out[id] =", "simdgroup_float8x8 m; simdgroup_load(m, real); out[id] =")
    });
    says(count(&open(Role { apple7: false, ..role() }), matrices), "needs the GPU family Apple7");
    let declared = with_code(|code| code.replace("out[id] =", "simdgroup_float8x8 m; out[id] ="));
    says(count(&open(Role { apple7: false, ..role() }), declared), "has no `simdgroup_matrix`");
    says(
        count(&open(Role { most_pipeline_threads: 16, ..role() }), counting()),
        "can run it with 16",
    );

    let mut aligned = counting();
    aligned.pipelines[0].threadgroup_size_aligned = true;
    let wide = open(Role { apple7: false, simd_width: 64, ..role() });
    count(&wide, aligned.clone()).unwrap();
    count(&open(role()), aligned).unwrap();
    let requires = Requirements { simd_width: Some(32), ..Requirements::default() };
    let manifest = manifest(Kernel { name: "k".into(), requires, ..Kernel::default() }, Vec::new());
    says(
        wide.load(Program::from_parts(counting(), Some(manifest), None).unwrap()).compile("k"),
        "are of 64",
    );

    let old = open(Role { language: MslVersion::V2_4, ..role() });
    says(count(&old, counting()), "compile with `--msl-version 2.4`");
    let mut latest = counting();
    latest.libraries[0].source.as_mut().unwrap().version = 0;
    count(&old, latest).unwrap();
}

#[test]
fn a_virtual_machine_is_refused_before_macos_15() {
    let guest = |language| Role { is_virtual: true, apple7: false, language, ..role() };
    says(open_in(guest(MslVersion::V3_1), None), "has argument buffers only from macOS 15");
    count(&open(guest(MslVersion::V3_2)), counting()).unwrap();
}

#[test]
fn an_archive_is_used_or_else_written_again() {
    let folder = tempfile::tempdir().unwrap();
    let run = |role| count(&open_in(role, Some(folder.path())).unwrap(), counting()).unwrap();
    let files = || {
        let mut files = mtlc_support::cache::Folder::entries(folder.path()).unwrap();
        files.retain(|(path, _)| path.extension().is_some_and(|end| end == "metallib"));
        files
    };
    // An archive that was used stays the same file.
    let file = || std::os::unix::fs::MetadataExt::ino(&fs::metadata(&files()[0].0).unwrap());
    run(role());
    let (first, kept) = (file(), fs::File::open(&files()[0].0).unwrap());
    run(role());
    assert_eq!((files().len(), file()), (1, first));
    run(Role { refuses_archives: true, ..role() });
    assert_ne!(file(), first);
    drop(kept);

    let (path, _) = &files()[0];
    fs::write(path, "damaged").unwrap();
    run(role());
    assert_ne!(fs::read(path).unwrap(), b"damaged");
    // A cache that cannot be written stops nothing.
    count(&open_in(role(), Some(path)).unwrap(), counting()).unwrap();
}

#[test]
fn command_buffers_stay_below_the_watchdog() {
    let device = open(Role { watchdog_bytes: 64 << 20, ..role() });
    let on_large = |mebibytes: i64| {
        let (buffer, shape) = (plan::Buffer(0), vec![Int(mebibytes << 18)]);
        let large = Step::Allocate { buffer, element: ElementType::I32, shape };
        let steps = [large, allocate(1)].into_iter().chain((0..12).map(|_| increment(1, 0)));
        Plan::new(steps).run(&device, &[1])
    };
    assert_eq!(on_large(20).unwrap(), [1]);
    // Its code is that of an internal error.
    assert_eq!(kind(on_large(65)), Some(MetalFailure::Watchdog));
    assert_eq!(on_large(1).unwrap(), [1]);
}

#[test]
fn a_kernel_that_faults_or_never_ends_fails_its_call() {
    let program = |body| Program::from_parts(kernel(body).executable(), None, None).unwrap();
    let run = |device: &Device, body, timeout| {
        let mut options = RunOptions::default();
        options.timeout = timeout;
        let mut arguments: [Value; 2] = [ints(&[1]), ints(&[])];
        device.load(program(body)).dispatch(
            "k",
            &mut arguments,
            Grid::Threadgroups([1; 3]),
            &options,
        )
    };
    let endless = "while (*(volatile device int*)out) {}";
    let device = open(Role { watchdog_time: Duration::from_millis(50), ..role() });
    assert_eq!(kind(run(&device, endless, None)), Some(MetalFailure::Watchdog));

    let device = open(Role { watchdog_time: Duration::from_secs(1), ..role() });
    assert_eq!(kind(run(&device, "out[out[0] << 16] = 1;", None)), Some(MetalFailure::Fault));
    says(
        run(&device, endless, Some(Duration::from_millis(1))),
        "`k` was still running at the timeout",
    );
    assert_eq!(kind(Buffer::zeroed(&device, 4)), Some(MetalFailure::Lost));
}

#[test]
fn ranges_mappings_and_started_commands_work_with_both_memories() {
    for (device, is_copy) in both_memories().into_iter().zip([false, true]) {
        ranges::check_copies_and_fills(&device);
        ranges::check_mappings(&device, is_copy);
        ranges::check_arguments(&device);
        commands::check_order(&device);
    }
}

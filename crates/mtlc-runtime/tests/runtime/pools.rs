//! Buffers, queues and pipelines that outlive a call.

use std::{sync::Barrier, thread, time::Duration};

use mtlc_format::manifest::{Argument, BufferType, StridedLayout};
use mtlc_runtime::{
    Buffer, CpuMode, Device, ElementType, Error, Grid, Module, Outcome, Program, RunOptions, Value,
};

use crate::fixture::{Fixture, device, ints, kernel, scalar, to_ints};

fn load(device: &Device, fixture: &Fixture) -> Module {
    device.load(Program::from_parts(fixture.executable(), None, None).unwrap())
}

fn run(module: &Module, arguments: &mut [Value]) -> Result<Outcome, Error> {
    module.dispatch("k", arguments, Grid::Threadgroups([1; 3]), &RunOptions::default())
}

fn in_buffer(buffer: &Buffer) -> Value {
    Value::in_buffer(ElementType::I32, vec![buffer.size() as u64 / 4], buffer).unwrap()
}

fn contents(buffer: &Buffer) -> Vec<i32> {
    let mut bytes = vec![0xee; buffer.size()];
    buffer.read(0, &mut bytes).unwrap();
    bytes.as_chunks().0.iter().copied().map(i32::from_le_bytes).collect()
}

#[test]
fn a_reused_buffer_is_guarded_and_blank_like_a_new_one() {
    let device = device(CpuMode::Exact);
    let module = load(&device, &kernel("real[0] = as_type<float>(out[words[0]]);").constants(1));
    let element = |count: usize, index: i64| {
        let mut arguments = [ints(&vec![-1; count]), ints(&[0]), scalar(ElementType::I32, index)];
        run(&module, &mut arguments).map(|_| to_ints(&arguments[1])[0])
    };
    // All these sizes share one bucket of 1 MiB.
    for count in [1 << 18, 140_001, 200_003, 131_073, 1 << 18] {
        let padded = usize::next_multiple_of(count, 8) as i64;
        assert_eq!(element(count, count as i64 - 1).unwrap(), -1);
        if padded > count as i64 {
            assert_eq!([-1, padded - 1].map(|index| element(count, index).unwrap()), [0, 0]);
        }
        for index in [padded, -(16 << 10) - 1] {
            let error = element(count, index).unwrap_err().to_string();
            let cause = format!("byte {} of binding 0, which has {} bytes", 4 * index, 4 * count);
            assert!(error.ends_with(&cause), "{error}");
        }
    }
    assert_eq!(device.statistics().buffers_allocated, 2);
}

#[test]
fn a_zeroed_buffer_holds_nothing_of_the_one_before() {
    let vulkan = Device::open("vulkan").into_iter().filter(|_| cfg!(target_os = "linux"));
    let devices: Vec<_> =
        [CpuMode::Exact, CpuMode::Harsh].map(device).into_iter().chain(vulkan).collect();
    assert!(devices.len() == 3 || !cfg!(target_os = "linux"), "lavapipe is missing");
    for device in devices {
        drop(Buffer::with_bytes(&device, &[7; 1000]).unwrap());
        assert_eq!(device.statistics().idle_bytes, 1024);
        let buffer = Buffer::zeroed(&device, 600).unwrap();
        assert_eq!(contents(&buffer), [0; 150]);
        buffer.write(5, &[1]).unwrap();
        assert_eq!(contents(&buffer)[..3], [0, 256, 0]);
        assert!(matches!(buffer.write(600, &[1]), Err(Error::Range { .. })));
        let statistics = device.statistics();
        assert_eq!((statistics.buffers_allocated, statistics.buffers_reused), (1, 1));
    }
}

#[test]
fn a_crowd_builds_one_pipeline_and_takes_turns_at_buffers() {
    const THREADS: usize = 12;
    let device = device(CpuMode::Exact);
    // The pause would lose updates, if two calls had the buffers at once.
    let fixture = kernel(
        "int a = out[0], b = as_type<int>(real[0]); for (volatile int i = 0; i < 20000; i++) {}
         out[0] = a + 1; real[0] = as_type<float>(b + 1);",
    );
    let buffers = [0; 2].map(|_| Buffer::zeroed(&device, 4).unwrap());
    let start = Barrier::new(THREADS);
    thread::scope(|scope| {
        for thread in 0..THREADS {
            let (module, start) = (load(&device, &fixture), &start);
            let mut arguments = buffers.each_ref().map(in_buffer);
            // Half of the threads name them in the other order.
            arguments.rotate_left(thread % 2);
            scope.spawn(move || {
                start.wait();
                (0..20).for_each(|_| {
                    assert_eq!(run(&module, &mut arguments).unwrap().written, [0, 1])
                });
            });
        }
    });
    assert_eq!(buffers.each_ref().map(contents), [[240], [240]]);
    let statistics = device.statistics();
    assert_eq!((statistics.pipelines_built, statistics.pipelines_found), (1, 11));
}

#[test]
fn callers_beyond_the_queues_wait_and_a_failed_call_frees_its_queue() {
    let device = device(CpuMode::Exact);
    let module =
        load(&device, &kernel("for (volatile int i = 0; i < 200000; i++) {} out[out[0]] = 5;"));
    thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| {
                assert!(matches!(
                    run(&module, &mut [ints(&[99]), ints(&[])]),
                    Err(Error::Fault { .. })
                ));
                let mut arguments = [ints(&[1, 0]), ints(&[])];
                run(&module, &mut arguments).unwrap();
                assert_eq!(to_ints(&arguments[0]), [1, 5]);
                assert!(device.statistics().queues <= 8);
            });
        }
    });
}

#[test]
fn pipelines_that_differ_are_not_confused() {
    let device = device(CpuMode::Exact);
    let plain = kernel("out[tid] = 1;");
    for (fixture, expected) in
        [(plain.clone(), [1, 0]), (plain.grid(1, 2), [1, 1]), (kernel("out[tid] = 2;"), [2, 0])]
    {
        let mut arguments = [ints(&[0, 0]), ints(&[])];
        run(&load(&device, &fixture), &mut arguments).unwrap();
        assert_eq!(to_ints(&arguments[0]), expected);
    }
}

#[test]
fn one_buffer_may_be_two_arguments_and_outlive_its_device() {
    let device = device(CpuMode::Exact);
    let module = load(&device, &kernel("out[0] = 3; out[1] = as_type<int>(real[0]);"));
    let buffer = Buffer::zeroed(&device, 8).unwrap();
    drop(device);
    run(&module, &mut [in_buffer(&buffer), in_buffer(&buffer)]).unwrap();
    drop(module);
    assert_eq!(contents(&buffer), [3, 3]);
}

#[test]
fn a_buffer_is_refused_where_it_cannot_be_used_in_place() {
    let foreign = Buffer::zeroed(&device(CpuMode::Exact), 16).unwrap();
    let array = |element, layout| {
        Argument::Buffer(BufferType { element, shape: vec![Some(2)], vector: Vec::new(), layout })
    };
    let strided = StridedLayout { offset: Some(0), strides: vec![Some(2)] };
    for (parameter, element, shape, problem) in [
        (array(ElementType::I32, None), ElementType::I32, &[2][..], "belongs to another device"),
        (array(ElementType::I32, Some(strided)), ElementType::I32, &[2], "is not dense"),
        (array(ElementType::Index, None), ElementType::I64, &[2], "is not converted"),
        (Argument::Scalar { element: ElementType::I32 }, ElementType::I32, &[], "passed by value"),
    ] {
        let module = kernel("").load(vec![parameter], Vec::new(), None);
        let value = Value::in_buffer(element, shape.into(), &foreign).unwrap();
        let error = run(&module, &mut [value]).unwrap_err().to_string();
        assert!(error.starts_with("input 0 of `k`") && error.contains(problem), "{error}");
    }
}

#[test]
fn timing_leaves_a_buffer_as_the_first_call_did() {
    let device = device(CpuMode::Exact);
    let (module, buffer) =
        (load(&device, &kernel("out[0]++;")), Buffer::zeroed(&device, 4).unwrap());
    let mut options = RunOptions::default();
    options.benchmark = Some(Duration::ZERO);
    let mut arguments = [in_buffer(&buffer), ints(&[])];
    let outcome = module.dispatch("k", &mut arguments, Grid::Threadgroups([1; 3]), &options);
    assert!(outcome.unwrap().timing.unwrap().samples > 1);
    assert_eq!(contents(&buffer), [1]);
}

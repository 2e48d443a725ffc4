//! How a kernel's arguments are checked and passed.

use mtlc_format::manifest::{Argument, BufferType, Kernel, Requirements, StridedLayout};
use mtlc_runtime::{
    CpuMode,
    ElementType::{self, I8, I32, I64, Index},
    Error, Grid, Module, Program, RunOptions, Value,
};

use crate::fixture::{array, device, floats, ints, kernel, manifest, scalar, to_ints};

fn buffer(element: ElementType, shape: &[Option<u64>], layout: Option<StridedLayout>) -> Argument {
    Argument::Buffer(BufferType { element, shape: shape.into(), vector: Vec::new(), layout })
}

fn strided(offset: Option<i64>, strides: &[Option<i64>]) -> Option<StridedLayout> {
    Some(StridedLayout { offset, strides: strides.into() })
}

fn run(module: &Module, arguments: &mut [Value]) -> Result<(), Error> {
    module.dispatch("k", arguments, Grid::Threadgroups([1; 3]), &RunOptions::default()).map(drop)
}

#[test]
fn scalars_come_first_and_then_each_buffers_hidden_values() {
    let module = kernel("for (int i = 0; i < 9; ++i) out[i] = words[i];").constants(9).load(
        vec![
            buffer(I32, &[None], None),
            Argument::Scalar { element: I8 },
            buffer(I32, &[Some(2), None], strided(None, &[None, None])),
            Argument::Scalar { element: I64 },
            Argument::Scalar { element: Index },
        ],
        Vec::new(),
        None,
    );
    let mut arguments = [
        ints(&[0; 9]),
        scalar(I8, -1),
        array(&[2, 3], &[0; 6]),
        scalar(I64, 7 << 32 | 6),
        scalar(I64, -5),
    ];
    run(&module, &mut arguments).unwrap();
    assert_eq!(to_ints(&arguments[0]), [255, 6, 7, -5, 9, 0, 3, 3, 1]);

    arguments[4] = scalar(I64, 1 << 31);
    assert_eq!(
        run(&module, &mut arguments).unwrap_err().to_string(),
        "input 4 of `k`: 2147483648 does not fit in a 32-bit index"
    );
}

#[test]
fn a_strided_argument_is_given_as_its_logical_view() {
    let body =
        "device int* in = (device int*)real; for (int i = 0; i < words[0]; ++i) out[i] = in[i]++;";
    let check = |layout, hidden: u32, memory: &[i32]| {
        let parameters = vec![buffer(I32, &[None], None), buffer(I32, &[Some(2), Some(2)], layout)];
        let module = kernel(body).constants(1 + hidden).load(parameters, Vec::new(), None);
        let mut arguments = [ints(&vec![0; memory.len()]), array(&[2, 2], &[1, 2, 3, 4])];
        run(&module, &mut arguments).unwrap();
        assert_eq!(to_ints(&arguments[0]), memory);
        assert_eq!(to_ints(&arguments[1]), [2, 3, 4, 5]);
    };
    check(strided(Some(1), &[Some(3), Some(1)]), 0, &[0, 1, 2, 0, 3, 4]);
    check(strided(Some(0), &[Some(1), None]), 1, &[1, 3, 2, 4]);
    check(strided(None, &[Some(-2), Some(1)]), 1, &[3, 4, 1, 2]);
}

#[test]
fn wrong_arguments_say_what_was_expected() {
    let parameters = vec![
        buffer(I32, &[None, Some(2)], None),
        buffer(I32, &[Some(2)], strided(Some(0), &[Some(0)])),
    ];
    let module = kernel("").constants(1).load(parameters, Vec::new(), None);
    let error = |mut arguments: Vec<Value>| run(&module, &mut arguments).unwrap_err().to_string();
    let good = || array(&[1, 2], &[0, 0]);
    assert_eq!(error(vec![good()]), "`k` takes 2 inputs (?x2xi32, 2xi32), and was given 1");
    assert_eq!(
        error(vec![array(&[2, 1], &[0, 0]), good()]),
        "input 0 of `k`: expected ?x2xi32, got 2x1xi32"
    );
    assert_eq!(error(vec![good(), floats(&[0.0; 2])]), "input 1 of `k`: expected 2xi32, got 2xf32");
    assert_eq!(
        error(vec![good(), ints(&[1, 2])]),
        "input 1 of `k`: its layout gives one place in memory to elements that differ"
    );
    let huge = Value::new(I32, vec![1 << 31, 0], Vec::new()).unwrap_err().to_string();
    assert!(huge.starts_with("the shape [2147483648, 0] is too large"), "{huge}");
}

#[test]
fn an_empty_grid_runs_nothing() {
    kernel("out[0] = 1;").grid(0, 1).gives([0]);
}

#[test]
fn what_the_device_lacks_is_refused() {
    let error = |threads, requires| {
        let arguments = vec![Argument::Opaque(Default::default()); 2];
        let manifest = manifest(
            Kernel { name: "k".into(), arguments, requires, ..Kernel::default() },
            Vec::new(),
        );
        let program =
            Program::from_parts(kernel("").grid(1, threads).executable(), Some(manifest), None);
        run(&device(CpuMode::Exact).load(program.unwrap()), &mut [ints(&[]), ints(&[])])
            .unwrap_err()
            .to_string()
    };
    let none = Requirements::default();
    assert_eq!(
        error(1025, none.clone()),
        "kernel `k` has 1025 threads in a threadgroup, and the limit is 1024"
    );
    assert!(
        error(1, Requirements { simd_width: Some(64), ..none }).contains("needs SIMD groups of 64")
    );
    assert!(
        error(1, Requirements { threadgroup_memory: 40_000, ..none }).contains("needs 40000 bytes")
    );
}

#[test]
fn threads_call_one_module_at_once() {
    let fixture = kernel("out[id] = simd_sum(out[id]);").grid(1, 32);
    let module =
        device(CpuMode::Exact).load(Program::from_parts(fixture.executable(), None, None).unwrap());
    std::thread::scope(|scope| {
        for caller in 0..4 {
            let module = &module;
            scope.spawn(move || {
                let mut arguments = [ints(&[caller; 32]), ints(&[])];
                (0..3).for_each(|_| run(module, &mut arguments).unwrap());
                assert_eq!(to_ints(&arguments[0]), [caller << 15; 32]);
            });
        }
    });
}

//! Launch plans.

use std::time::Duration;

use mtlc_format::plan::{
    Arena, ArenaField, Buffer, Constant,
    Expr::{self, Int},
    Extent, Function,
    Operator::{self, *},
    Output, Parameter, Scalar, SlotField, Step, Variant,
};
use mtlc_runtime::{
    ElementType::{self, F16, F32, I1, I8, I32, I64, Index},
    Error, Number, Outcome, RunOptions, Value,
};
use safetensors::{Dtype, tensor::TensorView};

use crate::fixture::{ints, kernel, to_ints};

const INPUT: Buffer = Buffer(0);
const SIZE: Scalar = Scalar(0);

fn apply(op: Operator, from: ElementType, to: ElementType, operands: &[Expr]) -> Expr {
    Expr::Apply { op, from, to, operands: operands.into() }
}

fn float(value: f64) -> Expr {
    Expr::Float(value.to_bits())
}

/// Calls a function of one `memref<?xi32>`. Kernel `k` adds its second buffer, times its constant,
/// to its first. The weight `w` is 10, 20, 30.
fn call(steps: Vec<Step>, results: Vec<Output>, input: &mut Value) -> Result<Outcome, Error> {
    call_in(Arena::default(), steps, results, input)
}

fn call_in(
    frame: Arena,
    steps: Vec<Step>,
    results: Vec<Output>,
    input: &mut Value,
) -> Result<Outcome, Error> {
    let shape = vec![Extent::Into(SIZE)];
    let parameters = vec![Parameter::Array { buffer: INPUT, element: I32, shape, mutable: true }];
    let function = Function {
        name: "f".into(),
        parameters,
        source_types: Default::default(),
        parameter_names: Vec::new(),
        result_names: Vec::new(),
        frame,
        steps,
        results,
        globals: Vec::new(),
        operations: None,
    };
    let weight = ints(&[10, 20, 30]);
    let weights = safetensors::serialize(
        [("w", TensorView::new(Dtype::I32, vec![3], weight.bytes()).unwrap())],
        None,
    );
    let fixture = kernel("out[id] += as_type<int>(real[id]) * words[0];").constants(1);
    let mut options = RunOptions::default();
    options.timeout = Some(Duration::from_secs(2));
    fixture.load(Vec::new(), vec![function], Some(weights.unwrap())).call(
        "f",
        std::slice::from_mut(input),
        &options,
    )
}

fn dispatch(target: Buffer, source: Buffer, factor: Expr) -> Step {
    Step::Dispatch {
        faults: Vec::new(),
        kernel: "k".into(),
        bindings: vec![target, source],
        constants: vec![Constant { element: Index, value: factor }],
        threadgroups: [Expr::Scalar(SIZE), Int(1), Int(1)],
    }
}

#[test]
fn every_step_does_its_part() {
    let (new, weight, literal, result, count) =
        (Buffer(1), Buffer(2), Buffer(3), Buffer(4), Scalar(1));
    let size = || Expr::Scalar(SIZE);
    let write = |value| Step::Write { value, buffer: INPUT, element: I32, index: Int(1) };
    let steps = vec![
        Step::Allocate { buffer: new, element: I32, shape: vec![size()] },
        Step::Copy {
            source: INPUT,
            target: new,
            bytes: apply(MulI, Index, Index, &[size(), Int(4)]),
        },
        Step::Weight { buffer: weight, name: "w".into() },
        Step::Literal { buffer: literal, bytes: vec![9, 3] },
        Step::Read { scalar: count, buffer: literal, element: I8, index: Int(1) },
        Step::While {
            before: vec![Step::Let {
                scalar: count,
                value: apply(SubI, I8, I8, &[Expr::Scalar(count), Int(1)]),
            }],
            condition: Expr::Scalar(count),
            body: vec![dispatch(new, weight, Expr::Scalar(count))],
        },
        Step::Alias { buffer: result, source: new },
        Step::Release { buffer: new },
        Step::If { condition: size(), then: vec![write(Int(-7))], otherwise: Vec::new() },
        Step::Assert { condition: Int(1), message: String::new() },
        Step::Release { buffer: INPUT },
    ];
    let results = vec![Output::Array { buffer: result, element: I32, shape: vec![size()] }];

    let mut input = ints(&[1, 2, 3]);
    let outcome = call(steps.clone(), results.clone(), &mut input).unwrap();
    assert_eq!(outcome.results, [ints(&[31, 62, 93])]);
    assert_eq!((outcome.written, to_ints(&input)), (vec![0], vec![1, -7, 3]));
    assert_eq!(call(steps, results, &mut ints(&[])).unwrap().results, [ints(&[])]);
}

#[test]
fn the_first_variant_that_suits_the_sizes_and_the_device_runs() {
    let add = |factor| vec![dispatch(INPUT, Buffer(1), Int(factor))];
    let variant = |factor, gpu: Option<&str>, conditions: &[Expr]| Variant {
        conditions: conditions.into(),
        gpu: gpu.map(Into::into),
        steps: add(factor),
    };
    let at_most = |size| apply(CmpI(3), Index, I1, &[Expr::Scalar(SIZE), Int(size)]);
    let variants = vec![
        variant(1, Some("another GPU"), &[]),
        variant(2, Some("the CPU device"), &[at_most(1)]),
        variant(3, None, &[Int(1), at_most(2)]),
    ];
    let steps = vec![
        Step::Weight { buffer: Buffer(1), name: "w".into() },
        Step::Choose { variants, otherwise: add(4) },
    ];
    for (size, first) in [(1, 20), (2, 30), (3, 40)] {
        let mut input = ints(&vec![0; size]);
        call(steps.clone(), Vec::new(), &mut input).unwrap();
        assert_eq!(to_ints(&input)[0], first);
    }
}

#[test]
fn temporaries_lie_where_the_frame_says() {
    let (first, second, sized) = (Buffer(1), Buffer(2), Buffer(3));
    let allocate = |buffer, size| Step::Allocate { buffer, element: I32, shape: vec![size] };
    let fill = |buffer, value| Step::Fill { buffer, bytes: vec![value, 0, 0, 0] };
    let sum = |offset, size| {
        let frame = Arena {
            size: 512,
            fields: vec![
                ArenaField { buffer: first, offset: 0, size: 8 },
                ArenaField { buffer: second, offset, size },
            ],
            slots: vec![vec![SlotField {
                buffer: sized,
                element: I32,
                shape: vec![Expr::Scalar(SIZE)],
            }]],
        };
        let mut steps = Vec::new();
        for (buffer, size, value) in
            [(first, Int(2), 1), (second, Int(2), 10), (sized, Expr::Scalar(SIZE), 100)]
        {
            steps.extend([allocate(buffer, size), fill(buffer, value)]);
        }
        steps.extend([first, second, sized].map(|source| dispatch(INPUT, source, Int(1))));
        let mut input = ints(&[0, 1000]);
        let outcome = call_in(frame, steps, Vec::new(), &mut input);
        outcome.map(|_| to_ints(&input)).map_err(|error| error.to_string())
    };
    assert_eq!(sum(256, 8), Ok(vec![111, 1111]));
    assert_eq!(sum(0, 8), Ok(vec![120, 1120]), "fields at one offset are the same memory");
    for (offset, size, cause) in [
        (8, 8, "buffer 2 is misaligned, or outside the frame"),
        (512, 8, "buffer 2 is misaligned, or outside the frame"),
        (256, u64::MAX, "buffer 2 is misaligned, or outside the frame"),
        (256, 4, "buffer 2 needs 8 bytes, and its place in the frame has 4"),
    ] {
        let message = sum(offset, size).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_plan_stops_with_the_cause() {
    let allocate = |shape| Step::Allocate { buffer: Buffer(1), element: I8, shape };
    for (step, cause) in [
        (
            Step::Assert { condition: Int(0), message: "sizes differ".into() },
            "assertion failed: sizes differ",
        ),
        (allocate(vec![Int(-1)]), "a size is negative: -1"),
        (allocate(vec![Int(1 << 16), Int(1 << 15)]), "the shape [65536, 32768] is too large"),
        (allocate(vec![apply(RemUI, I32, I32, &[Int(1), Int(0)])]), "division by zero"),
        (dispatch(INPUT, INPUT, Int(1 << 31)), "2147483648 does not fit in a 32-bit index"),
        (
            Step::Read { scalar: SIZE, buffer: INPUT, element: I32, index: Int(1) },
            "index 1 is outside an array of 1 elements",
        ),
        (dispatch(INPUT, Buffer(9), Int(1)), "is damaged: buffer 9 refers to nothing"),
        (
            Step::Copy { source: INPUT, target: INPUT, bytes: Int(5) },
            "uses 5 bytes at offset 0 of a buffer of 4",
        ),
        (
            Step::While { before: Vec::new(), condition: Int(1), body: Vec::new() },
            "still running at the timeout",
        ),
    ] {
        let error = call(vec![step], Vec::new(), &mut ints(&[0])).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[track_caller]
fn check(op: Operator, from: ElementType, to: ElementType, operands: &[Expr], expected: Number) {
    let output = Output::Scalar { value: apply(op, from, to, operands), element: to };
    let outcome = call(Vec::new(), vec![output], &mut ints(&[])).unwrap();
    // As text, NaN equals NaN and the zeros differ.
    let actual = outcome.results[0].numbers().next();
    assert_eq!(format!("{actual:?}"), format!("{:?}", Some(expected)), "{op:?} {operands:?}");
}

#[test]
fn integer_operators() {
    // Of -7 and 2 as i8, where -7 is also 249.
    #[rustfmt::skip]
    let table = [
        (AddI, -5), (SubI, -9), (MulI, -14), (DivSI, -3), (DivUI, 124), (RemSI, -1), (RemUI, 1),
        (CeilDivSI, -3), (CeilDivUI, 125), (FloorDivSI, -4), (AndI, 0), (OrI, -5), (XorI, -5),
        (ShlI, -28), (ShrSI, -2), (ShrUI, 62), (MinSI, -7), (MaxSI, 2), (MinUI, 2), (MaxUI, -7),
    ];
    for (op, expected) in table {
        check(op, I8, I8, &[Int(-7), Int(2)], Number::Int(expected));
    }
    for (predicate, expected) in (0..).zip([0, 1, 1, 1, 0, 0, 0, 0, 1, 1]) {
        check(CmpI(predicate), I8, I1, &[Int(-7), Int(2)], Number::Int(expected));
    }
    check(AddI, I8, I8, &[Int(127), Int(1)], Number::Int(-128));
    check(DivSI, I64, I64, &[Int(i64::MIN), Int(-1)], Number::Int(i64::MIN));
    check(AbsI, I8, I8, &[Int(-7)], Number::Int(7));
    let wide = apply(MulI, Index, Index, &[Int(1 << 20), Int(1 << 20)]);
    check(ExtSI, Index, I64, &[wide], Number::Int(1 << 40));
    let unchosen = apply(DivSI, I8, I8, &[Int(1), Int(0)]);
    check(Select, I8, I8, &[Int(0), unchosen, Int(4)], Number::Int(4));
}

#[test]
fn conversions() {
    check(ExtSI, I1, I32, &[Int(1)], Number::Int(-1));
    check(ExtUI, I8, I32, &[Int(-1)], Number::Int(255));
    check(TruncI, I32, I1, &[Int(6)], Number::Int(0));
    check(UIToFP, I8, F32, &[Int(-1)], Number::Float(255.0));
    check(
        SIToFP,
        I64,
        F32,
        &[Int((1 << 60) + (1 << 36) + 1)],
        Number::Float(((1i64 << 60) + (1 << 37)) as f64),
    );
    check(FPToSI, F32, I8, &[float(-2.75)], Number::Int(-2));
    check(FPToUI, F32, I8, &[float(200.5)], Number::Int(-56));
    check(TruncF, F32, F16, &[float(2_049.000_244_140_625)], Number::Float(2050.0));
    check(Bitcast, F32, I32, &[float(-0.0)], Number::Int(i32::MIN.into()));
}

#[test]
fn float_operators() {
    #[rustfmt::skip]
    let binary = [
        (AddF, 2048.0, 1.0, 2048.0), (SubF, 1.0, 3.0, -2.0), (MulF, 300.0, 300.0, f64::INFINITY),
        (DivF, 1.0, -0.0, f64::NEG_INFINITY), (RemF, -7.0, 4.0, -3.0), (PowF, 2.0, -2.0, 0.25),
        (MinimumF, 0.0, -0.0, -0.0), (MaximumF, 1.0, f64::NAN, f64::NAN),
        (MinNumF, f64::NAN, 1.0, 1.0), (MaxNumF, 1.0, 2.0, 2.0),
    ];
    for (op, a, b, expected) in binary {
        check(op, F16, F16, &[float(a), float(b)], Number::Float(expected));
    }
    #[rustfmt::skip]
    let unary = [
        (NegF, 0.0, -0.0), (AbsF, -2.5, 2.5), (Floor, -2.5, -3.0), (Ceil, 2.25, 3.0),
        (Round, 2.5, 3.0), (RoundEven, 2.5, 2.0), (Trunc, -2.75, -2.0), (Sqrt, 6.25, 2.5),
        (Exp, 1.0, 2.718_75), (Log, 1.0, 0.0),
    ];
    for (op, a, expected) in unary {
        check(op, F16, F16, &[float(a)], Number::Float(expected));
    }
    // One bit for each predicate, from `false` up to `true`.
    for (a, holding) in
        [(1.0, 0b1011_1000_1111_0000), (2.0, 0b1001_0101_1010_1010), (f64::NAN, 0xff00)]
    {
        for predicate in 0..16 {
            check(
                CmpF(predicate),
                F32,
                I1,
                &[float(a), float(2.0)],
                Number::Int(holding >> predicate & 1),
            );
        }
    }
}

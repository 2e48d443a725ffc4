use mtlc_format::{
    element::ElementType,
    plan::{
        Arena, ArenaField, Buffer, Expr, Function, Output, Overwritten, Scalar, SlotField, Step,
    },
};

const ELEMENT: ElementType = ElementType::I8;

fn allocate(buffer: u32) -> Step {
    Step::Allocate { buffer: Buffer(buffer), element: ELEMENT, shape: vec![Expr::Int(1)] }
}

fn read(buffer: u32) -> Step {
    Step::Read { scalar: Scalar(0), buffer: Buffer(buffer), element: ELEMENT, index: Expr::Int(0) }
}

fn alias(buffer: u32, source: u32) -> Step {
    Step::Alias { buffer: Buffer(buffer), source: Buffer(source) }
}

fn repeat(body: Vec<Step>) -> Step {
    Step::While { before: Vec::new(), condition: Expr::Int(1), body }
}

fn branch(then: Vec<Step>, otherwise: Vec<Step>) -> Step {
    Step::If { condition: Expr::Int(1), then, otherwise }
}

/// Buffer `n` has the offset and size `places[n]`.
fn plan(places: &[(u64, u64)], steps: Vec<Step>) -> Function {
    let field = |(buffer, &(offset, size))| ArenaField { buffer: Buffer(buffer), offset, size };
    Function {
        source_types: Default::default(),
        parameter_names: Vec::new(),
        result_names: Vec::new(),
        name: "f".into(),
        parameters: Vec::new(),
        frame: Arena {
            size: 4096,
            fields: (0..).zip(places).map(field).collect(),
            slots: Vec::new(),
        },
        steps,
        results: Vec::new(),
        globals: Vec::new(),
        operations: None,
    }
}

/// The buffer that is spoiled if buffers 0 and 1 have one place. With two places, none is.
#[track_caller]
fn spoiled_if_shared(steps: Vec<Step>) -> Option<u32> {
    assert_eq!(plan(&[(0, 256), (256, 256)], steps.clone()).verify_frame(), Ok(()));
    plan(&[(0, 256), (0, 256)], steps).verify_frame().err().map(|Overwritten(Buffer(n))| n)
}

#[test]
fn one_common_byte_spoils() {
    let steps = || vec![allocate(0), allocate(1), read(0)];
    for (second, overlaps) in [
        ((0, 1024), false),
        ((0, 1025), true),
        ((1500, 1), true),
        ((2023, 700), true),
        ((2024, 700), false),
        ((0, u64::MAX), true),
    ] {
        let verdict = plan(&[(1024, 1000), second], steps()).verify_frame();
        assert_eq!(verdict.is_err(), overlaps, "{second:?}");
    }
}

#[test]
fn every_path_counts() {
    assert_eq!(spoiled_if_shared(vec![allocate(0), read(0), allocate(1), read(1)]), None);
    let in_one_arm = vec![allocate(0), branch(vec![], vec![allocate(1)]), read(0)];
    assert_eq!(spoiled_if_shared(in_one_arm), Some(0));
    let arm = |buffer| vec![allocate(buffer), alias(9, buffer)];
    assert_eq!(spoiled_if_shared(vec![branch(arm(0), arm(1)), read(9)]), None);
    assert_eq!(spoiled_if_shared(vec![allocate(0), repeat(vec![read(0), allocate(1)])]), Some(0));
}

#[test]
fn a_rotation_is_followed_for_as_many_rounds_as_it_takes() {
    let mut body = vec![read(10)];
    body.extend((10..30).map(|buffer| alias(buffer, buffer + 1)));
    let steps = vec![allocate(0), alias(30, 0), allocate(1), repeat(body)];
    assert_eq!(spoiled_if_shared(steps), Some(10));
}

#[test]
fn an_array_cannot_outlive_the_round_that_allocates_it_again() {
    let steps = vec![repeat(vec![allocate(0), read(9), alias(9, 0)])];
    assert_eq!(plan(&[(0, 4)], steps).verify_frame(), Err(Overwritten(Buffer(9))));
}

#[test]
fn results_are_used_and_slots_are_places() {
    let mut function = plan(&[], vec![allocate(0), allocate(1)]);
    function.results.push(Output::Array { buffer: Buffer(0), element: ELEMENT, shape: Vec::new() });
    let field = |buffer| SlotField { buffer: Buffer(buffer), element: ELEMENT, shape: Vec::new() };
    function.frame.slots = vec![vec![field(0)], vec![field(1)]];
    assert_eq!(function.verify_frame(), Ok(()));
    function.frame.slots = vec![vec![field(0), field(1)]];
    assert_eq!(function.verify_frame(), Err(Overwritten(Buffer(0))));
}

/// With time that is exponential in the depth, this would not end.
#[test]
fn loops_nest_deeply() {
    let nested = (0..60).fold(Vec::new(), |inner, depth| {
        vec![
            Step::Literal { buffer: Buffer(depth + 10), bytes: Vec::new() },
            repeat([inner, vec![alias(depth + 10, 0)]].concat()),
        ]
    });
    let steps = [vec![allocate(0)], nested, vec![allocate(1), read(69)]].concat();
    assert_eq!(spoiled_if_shared(steps), Some(69));
}

#[test]
fn no_path_may_use_what_was_released_for_an_update() {
    let release = |buffer| Step::Release { buffer: Buffer(buffer) };
    let (shape, kept) = (vec![Expr::Int(1)], Expr::Int(0));
    let update = Step::Update { buffer: Buffer(1), element: ELEMENT, shape, kept };
    let in_place = || vec![alias(1, 0), release(0), update.clone()];
    let verdict = |steps: &[Vec<Step>]| {
        plan(&[], [&[vec![allocate(0)]], steps].concat().concat()).verify_frame()
    };
    assert_eq!(verdict(&[in_place(), vec![read(1)]]), Ok(()));
    assert_eq!(verdict(&[vec![repeat([in_place(), vec![alias(0, 1)]].concat()), read(0)]]), Ok(()));
    for steps in [
        [in_place(), vec![read(0)]].concat(),
        vec![branch(in_place(), Vec::new()), read(0)],
        vec![repeat(in_place())],
    ] {
        assert!(verdict(&[steps]).is_err());
    }
}

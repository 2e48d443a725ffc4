//! Commands that overlap, and the barriers that keep others apart.

use mtlc_format::{
    manifest::Kernel,
    plan::{Arena, ArenaField, Buffer, Expr::Int, Function, Output, Step},
};
use mtlc_runtime::{CpuMode, Device, ElementType::I32, Error, Program, RunOptions};
use serde_json::json;

use crate::fixture::{device, kernel, manifest, to_ints};

/// A function without arguments, whose kernel `k` sets its first buffer to one more than its second.
pub struct Plan {
    pub frame: Arena,
    pub steps: Vec<Step>,
    /// What the executable says of the kernel's two bindings.
    pub immutable: [bool; 2],
}

pub fn allocate(buffer: u32) -> Step {
    Step::Allocate { buffer: Buffer(buffer), element: I32, shape: vec![Int(1)] }
}

pub fn literal(buffer: u32, value: i32) -> Step {
    Step::Literal { buffer: Buffer(buffer), bytes: value.to_le_bytes().into() }
}

pub fn increment(target: u32, source: u32) -> Step {
    let grid = [Int(1), Int(1), Int(1)];
    let step = json!({"step": "dispatch", "kernel": "k", "bindings": [target, source], "constants": [], "threadgroups": grid});
    serde_json::from_value(step).unwrap()
}

impl Plan {
    pub fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self { frame: Arena::default(), steps: Vec::from_iter(steps), immutable: [false, true] }
    }

    /// Two dispatches, of which the second reads what the first writes. Buffer 2 becomes 9.
    pub fn chain() -> Self {
        let fill = |buffer| Step::Fill { buffer: Buffer(buffer), bytes: vec![0] };
        let start = [literal(0, 7), allocate(1), allocate(2), fill(1), fill(2)];
        Self::new(start.into_iter().chain([increment(1, 0), increment(2, 1)]))
    }

    pub fn run(&self, device: &Device, results: &[u32]) -> Result<Vec<i32>, Error> {
        let output = |&at| Output::Array { buffer: Buffer(at), element: I32, shape: vec![Int(1)] };
        let results = Vec::from_iter(results.iter().map(output));
        let function = json!({"name": "f", "parameters": [], "frame": self.frame, "steps": self.steps, "results": results});
        let function: Function = serde_json::from_value(function).unwrap();
        let mut executable = kernel("out[0] = as_type<int>(real[0]) + 1;").executable();
        executable.pipelines[0].immutable_bindings = self.immutable.into();
        let manifest = manifest(Kernel { name: "k".into(), ..Kernel::default() }, vec![function]);
        let module = device.load(Program::from_parts(executable, Some(manifest), None)?);
        let outcome = module.call("f", &mut [], &RunOptions::default())?;
        Ok(outcome.results.iter().flat_map(to_ints).collect())
    }
}

/// Each kind of hazard, in a plan whose results it would change.
pub fn check_hazards(device: &Device) {
    let gives = |plan: Plan, results: &[u32], expected: &[i32]| {
        assert_eq!(plan.run(device, results).unwrap(), expected, "{:?}", plan.steps);
    };
    let after = |steps: Vec<Step>| Plan::new(Plan::chain().steps.into_iter().chain(steps));
    let copy = |target, source| Step::Copy {
        source: Buffer(source),
        target: Buffer(target),
        bytes: Int(4),
    };
    let write =
        |at| Step::Write { value: Int(50), buffer: Buffer(at), element: I32, index: Int(0) };
    gives(Plan::chain(), &[2], &[9]);
    gives(after(vec![increment(1, 1)]), &[1, 2], &[9, 9]);
    gives(after(vec![increment(2, 0)]), &[2], &[8]);
    gives(after(vec![copy(1, 0)]), &[1, 2], &[7, 9]);
    gives(after(vec![copy(1, 2), increment(2, 1)]), &[2], &[10]);
    gives(after(vec![write(1)]), &[1, 2], &[50, 9]);
    gives(after(vec![write(2), increment(1, 2)]), &[1], &[51]);

    // Buffer 3 may take the memory of buffer 1, and in the arena it must.
    let reuse = || after(vec![Step::Release { buffer: Buffer(1) }, allocate(3), increment(3, 3)]);
    gives(reuse(), &[2, 3], &[9, 1]);
    let field = |(buffer, offset)| ArenaField { buffer: Buffer(buffer), offset, size: 4 };
    let fields = [(1, 256), (2, 0), (3, 256)].map(field).into();
    gives(
        Plan { frame: Arena { size: 260, fields, slots: Vec::new() }, ..reuse() },
        &[2, 3],
        &[9, 1],
    );

    // These fill several command buffers.
    gives(after((0..150).flat_map(|_| [increment(1, 2), increment(2, 1)]).collect()), &[2], &[309]);
}

#[test]
fn every_hazard_gets_its_barrier() {
    check_hazards(&device(CpuMode::Exact));
    check_hazards(&device(CpuMode::Harsh));
}

#[test]
fn harsh_mode_shows_a_missing_barrier() {
    // An executable that calls a written binding immutable hides the hazard from the runtime.
    let planted = Plan { immutable: [true, true], ..Plan::chain() };
    assert_eq!(planted.run(&device(CpuMode::Exact), &[2]).unwrap(), [9]);
    assert_ne!(planted.run(&device(CpuMode::Harsh), &[2]).unwrap(), [9]);
}

//! The route to Metal Performance Shaders, which the test double for Metal plays.

use mtlc_format::{manifest::Kernel, plan::Function};
use mtlc_runtime::{
    CpuMode, Device, ElementType, Error, Number, Program, RunOptions, Value, internal::double::Role,
};
use serde_json::{Value as Json, json};

use crate::{
    fixture::{device, kernel, manifest},
    metal::{both_memories, open, role},
};

const BATCHES: usize = 2;
const COLUMNS: usize = 5;
const DEPTH: usize = 3;
/// What the other variant fills the result with, in place of a generated kernel.
const FALLBACK: f64 = 0.0;

struct Case {
    element: ElementType,
    rows: usize,
    transposed: [bool; 2],
    gpu: Option<&'static str>,
    /// What replaces parts of the step.
    damage: Json,
}

fn left(batch: usize, row: usize, step: usize) -> f64 {
    (1 + batch + 2 * row + step * step) as f64
}

fn right(batch: usize, step: usize, column: usize) -> f64 {
    (3 * step + column) as f64 - (4 * batch) as f64
}

fn table(rows: usize, columns: usize, at: impl Fn(usize, usize, usize) -> f64) -> Vec<f64> {
    let all = 0..BATCHES * rows * columns;
    all.map(|index| at(index / columns / rows, index / columns % rows, index % columns)).collect()
}

impl Case {
    fn new() -> Self {
        Self {
            element: ElementType::F32,
            rows: 7,
            transposed: [false; 2],
            gpu: None,
            damage: json!({}),
        }
    }

    fn operand(
        &self,
        which: usize,
        rows: usize,
        columns: usize,
        at: fn(usize, usize, usize) -> f64,
    ) -> Value {
        let numbers = match self.transposed[which] {
            true => table(columns, rows, |batch, column, row| at(batch, row, column)),
            false => table(rows, columns, at),
        };
        let bits = numbers.iter().map(|&it| Number::Float(it).to_bits(self.element).unwrap());
        let bytes = bits.flat_map(|bits| bits.to_le_bytes().into_iter().take(self.element.size()));
        Value::new(self.element, vec![numbers.len() as u64], bytes.collect()).unwrap()
    }

    /// The product lies in the arena behind another array, and a dispatch comes before and after it.
    fn run(&self, device: &Device) -> Result<Vec<f64>, Error> {
        let Self { element, rows, transposed, gpu, .. } = self;
        let int = |size: usize| json!({"int": size});
        let (count, sizes) = (BATCHES * rows * COLUMNS, [BATCHES, *rows, COLUMNS, DEPTH].map(int));
        let mut multiply = json!({"step": "multiply", "left": 0, "right": 1, "result": 2,
            "element": element, "sizes": sizes, "transposed": transposed});
        multiply.as_object_mut().unwrap().extend(self.damage.as_object().unwrap().clone());
        let parameter = |at| json!({"kind": "array", "buffer": at, "element": element, "shape": [{"into": at}], "mutable": false});
        let dispatch = json!({"step": "dispatch", "kernel": "k", "bindings": [3, 3], "constants": [], "threadgroups": ([1; 3].map(int))});
        let function: Function = serde_json::from_value(json!({
            "name": "f",
            "parameters": [parameter(0), parameter(1)],
            "frame": {"size": 1024, "slots": [], "fields": [
                {"buffer": 3, "offset": 0, "size": 4}, {"buffer": 2, "offset": 256, "size": 768}]},
            "steps": [
                {"step": "allocate", "buffer": 3, "element": "i32", "shape": [int(1)]},
                dispatch,
                {"step": "allocate", "buffer": 2, "element": element, "shape": [int(count)]},
                {"step": "choose", "variants": [{"gpu": gpu, "steps": [multiply]}], "otherwise": []},
                dispatch,
            ],
            "results": [{"kind": "array", "buffer": 2, "element": element, "shape": [int(count)]}],
        })).unwrap();
        let executable = kernel("out[0] = as_type<int>(real[0]) + 1;").executable();
        let manifest = manifest(Kernel { name: "k".into(), ..Kernel::default() }, vec![function]);
        let module = device.load(Program::from_parts(executable, Some(manifest), None)?);
        let mut arguments =
            [self.operand(0, *rows, DEPTH, left), self.operand(1, DEPTH, COLUMNS, right)];
        let results = module.call("f", &mut arguments, &RunOptions::default())?.results;
        let bits = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let float = |bytes| match Number::from_bits(*element, bits(bytes)) {
            Number::Float(float) => float,
            other => panic!("{other:?}"),
        };
        Ok(results[0].bytes().chunks(element.size()).map(float).collect())
    }

    fn product(&self) -> Vec<f64> {
        table(self.rows, COLUMNS, |batch, row, column| {
            (0..DEPTH).map(|step| left(batch, row, step) * right(batch, step, column)).sum()
        })
    }
}

#[test]
fn products_are_right_in_both_types_and_every_transposition() {
    for device in both_memories() {
        for element in [ElementType::F32, ElementType::F16] {
            for transposed in [[false, false], [true, false], [false, true], [true, true]] {
                let case = Case { element, transposed, ..Case::new() };
                assert_eq!(case.run(&device).unwrap(), case.product(), "{element} {transposed:?}");
            }
        }
    }
}

#[test]
fn only_a_supported_gpu_that_was_tuned_takes_the_route() {
    let tuned = |gpu| Case { gpu: Some(gpu), ..Case::new() };
    let (case, fallback) = (Case::new(), vec![FALLBACK; BATCHES * 7 * COLUMNS]);
    assert_eq!(tuned("the test double for Metal").run(&open(role())).unwrap(), case.product());
    assert_eq!(tuned("Apple M1").run(&open(role())).unwrap(), fallback);
    assert_eq!(case.run(&open(Role { has_mps: false, ..role() })).unwrap(), fallback);
    assert_eq!(case.run(&device(CpuMode::Exact)).unwrap(), fallback);
    assert_eq!(Case { rows: 0, ..case }.run(&open(role())).unwrap(), [0.0; 0]);
}

#[test]
fn a_damaged_step_never_reaches_mps() {
    let sizes = [2, 8, 5, 3].map(|size| json!({"int": size}));
    for (damage, message) in [
        (json!({"sizes": sizes}), "uses 192 bytes at offset 0 of a buffer of 168 bytes"),
        (json!({"element": "i32"}), "or of i32"),
        (json!({"left": 2}), "multiplies into an operand"),
    ] {
        let error = Case { damage, ..Case::new() }.run(&open(role())).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

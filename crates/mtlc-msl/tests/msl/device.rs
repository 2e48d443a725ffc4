//! Runs MSL on the CPU device, in its harsh mode. Buffers are vectors of words.

use mtlc_format::{
    executable::{Executable, Library, MslSource, Pipeline},
    target::Target,
};
use mtlc_interface::Lowered;
use mtlc_runtime::{
    CpuMode, CpuOptions, Device, ElementType, Grid, Module, Program, RunOptions, Value,
};

use crate::fixture::{library, msl};

pub struct Loaded {
    module: Module,
    code: String,
}

/// Loads a library whose kernels all take the same threads, bindings and constants.
pub fn load(
    code: String,
    entry_points: &[&str],
    target: Target,
    threads: u32,
    bindings: usize,
    constant_count: u32,
) -> Loaded {
    let pipeline = |(index, entry_point): (usize, &&str)| Pipeline {
        name: index.to_string(),
        entry_point: entry_point.to_string(),
        threadgroup_size: [threads, 1, 1],
        constant_count,
        immutable_bindings: vec![false; bindings],
        ..Pipeline::default()
    };
    let source = MslSource { version: target.msl_version.code(), code: code.clone() };
    let executable = Executable {
        pipelines: entry_points.iter().enumerate().map(pipeline).collect(),
        libraries: vec![Library { source: Some(source), ..Library::default() }],
        source_files: Vec::new(),
    };
    let mut options = CpuOptions::default();
    options.mode = CpuMode::Harsh;
    options.cache_folder = Some(concat!(env!("CARGO_TARGET_TMPDIR"), "/cpu-device").into());
    let program = Program::from_parts(executable, None, None).unwrap();
    Loaded { module: Device::cpu(options).load(program), code }
}

impl Loaded {
    /// Dispatches one threadgroup of the kernel at `index`, and returns the buffers.
    pub fn run(&self, index: usize, buffers: &[&[u32]], constants: &[u32]) -> Vec<Vec<u32>> {
        let value = |words: &[u32], shape| {
            let bytes = words.iter().flat_map(|word| word.to_le_bytes()).collect();
            Value::new(ElementType::I32, shape, bytes).unwrap()
        };
        let arrays = buffers.iter().map(|words| value(words, vec![words.len() as u64]));
        let scalars = constants.iter().map(|&word| value(&[word], Vec::new()));
        let mut arguments: Vec<Value> = arrays.chain(scalars).collect();
        let (name, grid) = (index.to_string(), Grid::Threadgroups([1, 1, 1]));
        if let Err(error) =
            self.module.dispatch(&name, &mut arguments, grid, &RunOptions::default())
        {
            panic!("{error}\n{}", self.code);
        }
        let words = |value: &Value| {
            value.bytes().as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
        };
        arguments[..buffers.len()].iter().map(words).collect()
    }
}

pub fn run(fixture: &str, target: Target, threads: u32, buffers: &[&[u32]]) -> Vec<Vec<u32>> {
    load(msl(fixture, target), &["k0"], target, threads, buffers.len(), 0).run(0, buffers, &[])
}

pub fn run_imported(kernel: &Lowered, buffers: &[&[u32]], constants: &[u32]) -> Vec<Vec<u32>> {
    let target = Target::default();
    let code = library(std::slice::from_ref(&kernel.module), target).unwrap();
    let (threads, bindings) =
        (kernel.interface.threadgroup_size[0], kernel.interface.immutable_bindings.len());
    load(code, &["k0"], target, threads, bindings, kernel.interface.constant_count)
        .run(0, buffers, constants)
}

pub fn floats(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

//! Manifests and weights, as `inspect` shows them and as calls use them.
//!
//! An input is a manifest with the keys of [`Setting`] added, and optionally a zero byte and a
//! weights file. The executable and the right hashes are made here.

#![no_main]

use std::{borrow::Cow, time::Duration};

use libfuzzer_sys::{fuzz_crossover, fuzz_mutator, fuzz_target, fuzzer_mutate};
use mtlc_commands::{inspect, run::text};
use mtlc_format::{
    container::{self, Container},
    element::ElementType,
    executable::{Executable, Library, Pipeline},
    manifest::{self, Argument, Manifest, ManifestError},
    plan::{Extent, Parameter},
};
use mtlc_fuzz_readers::{conclude, device, json, refusal};
use mtlc_runtime::{Error, Grid, Program, RunOptions, Value};
use serde::Deserialize;

const MOST_ELEMENTS: usize = 4096;

#[derive(Deserialize)]
struct Setting {
    /// For each kernel, the bindings and constants of its pipeline.
    counts: Vec<(u8, u8)>,
    /// What the arguments have where a size is left open.
    size: u8,
}

fuzz_target!(|input: &[u8]| conclude(check(input)));

fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
    let changed =
        (!seed.is_multiple_of(4)).then(|| mutate(&input[..size], &input[..size], seed)).flatten();
    match changed.filter(|changed| changed.len() <= most && *changed != input[..size]) {
        Some(changed) => put(&changed, input),
        None => fuzzer_mutate(input, size, most),
    }
});

fuzz_crossover!(|input: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
    mutate(input, donor, seed).map_or(0, |changed| put(&changed, out))
});

fn mutate(input: &[u8], donor: &[u8], seed: u32) -> Option<Vec<u8>> {
    let parse = |input| serde_json::from_slice::<serde_json::Value>(split(input).0).ok();
    let mut value = parse(input)?;
    json::mutate(&mut value, &parse(donor)?, seed);
    Some([value.to_string().as_bytes(), &input[split(input).0.len()..]].concat())
}

fn put(bytes: &[u8], out: &mut [u8]) -> usize {
    out.get_mut(..bytes.len()).map(|out| out.copy_from_slice(bytes)).map_or(0, |()| bytes.len())
}

fn split(input: &[u8]) -> (&[u8], Option<&[u8]>) {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    (parts.next().unwrap_or_default(), parts.next())
}

fn check(input: &[u8]) -> Result<(), String> {
    let (text, weights) = split(input);
    match Manifest::from_bytes(text, b"another executable") {
        Err(ManifestError::OtherExecutable) => {}
        other => return Err(refusal(other.expect_err("the hash is not this executable's"))),
    }
    let mut manifest: Manifest = serde_json::from_slice(text).map_err(refusal)?;
    let setting: Setting = serde_json::from_slice(text).map_err(refusal)?;
    let executable = executable(&manifest, &setting).to_bytes(Container::Bare).map_err(refusal)?;
    manifest.executable_hash = manifest::hash(&executable);
    manifest.weights_hash = weights.map(manifest::hash);

    // These are not written.
    for function in manifest.functions.iter_mut().filter(|function| function.frame.is_empty()) {
        function.frame.size = 0;
    }

    let text = manifest.to_json();
    assert_eq!(Manifest::from_json(&text, &executable).map_err(refusal)?, manifest);
    let found = container::find_executables(&executable).unwrap();
    inspect::text::render(&found, Some(&manifest));
    let weights = weights.map(|bytes| Cow::Owned(bytes.into()));
    let program = Program::from_memory(&executable, Some(text.as_bytes()), weights);
    run(program.map_err(refusal)?, &manifest, &setting)
}

fn executable(manifest: &Manifest, setting: &Setting) -> Executable {
    let pipelines = manifest.kernels.iter().zip(&setting.counts);
    let pipelines = pipelines.map(|(kernel, &(bindings, constants))| Pipeline {
        name: kernel.name.clone(),
        entry_point: "k".into(),
        threadgroup_size: [2, 1, 1],
        constant_count: constants.into(),
        immutable_bindings: (0..bindings).map(|binding| binding % 3 == 2).collect(),
        ..Pipeline::default()
    });
    let libraries = vec![Library { metallib: Some(vec![1]), ..Library::default() }];
    Executable { pipelines: pipelines.collect(), libraries, source_files: Vec::new() }
}

/// Calls every function and kernel. The arguments may be refused, but a seed's plan is sound.
fn run(program: Program, manifest: &Manifest, setting: &Setting) -> Result<(), String> {
    let counts = setting.counts.iter().map(|&(a, b)| (a.into(), b.into()));
    let module = device::open(counts.collect()).load(program);
    let mut options = RunOptions::default();
    options.timeout = Some(Duration::from_millis(1));
    let open = u64::from(setting.size % 8);

    let functions = manifest.functions.iter().map(|function| {
        let values = function.parameters.iter().map(|each| for_parameter(each, open));
        module.call(&function.name, &mut Vec::from_iter(values), &options)
    });
    let kernels = manifest.kernels.iter().map(|kernel| {
        let mut values =
            Vec::from_iter(kernel.arguments.iter().map(|each| for_argument(each, open)));
        module.dispatch(&kernel.name, &mut values, Grid::Threads([4, 1, 1]), &options)
    });
    let mut outcome = Ok(());
    for error in functions.chain(kernels).filter_map(Result::err) {
        let message = refusal(&error);
        if matches!(error, Error::Manifest(_) | Error::NotFound { .. }) {
            outcome = Err(message);
        }
    }
    outcome
}

fn for_parameter(parameter: &Parameter, open: u64) -> Value {
    let size = |extent: &Extent| if let Extent::Fixed(size) = extent { *size } else { open };
    match parameter {
        Parameter::Array { element, shape, .. } => value(*element, shape.iter().map(size), open),
        Parameter::Scalar { element, .. } => value(*element, [], open),
    }
}

fn for_argument(argument: &Argument, open: u64) -> Value {
    match argument {
        Argument::Buffer(ty) => {
            let shape = ty.shape.iter().map(|size| size.unwrap_or(open));
            value(ty.element, shape.chain(ty.vector.iter().copied()), open)
        }
        Argument::Opaque(buffer) => {
            value(buffer.element.unwrap_or(ElementType::I8), [open * 64], open)
        }
        Argument::Image(image) => {
            let element = image.format.map_or(ElementType::F32, |format| format.channel.element());
            let channels = image.format.map_or(4, |format| format.scalars() as u64);
            value(
                element,
                vec![open; image.dimensions.coordinates()].into_iter().chain([channels]),
                open,
            )
        }
        Argument::Sampler(_) => value(ElementType::I32, [], open),
        Argument::Scalar { element } => value(*element, [], open),
        Argument::Pointer(target) => value(target.element.unwrap_or(ElementType::I8), [open], open),
        Argument::Value(declared) => match declared.element {
            Some(element) => value(element, declared.lanes.map(u64::from), open),
            None => {
                let text = format!("{{{}}}", "1,".repeat(declared.members.len()));
                let parsed = text::parse_struct(&text, Some(argument)).map_err(refusal);
                parsed.unwrap_or_else(|_| value(ElementType::I8, [open], open))
            }
        },
    }
}

/// Each element has the bits of `fill`. A shape that is too large is left out.
fn value(element: ElementType, shape: impl IntoIterator<Item = u64>, fill: u64) -> Value {
    let shape = Vec::from_iter(shape);
    let count = Value::count(&shape).ok().filter(|&count| count <= MOST_ELEMENTS);
    let (count, shape) = count.map_or((1, Vec::new()), |count| (count, shape));
    let fill = if element == ElementType::I1 { fill % 2 } else { fill };
    Value::new(element, shape, fill.to_le_bytes()[..element.size()].repeat(count)).unwrap()
}

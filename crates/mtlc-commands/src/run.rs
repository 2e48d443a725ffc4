//! `mtlc run`: calls a function or kernel, then prints, saves or compares its results.

mod args;
mod benchmark;
mod compare;
pub mod form;
pub mod given;
pub mod names;
pub mod npy;
mod paths;
mod picture;
mod results;
mod select;
pub mod text;

use std::{
    collections::HashMap,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use anyhow::{Context, Result, bail};
pub use args::{DeviceChoice, RunArgs, seconds};
use clap::ValueEnum;
use mtlc_format::{
    executable::Executable,
    manifest::{Argument, Manifest},
};
use mtlc_runtime::{
    CpuMode, CpuOptions, Device, Error, MetalOptions, Module, Outcome, Program, RunOptions, Value,
    VulkanOptions, internal::Declared,
};
use mtlc_support::files;

use self::{
    args::{CallArgs, CpuModeChoice},
    given::Given,
    names::Names,
    results::Results,
    select::Callee,
};

/// Runs the executables at `paths` in turn, each with the manifest and weights beside it, and
/// reports every failure. `-` is standard input.
pub fn run_files(paths: &[PathBuf], args: &RunArgs) -> ExitCode {
    let is_one = paths.len() == 1;
    if !is_one && args.calls().any(|call| !call.outputs.is_empty()) {
        return report(Err(Usage("--output takes the results of one file only".into()).into()));
    }
    let (mut status, mut kept) = (ExitCode::SUCCESS, Kept::default());
    for path in paths {
        let result = open(path).and_then(|program| match run(path, program, args, &mut kept) {
            Err(error) if !is_one => Err(error.context(path.display().to_string())),
            result => result,
        });
        if result.is_err() {
            status = report(result);
        }
    }
    status
}

/// The contents of a compilation's files.
pub struct Compiled {
    pub executable: Vec<u8>,
    pub manifest: String,
    pub weights: Option<Vec<u8>>,
    /// A module for each kernel.
    pub spirv: Vec<Vec<u8>>,
}

impl Compiled {
    /// The program. A check quotes the files beside `checked_source`.
    pub fn into_program(self, checked_source: Option<&Path>) -> Result<Program> {
        let mut executable = Executable::from_bytes(&self.executable)?;
        let mut manifest = Manifest::from_json(&self.manifest, &self.executable)?;
        if let Some(source) = checked_source {
            paths::show_sources(source, &mut executable, &mut manifest);
        }
        let words =
            |bytes: Vec<u8>| bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let program = Program::from_parts(executable, Some(manifest), self.weights)?;
        Ok(program.with_spirv(self.spirv.into_iter().map(words).collect()))
    }
}

/// Runs what was compiled from `source` and is in memory, and reports any failure.
pub fn run_compiled(source: &Path, compiled: Compiled, args: &RunArgs) -> ExitCode {
    let program = compiled.into_program(args.check.then_some(source));
    report(program.and_then(|program| run(source, program, args, &mut Kept::default())))
}

/// Flags that are malformed, or do not go with each other or with what is being run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Prints the error, if there is one, and gives the status for it.
pub fn report(result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    // With standard error closed, the status is all that can be said.
    let _ = writeln!(io::stderr(), "error: {error:#}");
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}

fn open(path: &Path) -> Result<Program> {
    if path != "-" {
        return Ok(Program::open(path)?);
    }
    let bytes = files::read_stream(io::stdin()).context("cannot read standard input")?;
    Program::from_bytes(&bytes).context("standard input")
}

/// What the flags ask for that is slow to get, and the same for every file.
#[derive(Default)]
struct Kept {
    device: Option<Device>,
    /// By the number of their call, unless that failed or changed an input.
    settings: HashMap<usize, Setting>,
}

/// The values of one call.
struct Setting {
    inputs: Vec<Value>,
    /// How each input was given.
    given: Vec<Given>,
    expected: Vec<(Value, Given)>,
}

impl Setting {
    fn new(args: &CallArgs, parameters: &[Argument]) -> Result<Self> {
        let addresses = args.outputs.iter().map(|output| output.input);
        let mut addresses =
            addresses.chain(args.expect.iter().map(|expect| expect.input)).flatten();
        if let Some(input) = addresses.find(|&input| input >= args.inputs.len()) {
            let count = args.inputs.len();
            bail!(Usage(format!("`{input}=` names no input: {count} were given, counted from 0")));
        }
        let inputs = args.inputs.iter().enumerate();
        let (inputs, given) = inputs
            .map(|(index, text)| {
                given::read(text, parameters.get(index)).with_context(|| format!("input {index}"))
            })
            .collect::<Result<_>>()?;
        let expected =
            args.expect.iter().map(|expect| given::read_expected(&expect.text).context("--expect"));
        let expected = expected.collect::<Result<Vec<_>>>()?;
        Ok(Self { inputs, given, expected })
    }
}

fn run(file: &Path, program: Program, args: &RunArgs, kept: &mut Kept) -> Result<()> {
    let mut resolved = args.clone();
    for (number, flags) in [&mut resolved.first].into_iter().chain(&mut resolved.then).enumerate() {
        let outcome = select::callee(&program, flags).and_then(|callee| {
            let [inputs, results] = callee.names(&program);
            if !inputs.is_empty() {
                // In the next file, the same names may stand in other places.
                kept.settings.remove(&number);
            }
            let results = Names { kind: "result", all: &results };
            Ok(names::resolve(flags, Names { kind: "input", all: &inputs }, results)?)
        });
        outcome.map_err(|error| in_call(error, number, args))?;
    }
    let args = &resolved;
    paths::check_outputs(file, args)?;
    // Each mistake in the flags is found before the first call.
    let mut calls = Vec::new();
    for (number, flags) in args.calls().enumerate() {
        let call = Call::new(&program, flags, kept.settings.remove(&number));
        calls.push(call.map_err(|error| in_call(error, number, args))?);
    }
    let device = kept.device.take().map_or_else(|| device(args), Ok)?;
    let mut module = device.load(program);
    if args.calls().flat_map(|call| &call.outputs).any(|output| output.text == Path::new("-")) {
        // Standard output holds an array.
        module = module.with_printer(|text| _ = io::stderr().write_all(text));
    }
    for (number, mut call) in calls.into_iter().enumerate() {
        let benchmark = args.benchmark.filter(|_| number == args.then.len());
        let outcome = call.make(&device, &module, args, benchmark.is_some());
        let outcome = outcome.map_err(|error| in_call(call.naming(error), number, args))?;
        let Call { flags, parameters, setting, .. } = &call;
        let Setting { inputs, given, expected } = setting;
        let names = Names { kind: "result", all: &call.names[1] };
        let results = Results { outcome: &outcome, inputs, given, parameters, names };
        results.deliver(expected, flags, args).map_err(|error| in_call(error, number, args))?;
        if let Some((format, timing)) = benchmark.zip(outcome.timing) {
            let line =
                benchmark::describe(format, file, call.callee.name(), device.name(), &timing);
            writeln!(io::stdout(), "{line}").context("cannot write standard output")?;
        }
        kept.settings.extend(outcome.written.is_empty().then_some((number, call.setting)));
    }
    kept.device = Some(device);
    Ok(())
}

/// Says which call `error` is about, if there are several.
fn in_call(error: anyhow::Error, number: usize, args: &RunArgs) -> anyhow::Error {
    if args.then.is_empty() { error } else { error.context(format!("call {}", number + 1)) }
}

/// One call whose inputs have been read.
struct Call<'a> {
    flags: &'a CallArgs,
    callee: Callee,
    parameters: Vec<Declared>,
    setting: Setting,
    /// Of the inputs and of the results.
    names: [Vec<String>; 2],
}

impl<'a> Call<'a> {
    fn new(program: &Program, flags: &'a CallArgs, kept: Option<Setting>) -> Result<Self> {
        let callee = select::callee(program, flags)?;
        let (parameters, arguments) = match &callee {
            Callee::Function(name) => (Declared::of_function(program, name), &[][..]),
            Callee::Kernel(name, _) => {
                let arguments = program.kernel_arguments(name).unwrap_or_default();
                (Declared::of_kernel(program, name), arguments)
            }
        };
        // The layout of a struct, and the format of a picture, are those of the kernel which takes it.
        let is_general =
            |(given, text): (&Given, &String)| given.image.is_none() && !text.starts_with('{');
        let has_image = arguments.iter().any(|argument| matches!(argument, Argument::Image(_)));
        let reusable =
            kept.filter(|it| !has_image && it.given.iter().zip(&flags.inputs).all(is_general));
        let setting = reusable.map_or_else(|| Setting::new(flags, arguments), Ok)?;
        let inputs = setting.inputs.iter().zip(&setting.given).zip(&parameters);
        for (index, ((value, given), &declared)) in inputs.enumerate() {
            let bad = |problem| Error::Argument { name: callee.name().into(), index, problem };
            given.check(value, declared, arguments.get(index)).map_err(bad)?;
        }
        Ok(Self { flags, names: callee.names(program), callee, parameters, setting })
    }

    /// Adds the name of the input that `error` is about.
    fn naming(&self, error: anyhow::Error) -> anyhow::Error {
        match error.downcast_ref() {
            Some(Error::Argument { index, .. }) if *index < self.names[0].len() => {
                let context = format!("input {:?}", self.names[0][*index]);
                error.context(context)
            }
            _ => error,
        }
    }

    /// Makes it as often as its flags say, and gives the last outcome.
    fn make(
        &mut self,
        device: &Device,
        module: &Module,
        args: &RunArgs,
        is_timed: bool,
    ) -> Result<Outcome> {
        let (mut options, mut outcome) = (RunOptions::default(), Outcome::default());
        options.timeout = args.timeout;
        options.global_offset = self.flags.global_offset.unwrap_or_default();
        options.work_dimensions = self.flags.global_size.map(|(_, dimensions)| dimensions);
        if self.flags.reset {
            module.reset();
        }
        for left in (0..self.flags.repeat.get()).rev() {
            options.benchmark = (is_timed && left == 0).then_some(args.benchmark_time);
            let (inputs, before) = (&mut self.setting.inputs, device.statistics());
            let start = Instant::now();
            outcome = match &self.callee {
                Callee::Function(name) => module.call(name, inputs, &options)?,
                Callee::Kernel(name, grid) => module.dispatch(name, inputs, *grid, &options)?,
            };
            if args.statistics {
                let work = benchmark::work(before, device.statistics(), start.elapsed());
                writeln!(io::stderr(), "{}: {work}", self.callee.name())?;
            }
        }
        Ok(outcome)
    }
}

/// Opens the device that the flags ask for.
pub fn device(args: &RunArgs) -> Result<Device> {
    let needs_cpu = args.check || matches!(args.cpu_mode, CpuModeChoice::Harsh);
    let choice = match args.device {
        DeviceChoice::Auto if !needs_cpu => {
            DeviceChoice::from_str(Device::auto_name()?, false).map_err(Usage)?
        }
        chosen => chosen,
    };
    match choice {
        DeviceChoice::Metal | DeviceChoice::MetalDouble | DeviceChoice::Vulkan if args.check => {
            bail!(Usage("--check runs on the CPU device only".into()))
        }
        DeviceChoice::Metal => {
            let mut options = MetalOptions::default();
            options.cache_folder = args.cache.folder(crate::cache::METAL_DEVICE);
            Ok(Device::metal(&options)?)
        }
        DeviceChoice::MetalDouble => Ok(Device::open("metal-double")?),
        DeviceChoice::Vulkan => {
            let mut options = VulkanOptions::default();
            options.poison = true;
            Ok(Device::vulkan(&options)?)
        }
        DeviceChoice::Auto | DeviceChoice::Cpu => {
            let mut options = CpuOptions::default();
            options.cache_folder = args.cache.folder(crate::cache::CPU_DEVICE);
            options.check = args.check;
            options.mode = match args.cpu_mode {
                CpuModeChoice::Exact => CpuMode::Exact,
                CpuModeChoice::Harsh => CpuMode::Harsh,
            };
            Ok(Device::cpu(options))
        }
    }
}

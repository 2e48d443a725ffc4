//! `mtlc run`: calls a function or kernel, then prints, saves or compares its results.

mod args;
mod benchmark;
mod compare;
pub mod form;
pub mod npy;
mod paths;
mod select;
pub mod text;

use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
pub use args::RunArgs;
use clap::ValueEnum;
use mtlc_format::{
    executable::Executable,
    files::{self, FileSet},
    manifest::{Argument, Manifest},
};
use mtlc_runtime::{
    CpuMode, CpuOptions, Device, MetalOptions, Outcome, Program, RunOptions, Value, VulkanOptions,
};

use self::{
    args::{Addressed, CpuModeChoice, DeviceChoice},
    form::Form,
    select::Callee,
};

/// Runs the executables at `paths` in turn, each with the manifest and weights beside it, and
/// reports every failure. `-` is standard input.
pub fn run_files(paths: &[PathBuf], args: &RunArgs) -> ExitCode {
    let is_one = paths.len() == 1;
    if !is_one && !args.outputs.is_empty() {
        return report(Err(Usage("--output takes the results of one file only".into()).into()));
    }
    let (mut status, mut setting) = (ExitCode::SUCCESS, None);
    for path in paths {
        let result = open(path).and_then(|program| match run(path, program, args, &mut setting) {
            Err(error) if !is_one => Err(error.context(path.display().to_string())),
            result => result,
        });
        if result.is_err() {
            status = report(result);
        }
    }
    status
}

/// Runs what was compiled from `source` and is in memory, and reports any failure. `weights` is a
/// safetensors file, and `spirv` has a module for each kernel.
pub fn run_parts(
    source: &Path,
    mut executable: Executable,
    mut manifest: Manifest,
    weights: Option<Vec<u8>>,
    spirv: Vec<Vec<u32>>,
    args: &RunArgs,
) -> ExitCode {
    if args.check {
        paths::show_sources(source, &mut executable, &mut manifest);
    }
    let program = Program::from_parts(executable, Some(manifest), weights).map_err(Into::into);
    report(program.and_then(|program| run(source, program.with_spirv(spirv), args, &mut None)))
}

/// Flags that are malformed, or do not go with each other or with what is being run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

fn report(result: Result<()>) -> ExitCode {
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
struct Setting {
    inputs: Vec<Value>,
    /// How each input was given.
    forms: Vec<Form>,
    expected: Vec<Value>,
    device: Device,
}

impl Setting {
    fn new(args: &RunArgs, parameters: &[Argument]) -> Result<Self> {
        let addresses = args.outputs.iter().map(|output| output.input);
        let mut addresses =
            addresses.chain(args.expect.iter().map(|expect| expect.input)).flatten();
        if let Some(input) = addresses.find(|&input| input >= args.inputs.len()) {
            let count = args.inputs.len();
            bail!(Usage(format!("`{input}=` names no input: {count} were given, counted from 0")));
        }
        let inputs = args.inputs.iter().enumerate();
        let (inputs, forms) = inputs
            .map(|(index, text)| {
                read_value(text, parameters.get(index)).with_context(|| format!("input {index}"))
            })
            .collect::<Result<_>>()?;
        let expected = args
            .expect
            .iter()
            .map(|expect| Ok(read_value(&expect.text, None).context("--expect")?.0));
        let expected = expected.collect::<Result<Vec<_>>>()?;
        Ok(Self { inputs, forms, expected, device: device(args)? })
    }
}

/// Takes the setting from `kept`, and leaves it there unless the call failed or changed an input.
fn run(file: &Path, program: Program, args: &RunArgs, kept: &mut Option<Setting>) -> Result<()> {
    paths::check_outputs(file, args)?;
    let callee = select::callee(&program, args)?;
    let parameters = match &callee {
        Callee::Function(_) => Vec::new(),
        Callee::Kernel(name, _) => program.kernel_arguments(name).unwrap_or_default().to_vec(),
    };
    // The layout of a struct is that of the kernel which takes it.
    let reusable = kept.take().filter(|_| !args.inputs.iter().any(|text| text.starts_with('{')));
    let mut setting = reusable.map_or_else(|| Setting::new(args, &parameters), Ok)?;
    let module = setting.device.load(program);
    let mut options = RunOptions::default();
    options.timeout = args.timeout;
    options.global_offset = args.global_offset.unwrap_or_default();
    options.work_dimensions = args.global_size.map(|(_, dimensions)| dimensions);
    options.benchmark = args.benchmark.map(|_| args.benchmark_time);
    let (name, outcome) = match &callee {
        Callee::Function(name) => (name, module.call(name, &mut setting.inputs, &options)?),
        Callee::Kernel(name, grid) => {
            (name, module.dispatch(name, &mut setting.inputs, *grid, &options)?)
        }
    };

    let forms = setting.forms.iter().zip(&setting.inputs).enumerate();
    let forms: Vec<Form> =
        forms.map(|(index, (form, value))| form.after(parameters.get(index), value)).collect();
    let results = Results { outcome: &outcome, inputs: &setting.inputs, forms: &forms };
    let delivered = deliver(&results, &setting.expected, args).and_then(|()| {
        let Some((format, timing)) = args.benchmark.zip(outcome.timing) else { return Ok(()) };
        let line = benchmark::describe(format, file, name, setting.device.name(), &timing);
        writeln!(io::stdout(), "{line}").context("cannot write standard output")
    });
    *kept = outcome.written.is_empty().then_some(setting);
    delivered
}

/// Prints, saves and compares the results.
fn deliver(results: &Results<'_>, expected: &[Value], args: &RunArgs) -> Result<()> {
    if args.outputs.is_empty() && args.expect.is_empty() && args.benchmark.is_none() {
        return print(results.in_order().map(|(_, value)| value));
    }
    let compared = results.addressed("--expect", &args.expect)?;
    save(&args.outputs, &results.addressed("--output", &args.outputs)?)?;
    let differences: Vec<String> = (compared.iter().zip(expected))
        .filter_map(|((label, actual), expected)| {
            let difference = compare::difference(*actual, expected, args.rtol, args.atol)?;
            Some(format!("{label} is not as expected: {difference}"))
        })
        .collect();
    if !differences.is_empty() {
        bail!(differences.join("\nerror: "));
    }
    Ok(())
}

fn device(args: &RunArgs) -> Result<Device> {
    let needs_cpu = args.check || matches!(args.cpu_mode, CpuModeChoice::Harsh);
    let choice = match args.device {
        DeviceChoice::Auto if !needs_cpu => {
            DeviceChoice::from_str(Device::auto_name()?, false).map_err(Usage)?
        }
        chosen => chosen,
    };
    match choice {
        DeviceChoice::Metal | DeviceChoice::Vulkan if args.check => {
            bail!(Usage("--check runs on the CPU device only".into()))
        }
        DeviceChoice::Metal => {
            let mut options = MetalOptions::default();
            options.cache_folder = args.cache.folder(crate::cache::METAL_DEVICE);
            Ok(Device::metal(&options)?)
        }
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

/// Reads a VALUE: text such as `2xf32=1,2`, or else the path of a NumPy file.
fn read_value(text: &str, parameter: Option<&Argument>) -> Result<(Value, Form)> {
    let path = Path::new(text);
    let is_npy = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
    if is_npy || path.exists() {
        let read = || npy::parse(files::read_input(path)?);
        read().with_context(|| format!("cannot read {text}"))
    } else if text.starts_with('{') {
        Ok((form::parse_struct(text, parameter).map_err(Usage)?, Form::Plain))
    } else {
        Ok(text::parse(text).map_err(Usage)?)
    }
}

/// A value, and how it is printed and saved.
type Shown<'a> = (&'a Value, &'a Form);

/// The values that a run leaves, each with the words by which messages refer to it.
struct Results<'a> {
    outcome: &'a Outcome,
    inputs: &'a [Value],
    forms: &'a [Form],
}

impl<'a> Results<'a> {
    fn input(&self, index: usize) -> (String, Shown<'a>) {
        (format!("input {index}"), (&self.inputs[index], &self.forms[index]))
    }

    /// A function's results, then the writable arguments.
    fn in_order(&self) -> impl Iterator<Item = (String, Shown<'a>)> {
        let results = self.outcome.results.iter().enumerate();
        let results =
            results.map(|(index, value)| (format!("result {index}"), (value, &Form::Plain)));
        results.chain(self.outcome.written.iter().map(|&index| self.input(index)))
    }

    /// The value that each use of `flag` refers to.
    fn addressed<T>(
        &self,
        flag: &str,
        uses: &[Addressed<T>],
    ) -> Result<Vec<(String, Shown<'a>)>, Usage> {
        let mut next = self.in_order();
        let found = uses
            .iter()
            .map(|each| each.input.map(|index| self.input(index)).or_else(|| next.next()));
        found.collect::<Option<_>>().ok_or_else(|| {
            Usage(format!(
                "{flag} is given more often than there are results ({})",
                self.in_order().count()
            ))
        })
    }
}

fn save(outputs: &[Addressed<PathBuf>], values: &[(String, Shown<'_>)]) -> Result<()> {
    let mut files = FileSet::new();
    for (output, (_, (value, form))) in outputs.iter().zip(values) {
        let path =
            if output.text == Path::new("-") { Path::new("/dev/stdout") } else { &output.text };
        files.add_with(path, |file| npy::write(file, value, form))?;
    }
    Ok(files.commit()?)
}

fn print<'a>(mut values: impl Iterator<Item = Shown<'a>>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match values
        .try_for_each(|(value, form)| text::write(&mut out, value, form))
        .and_then(|()| out.flush())
    {
        // The reader has seen all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write standard output"),
    }
}

//! The flags of `mtlc run`.

use std::{num::NonZeroU32, path::PathBuf, time::Duration};

use clap::{Args, CommandFactory, FromArgMatches, Parser, ValueEnum};

use crate::{
    cache::CacheFlags,
    grid::{parse_grid, parse_offset, parse_range},
};

/// Every argument of `mtlc run` but the file.
#[derive(Args, Clone, Debug)]
#[command(about = None, long_about = None, next_help_heading = "Running")]
pub struct RunArgs {
    #[command(flatten)]
    pub(super) first: CallArgs,

    /// Make another call on the same state, with these flags of a call in one argument, as in
    /// --then '--function step --input i32=7'
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, value_parser = later_call)]
    pub(super) then: Vec<CallArgs>,

    /// After each call, print its dispatches, waits and bytes moved to standard error
    #[arg(long)]
    pub(super) statistics: bool,

    /// Where kernels run
    #[arg(long, value_enum, default_value_t = DeviceChoice::Auto)]
    pub(super) device: DeviceChoice,

    /// How the CPU device treats what Metal leaves open
    #[arg(long, value_enum, value_name = "MODE", default_value_t = CpuModeChoice::Exact)]
    pub(super) cpu_mode: CpuModeChoice,

    /// Report accesses out of bounds, data races, uninitialised reads and divergent barriers
    #[arg(long, conflicts_with = "benchmark")]
    pub check: bool,

    /// The relative tolerance of --expect [default: 1e-5 for f32, 1e-3 for f16, 1e-2 for bf16]
    #[arg(long, value_name = "R", value_parser = tolerance)]
    pub(super) rtol: Option<f64>,

    /// The absolute tolerance of --expect [default: 1e-6 for f32, 1e-4 for f16, 1e-3 for bf16]
    #[arg(long, value_name = "A", value_parser = tolerance)]
    pub(super) atol: Option<f64>,

    /// Stop the run after this many seconds, not counting the time to compile
    #[arg(long, value_name = "S", value_parser = seconds)]
    pub(super) timeout: Option<Duration>,

    /// Time the last call, and print its median time, GB/s and GFLOP/s instead of its results
    #[arg(long, value_enum, value_name = "FORMAT", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "text")]
    pub(super) benchmark: Option<ReportFormat>,

    /// How many seconds --benchmark repeats the call for
    #[arg(long, value_name = "S", value_parser = seconds, default_value = "1")]
    #[arg(requires = "benchmark")]
    pub(super) benchmark_time: Duration,

    #[command(flatten)]
    pub cache: CacheFlags,
}

/// The flags of one call.
#[derive(Parser, Clone, Debug)]
#[command(about = None, long_about = None, next_help_heading = "Running")]
pub(super) struct CallArgs {
    /// The function or kernel to run [default: the only one]
    #[arg(long, value_name = "NAME")]
    pub(super) function: Option<String>,

    /// The next argument: a.npy, 2x2xf32=1,2,3,4, 1024xf32=0 (repeated), a scalar such as i32=7
    /// or u32=7, or a struct's scalars such as {1.5,7}. For an image also a.png, and either after a
    /// format as in bgra8unorm:a.npy; for a sampler, sampler=linear,repeat. With NAME=, the input of a model with that name
    #[arg(id = "run_input", long = "input", value_name = "[NAME=]VALUE")]
    pub(super) inputs: Vec<String>,

    /// Save the next result as a .npy file, or an image as a .png file; with NAME=, that output of a model; with N=, what
    /// input N holds afterwards
    #[arg(id = "run_output", long = "output", value_name = "[N=]PATH", value_parser = addressed::<PathBuf>)]
    pub(super) outputs: Vec<Addressed<PathBuf>>,

    /// Compare the next result with a value; with NAME=, that output of a model; with N=, what input
    /// N holds afterwards
    #[arg(long, value_name = "[N=]VALUE", value_parser = addressed::<String>)]
    pub(super) expect: Vec<Addressed<String>>,

    /// How many threadgroups run a kernel
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_grid, conflicts_with = "global_size")]
    pub(super) threadgroups: Option<[u32; 3]>,

    /// How many threads run a kernel: a multiple of its threadgroup size, or any number for
    /// OpenCL C without barriers
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_range)]
    pub(super) global_size: Option<([u32; 3], u32)>,

    /// The global id of the first work-item of a kernel in OpenCL C
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_offset)]
    pub(super) global_offset: Option<[u32; 3]>,

    /// Make the call this many times, and take the results of the last
    #[arg(long, value_name = "N", default_value = "1")]
    pub(super) repeat: NonZeroU32,

    /// Give the mutable globals their initial values before the call
    #[arg(long)]
    pub(super) reset: bool,
}

impl RunArgs {
    /// What the calls name, if each names something.
    pub fn functions(&self) -> Option<Vec<String>> {
        self.calls().map(|call| call.function.clone()).collect()
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &CallArgs> {
        [&self.first].into_iter().chain(&self.then)
    }
}

fn later_call(flags: &str) -> Result<CallArgs, String> {
    let words = shlex::split(flags).ok_or("a quotation does not end")?;
    let command = CallArgs::command().no_binary_name(true).disable_help_flag(true);
    let call = command.try_get_matches_from(words).and_then(|it| CallArgs::from_arg_matches(&it));
    call.map_err(|error| {
        let text = error.to_string();
        text.trim_start_matches("error: ").lines().next().unwrap_or_default().to_owned()
    })
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(super) enum ReportFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum DeviceChoice {
    Auto,
    Metal,
    Cpu,
    Vulkan,
    // Only builds for tests have it.
    #[value(hide = true)]
    MetalDouble,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(super) enum CpuModeChoice {
    /// Keep denormals and round functions to nearest
    Exact,
    /// Flush denormals, err as far as Metal may, and poison what it leaves undefined
    Harsh,
}

/// The text of `--output` or `--expect`, and the input that its `N=` names.
#[derive(Clone, Debug)]
pub(super) struct Addressed<T> {
    pub input: Option<usize>,
    /// The result that its `NAME=` names, once the function is known.
    pub result: Option<usize>,
    pub text: T,
}

fn addressed<T: for<'a> From<&'a str>>(text: &str) -> Result<Addressed<T>, String> {
    let (input, text) = text
        .split_once('=')
        .and_then(|(number, rest)| Some((Some(number.parse().ok()?), rest)))
        .unwrap_or((None, text));
    if text.is_empty() {
        return Err("it is empty".into());
    }
    Ok(Addressed { input, result: None, text: text.into() })
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok();
    number.filter(|number| *number >= 0.0).ok_or("expected a number, 0 or more")
}

/// Reads a flag's time in seconds.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a positive number of seconds")
}

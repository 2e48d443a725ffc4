//! Every developer task: `cargo xtask --help`.

mod bench;
#[cfg(test)]
mod code_map;
mod coverage;
mod dist;
mod fuzz;
mod generate;
mod lint;
mod process;
mod scripts;
mod setup;
mod test;
mod tools;
mod wheel;

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};

/// Sets up, builds and tests mtlc. Everything it makes goes under target/.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install what is missing to build, test and lint
    Setup,
    /// Build the tools into target/release
    Build,
    /// Install what building needs, build, and compile and run an example
    Demo,
    /// Build an archive of the tools and libraries that works wherever it is unpacked, and the wheel
    Dist(dist::Options),
    /// Set up, build, and run every test
    Test,
    /// Run lit tests without building
    Lit {
        /// Files and folders under test/ (default: all), and lit's own flags
        #[arg(allow_hyphen_values = true, value_name = "PATH")]
        arguments: Vec<OsString>,
    },
    /// Run ONNX's tests (`onnx`, the default), `piglit`, `platform`, `pyopencl`, `clblast` or `darktable`
    #[command(disable_help_flag = true)]
    Conformance {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Download whole models, check their results, and compare compiling them with IREE
    #[command(disable_help_flag = true)]
    Models {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Check formatting, lints, types and generated code
    Lint,
    /// Measure how much of the Metal device its tests run
    Coverage,
    /// Regenerate Rust from schemas/
    Generate,
    /// Measure compile time and memory
    Bench {
        /// Only this benchmark
        part: Option<bench::Part>,
        /// Timed runs of each compiler on each program
        #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
        runs: u32,
    },
    /// Compare the speed of kernels with that of their peers, on a GPU
    #[command(subcommand)]
    BenchGpu(BenchGpu),
    /// Print the registers, spills and threads of kernels under Mesa's compiler for the M1
    #[command(disable_help_flag = true)]
    BenchM1 {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Search for faults with generated inputs
    #[command(subcommand)]
    Fuzz(fuzz::Fuzz),
}

#[derive(Subcommand)]
enum BenchGpu {
    /// Compile the programs into a folder that runs on a machine with a GPU
    #[command(disable_help_flag = true)]
    Prepare {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Likewise for the kernels of language models, whose peers are PyTorch and torch.compile
    #[command(disable_help_flag = true)]
    Language {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Likewise for whole decoders, whose peers are llama.cpp and torch.compile
    #[command(disable_help_flag = true)]
    Decoders {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Likewise for the hand-written kernels, which are timed against the vendor's OpenCL
    #[command(disable_help_flag = true)]
    Handwritten {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Likewise for the OpenCL platform: kernels on images, and the cost of a launch
    #[command(disable_help_flag = true)]
    Platform {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Setup => setup::everything().map(drop),
        Task::Build => setup::Llvm::find().and_then(|llvm| tools::build(&llvm)),
        Task::Demo => tools::demo(),
        Task::Dist(options) => dist::run(&options),
        Task::Test => test::everything(),
        Task::Lit { arguments } => test::lit_only(&arguments),
        Task::Conformance { arguments } => conformance(&arguments),
        Task::Models { arguments } => scripts::run("bench.models", &arguments),
        Task::Fuzz(task) => fuzz::run(&task),
        Task::Lint => lint::everything(),
        Task::Coverage => coverage::run(),
        Task::Generate => generate::write(),
        Task::Bench { part, runs } => bench::run(part, runs),
        Task::BenchGpu(BenchGpu::Decoders { arguments }) => {
            scripts::run("bench.decoders.prepare", &arguments)
        }
        Task::BenchGpu(BenchGpu::Prepare { arguments }) => {
            scripts::run("bench.gpu.prepare", &arguments)
        }
        Task::BenchGpu(BenchGpu::Language { arguments }) => {
            scripts::run("bench.gpu.language.prepare", &arguments)
        }
        Task::BenchGpu(BenchGpu::Handwritten { arguments }) => {
            scripts::run("bench.handwritten.prepare", &arguments)
        }
        Task::BenchGpu(BenchGpu::Platform { arguments }) => {
            scripts::run("bench.opencl_platform.prepare", &arguments)
        }
        Task::BenchM1 { arguments } => scripts::run("bench.m1", &arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn conformance(arguments: &[OsString]) -> Result<()> {
    if arguments.first().is_some_and(|suite| suite == "piglit" || suite == "platform") {
        setup::opencl::install()?;
        setup::piglit::install()?;
    }
    scripts::run("conformance", arguments)
}

/// The top of the repository.
fn root() -> PathBuf {
    // Cargo's value at run time stays right when a checkout is moved with its target/.
    let xtask = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask).parent().expect("xtask lies in the repository").into()
}

/// A path under target/.
fn target(path: &str) -> PathBuf {
    root().join("target").join(path)
}

/// Reports something left undone for lack of a tool. In CI that is an error.
fn skip(what: &str) -> Result<()> {
    let in_ci = env::var("CI").is_ok_and(|value| !matches!(&*value, "" | "0" | "false"));
    ensure!(!in_ci, "{what}; in CI nothing may be skipped");
    eprintln!("warning: {what}");
    Ok(())
}

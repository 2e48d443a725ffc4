//! `mtlc`: compiles compute kernels for Apple GPUs, and runs what it compiled.

mod compile;
mod console;
mod doctor;
mod flags;
mod manual;
mod opencl;
mod opencl_program;
mod response;
mod tune;

use std::{env, ffi::OsString, io, panic, path::PathBuf, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use mtlc_commands::{cache::CacheArgs, inspect::InspectArgs, run::RunArgs};
use mtlc_driver::{Diagnostic, Severity};

use crate::response::Expanded;

/// Compiles compute kernels to MTL1 executables for Apple GPUs, and runs them on any host.
#[derive(Parser)]
#[command(
    name = "mtlc",
    version,
    after_help = "An argument @FILE stands for the arguments in that file."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compile inputs into one executable
    Compile(compile::CompileArgs),
    /// Show what an executable holds
    Inspect(InspectArgs),
    /// Run a function or a kernel of an executable or a source file
    Run {
        /// An executable, or a source file to compile first
        file: PathBuf,
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        flags: flags::CompilerFlags,
    },
    /// Find the fastest schedules for this GPU, and save them for --tuning
    Tune(tune::TuneArgs),
    /// Show or clear the cache
    Cache(CacheArgs),
    /// Show which tools were found, and how to get those that are missing
    Doctor(doctor::DoctorArgs),
    /// Print the script that completes mtlc's arguments in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, in roff
    Man,
    /// Build a program for the OpenCL platform
    #[command(hide = true)]
    OpenclProgram(opencl_program::ProgramArgs),
}

fn main() -> ExitCode {
    tune_allocator();
    let Expanded { arguments, files, error } = response::expand(env::args_os());
    console::choose_format(&arguments);
    console::shorten_panics();
    mtlc_commands::signals::clean_up_at_signals();
    if let Some(error) = error {
        return compile::fail(error);
    }
    panic::catch_unwind(|| dispatch(arguments, files)).unwrap_or_else(|_| {
        compile::fail(mtlc_driver::Error::Internal("the command panicked".to_owned()))
    })
}

/// glibc grows a thread's heap a page at a time, each with a system call.
fn tune_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // Setting the first stops the second from adapting, which would leave it at 128 KiB.
    for parameter in [libc::M_TOP_PAD, libc::M_MMAP_THRESHOLD] {
        // SAFETY: No other thread has started.
        unsafe { libc::mallopt(parameter, 4 << 20) };
    }
}

fn dispatch(arguments: Vec<OsString>, response_files: Vec<PathBuf>) -> ExitCode {
    let matches = Cli::command().try_get_matches_from(opencl::respell(arguments));
    let matches = matches.unwrap_or_else(|error| console::exit_with(&error));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| console::exit_with(&error));
    let matches = matches.subcommand().map_or(&matches, |(_, matches)| matches);
    let printed = |result: io::Result<()>| Ok(result.map(|()| ExitCode::SUCCESS)?);
    let outcome = match cli.command {
        Command::Compile(args) => Ok(compile::compile(&args, response_files)),
        Command::Inspect(args) => mtlc_commands::inspect::run(&args),
        Command::Run { file, run, flags } => Ok(compile::run(&file, &run, &flags, matches)),
        Command::Tune(args) => Ok(tune::run(args)),
        Command::Cache(args) => mtlc_commands::cache::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Completions { shell } => printed(manual::completions(shell, Cli::command())),
        Command::OpenclProgram(args) => Ok(opencl_program::run(&args)),
        Command::Man => printed(manual::man(Cli::command())),
    };
    outcome.unwrap_or_else(|error| {
        let cause = error.downcast_ref::<io::Error>().map(io::Error::kind);
        if cause != Some(io::ErrorKind::BrokenPipe) {
            console::report(&Diagnostic::new(Severity::Error, "tool", format!("{error:#}")));
        }
        ExitCode::FAILURE
    })
}

//! `mtlc`: compiles compute kernels for Apple GPUs, and runs what it compiled.

mod compile;
mod console;
mod doctor;
mod flags;

use std::{io, panic, path::PathBuf, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use mtlc_cli::{cache::CacheArgs, inspect::InspectArgs, run::RunArgs};

/// Compiles compute kernels to MTL1 executables for Apple GPUs, and runs them on any host.
#[derive(Parser)]
#[command(name = "mtlc", version)]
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
    /// Show or clear the cache
    Cache(CacheArgs),
    /// Show which tools were found, and how to get those that are missing
    Doctor,
}

fn main() -> ExitCode {
    console::shorten_panics();
    panic::catch_unwind(dispatch).unwrap_or_else(|_| {
        compile::fail(mtlc_driver::Error::Internal("the command panicked".to_owned()))
    })
}

fn dispatch() -> ExitCode {
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let matches = matches.subcommand().map_or(&matches, |(_, matches)| matches);
    let outcome = match cli.command {
        Command::Compile(args) => Ok(compile::compile(&args)),
        Command::Inspect(args) => mtlc_cli::inspect::run(&args),
        Command::Run { file, run, flags } => Ok(compile::run(&file, &run, &flags, matches)),
        Command::Cache(args) => mtlc_cli::cache::run(&args),
        Command::Doctor => doctor::run(),
    };
    outcome.unwrap_or_else(|error| {
        let cause = error.downcast_ref::<io::Error>().map(io::Error::kind);
        if cause != Some(io::ErrorKind::BrokenPipe) {
            console::say(format_args!("error: {error:#}\n"));
        }
        ExitCode::FAILURE
    })
}

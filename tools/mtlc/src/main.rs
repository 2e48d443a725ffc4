//! `mtlc`: compiles compute kernels for Apple GPUs, and runs what it compiled.

mod compile;
mod doctor;
mod flags;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};
use mtlc_cli::{inspect::InspectArgs, run::RunArgs};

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
    /// Show which tools were found, and how to get those that are missing
    Doctor,
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Compile(args) => Ok(compile::compile(&args)),
        Command::Inspect(args) => mtlc_cli::inspect::run(&args),
        Command::Run { file, run, flags } => Ok(compile::run(&file, &run, &flags)),
        Command::Doctor => doctor::run(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

//! `mtlc run` for compiled executables alone, without the compiler.

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use mtlc_commands::run::{RunArgs, run_files};

/// Runs a function or kernel of a compiled MTL1 executable
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// An .mtl1 file or an IREE .vmfb; `-` is standard input. Several run in turn, on the same inputs
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    run: RunArgs,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    mtlc_commands::signals::clean_up_at_signals();
    run_files(&cli.files, &cli.run)
}

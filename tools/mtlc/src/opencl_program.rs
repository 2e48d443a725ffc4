//! `mtlc opencl-program`, by which the OpenCL platform builds, compiles and links.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::Args;
use mtlc_commands::cache::CacheFlags;
use mtlc_driver::{Error, build_opencl_program};
use mtlc_format::opencl_program::Stage;

use crate::{compile::fail, flags::CompilerFlags};

#[derive(Args)]
pub struct ProgramArgs {
    /// OpenCL C, or what this command has printed
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// object, library or executable
    #[arg(long, value_parser = |word: &str| serde_json::from_value::<Stage>(word.into()))]
    stage: Stage,

    /// An extension or a feature that the device lacks
    #[arg(long, value_name = "MACRO")]
    absent: Vec<String>,

    #[command(flatten)]
    flags: CompilerFlags,

    #[command(flatten)]
    cache: CacheFlags,
}

/// Prints the binary on standard output, and the log on standard error.
pub fn run(args: &ProgramArgs) -> ExitCode {
    let build = || {
        let read = |path: &PathBuf| {
            fs::read(path).map_err(|source| Error::Read { path: path.clone(), source })
        };
        let inputs = args.inputs.iter().map(read).collect::<Result<_, _>>()?;
        let options = args.flags.options(&args.cache)?;
        let (binary, log) = build_opencl_program(inputs, args.stage, &args.absent, &options)?;
        let printed =
            write!(io::stderr(), "{log}").and_then(|()| writeln!(io::stdout(), "{binary}"));
        printed.map_err(|source| Error::Write { path: "-".into(), source })
    };
    build().map_or_else(fail, |()| ExitCode::SUCCESS)
}

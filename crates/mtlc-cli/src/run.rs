//! `mtlc run`: calls a function or kernel, then prints, saves or compares its results.
#![allow(dead_code)]

mod args;

use std::{path::Path, process::ExitCode};

pub use args::RunArgs;
use mtlc_format::{executable::Executable, manifest::Manifest};

/// Runs the executable at `path`, with the manifest and weights beside it, and reports any failure.
pub fn run_file(_path: &Path, _args: &RunArgs) -> ExitCode {
    eprintln!("error: this build has no device");
    ExitCode::FAILURE
}

/// Runs an executable that is in memory, and reports any failure. `weights` is a safetensors file.
pub fn run_parts(
    _executable: Executable,
    _manifest: Manifest,
    _weights: Option<Vec<u8>>,
    _args: &RunArgs,
) -> ExitCode {
    eprintln!("error: this build has no device");
    ExitCode::FAILURE
}

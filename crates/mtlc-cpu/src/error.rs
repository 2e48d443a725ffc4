//! Why MSL was not run to its end.

use std::{
    io,
    path::{Path, PathBuf},
};

use mtlc_support::clang::Missing;

/// The runtime's error of the same name describes each, and has its message.
#[derive(Debug)]
pub enum Error {
    Io { action: &'static str, path: PathBuf, error: io::Error },
    Unsupported(String),
    Msl { library: u32, line: u32, column: u32, message: String, text: String },
    Fault { kernel: String, threadgroup: [u32; 3], cause: String },
    Check { kernel: String, report: String },
    Timeout { kernel: String },
    Interrupted,
    OutOfMemory { bytes: usize, error: io::Error },
    Thread(io::Error),
    NoClang(Missing),
    Clang { clang: PathBuf, output: String },
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path, error: io::Error) -> Self {
        Self::Io { action, path: path.to_owned(), error }
    }
}

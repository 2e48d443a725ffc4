//! Why MSL was not run to its end.

use std::{
    io,
    path::{Path, PathBuf},
};

use mtlc_support::clang::Missing;

/// The runtime has a message for each.
#[derive(Debug)]
pub enum Error {
    Io {
        action: &'static str,
        path: PathBuf,
        error: io::Error,
    },
    /// A library has no source, or the host cannot load what was made of it.
    Unsupported(String),
    /// A library is not valid MSL. `text` is the line at fault.
    Msl {
        library: u32,
        line: u32,
        column: u32,
        message: String,
        text: String,
    },
    Fault {
        kernel: String,
        threadgroup: [u32; 3],
        cause: String,
    },
    /// The check found faults. `report` has a paragraph on each.
    Check {
        kernel: String,
        report: String,
    },
    Timeout {
        kernel: String,
    },
    OutOfMemory {
        bytes: usize,
        error: io::Error,
    },
    Thread(io::Error),
    NoClang(Missing),
    /// clang failed for a reason that is not in the MSL.
    Clang {
        clang: PathBuf,
        output: String,
    },
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path, error: io::Error) -> Self {
        Self::Io { action, path: path.to_owned(), error }
    }
}

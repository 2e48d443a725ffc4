//! Why a compilation failed.

use std::{io, path::PathBuf};

use crate::message::REPORT_IT;

/// A failure. Its text is complete and ready to print.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options contradict each other or the inputs.
    #[error("error: {0}")]
    Usage(String),
    /// The input was rejected. The text has the place, the source line and the cause.
    #[error("{0}")]
    Rejected(String),
    /// One of Apple's tools is missing or failed.
    #[error("error: {0}")]
    Tool(String),
    /// An input could not be read.
    #[error("error: cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    /// An output could not be written. Earlier outputs are as they were.
    #[error("error: cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    /// A bug in mtlc.
    #[error("internal compiler error: {0}\nhelp: {REPORT_IT}")]
    Internal(String),
}

impl From<mtlc_format::files::FileError> for Error {
    fn from(error: mtlc_format::files::FileError) -> Self {
        Self::Write { path: error.path, source: error.error }
    }
}

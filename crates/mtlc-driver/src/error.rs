//! Why a compilation failed.

use std::{io, path::PathBuf};

use crate::diagnostic::{Diagnostic, REPORT_IT, Severity};

/// A failure. Its text is complete and ready to print.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options contradict each other or the inputs.
    #[error("error: {0}")]
    Usage(String),
    /// The input was rejected. The text has the place, the source line and the cause.
    #[error("{0}")]
    Rejected(Box<Diagnostic>),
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

impl Error {
    /// The error in parts.
    pub fn diagnostic(&self) -> Diagnostic {
        let text = self.to_string();
        let unlabelled = text.strip_prefix("error: ").unwrap_or(&text);
        let (kind, cause, file) = match self {
            Self::Rejected(diagnostic) => return (**diagnostic).clone(),
            Self::Usage(_) => ("usage", unlabelled, None),
            Self::Tool(_) => ("tool", unlabelled, None),
            Self::Read { path, .. } => ("read", unlabelled, Some(path)),
            Self::Write { path, .. } => ("write", unlabelled, Some(path)),
            Self::Internal(cause) => ("internal", cause.as_str(), None),
        };
        let mut diagnostic = Diagnostic::new(Severity::Error, kind, cause);
        diagnostic.remark.file = file.map(|path| path.display().to_string());
        diagnostic.help = matches!(self, Self::Internal(_)).then(|| REPORT_IT.to_owned());
        Diagnostic { rendered: text + "\n", ..diagnostic }
    }
}

impl From<mtlc_support::files::FileError> for Error {
    fn from(error: mtlc_support::files::FileError) -> Self {
        Self::Write { path: error.path, source: error.error }
    }
}

//! Why a module is refused.

use mtlc_support::{Diagnostic, DiagnosticKind, Position};

/// A failure, by whose fault it is. Messages name no kernel or file: the caller adds those.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The module breaks a rule of SPIR-V. For a module that mtlc made, that is a compiler bug.
    #[error("invalid SPIR-V: {0}")]
    InvalidModule(String),
    /// An option does not fit the module, or one that it needs is missing.
    #[error("{0}")]
    BadOption(String),
    /// The module is valid, but the target cannot express it.
    #[error("unsupported {feature}: {advice}")]
    Unsupported {
        feature: String,
        /// The reason, and the way out if there is one.
        advice: String,
    },
    /// Another error, at a line that the module's debug information names.
    #[error("{1}")]
    At(Position, Box<Error>),
    /// The kernel needs more of something than Metal or the loader has.
    #[error("the kernel needs {needed} {resource}, and the limit is {limit}")]
    LimitExceeded { resource: &'static str, needed: u64, limit: u64 },
    /// mtlc broke one of its own invariants.
    #[error("internal compiler error: {0}")]
    Bug(String),
}

impl Error {
    /// The error at `position`, unless it has a line. `if_invalid` says whose fault invalid SPIR-V is.
    pub fn placed(self, position: Option<Position>, if_invalid: DiagnosticKind) -> Diagnostic {
        let kind = match self {
            Self::At(line, error) => return error.placed(Some(line), if_invalid),
            Self::Bug(text) => return Diagnostic::new(DiagnosticKind::Internal, position, text),
            Self::InvalidModule(_) => if_invalid,
            Self::BadOption(_) => DiagnosticKind::Invalid,
            Self::Unsupported { .. } => DiagnosticKind::Unsupported,
            Self::LimitExceeded { .. } => DiagnosticKind::Limit,
        };
        Diagnostic::new(kind, position, self.to_string())
    }

    pub fn at(self, line: Option<Position>) -> Self {
        match line {
            Some(line) => Self::At(line, self.into()),
            None => self,
        }
    }

    pub fn unsupported(feature: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::Unsupported { feature: feature.into(), advice: advice.into() }
    }

    pub fn check_limit(resource: &'static str, needed: u64, limit: u64) -> Result<(), Self> {
        if needed > limit { Err(Self::LimitExceeded { resource, needed, limit }) } else { Ok(()) }
    }
}

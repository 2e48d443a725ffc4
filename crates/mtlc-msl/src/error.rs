//! Why a module did not become MSL.

use mtlc_format::target::MslVersion;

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
    /// The module needs MSL 3.2, and the target has this older version.
    #[error("unsupported {} in MSL {}: {}", .0.name(), .1, .0.advice())]
    NeedsMsl32(NewerFeature, MslVersion),
    /// Another error, at a line that the module's debug information names.
    #[error("{1}")]
    At(SourceLine, Box<Error>),
    /// The kernel needs more of something than Metal or the loader has.
    #[error("the kernel needs {needed} {resource}, and the limit is {limit}")]
    LimitExceeded { resource: &'static str, needed: u64, limit: u64 },
    /// mtlc broke one of its own invariants.
    #[error("internal compiler error: {0}")]
    Bug(String),
}

/// What MSL has from 3.2 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NewerFeature {
    Fence,
    Coherence,
}

impl NewerFeature {
    fn name(self) -> &'static str {
        match self {
            Self::Fence => "memory fence",
            Self::Coherence => "coherent buffer",
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Self::Fence => {
                "it would become a barrier that every thread must reach; pass --msl-version 3.2, \
                 or use relaxed atomics and put each fence next to a barrier"
            }
            Self::Coherence => {
                "one threadgroup would not see what another writes; pass --msl-version 3.2, or, if \
                 threadgroups share nothing but atomics, drop `coherent`, `volatile` and fences on \
                 the whole device"
            }
        }
    }
}

/// A place in the text that a module was compiled from. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Error {
    pub(crate) fn at(self, line: Option<SourceLine>) -> Self {
        match line {
            Some(line) => Self::At(line, self.into()),
            None => self,
        }
    }

    pub(crate) fn unsupported(feature: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::Unsupported { feature: feature.into(), advice: advice.into() }
    }

    pub(crate) fn check_limit(resource: &'static str, needed: u64, limit: u64) -> Result<(), Self> {
        if needed > limit { Err(Self::LimitExceeded { resource, needed, limit }) } else { Ok(()) }
    }
}

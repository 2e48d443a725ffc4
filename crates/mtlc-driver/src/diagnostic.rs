//! Errors, warnings and notes in parts. `--diagnostics json` prints these.

use std::fmt;

use serde::Serialize;

/// What to do about a bug in mtlc.
pub(crate) const REPORT_IT: &str = "this is a bug in mtlc; please report it with the input";

/// One error, warning or note.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    pub severity: Severity,
    /// A word for the cause, such as `unsupported`.
    pub kind: &'static str,
    #[serde(flatten)]
    pub remark: Remark,
    pub notes: Vec<Remark>,
    pub help: Option<String>,
    /// All of it as text, ending in a newline.
    pub rendered: String,
}

/// Whether a [`Diagnostic`] ends the compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A sentence and as much of its place as is known.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Remark {
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl Diagnostic {
    /// A diagnostic without a place.
    pub fn new(severity: Severity, kind: &'static str, message: impl Into<String>) -> Self {
        let remark = Remark { message: message.into(), ..Remark::default() };
        let label = match severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        let rendered = format!("{label}: {}\n", remark.message);
        Self { severity, kind, remark, notes: Vec::new(), help: None, rendered }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.rendered.trim_end())
    }
}

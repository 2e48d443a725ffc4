//! Errors, warnings and notes in parts, for mtlc's own tools. docs/reference/building.md gives their JSON.

use mtlc_ir::Diagnostic;
use serde::Serialize;

use crate::{Error, Source, report};

/// What to do about a bug in mtlc.
pub(crate) const REPORT_IT: &str = "this is a bug in mtlc; please report it with the input";

/// One error, warning or note.
#[derive(Clone, Debug, Serialize)]
pub struct Message {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A sentence and as much of its place as is known.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Remark {
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl Message {
    /// A message without a place.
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

/// An [`Error`] and its parts.
#[derive(Debug)]
pub struct Failure {
    pub error: Error,
    pub message: Box<Message>,
    /// What was wrong with the input, if that was the cause.
    pub(crate) diagnostic: Option<Box<Diagnostic>>,
}

impl Failure {
    /// The input is at fault.
    pub(crate) fn rejected(diagnostic: Diagnostic, sources: &[Source]) -> Self {
        let message = report::message(&diagnostic, sources);
        Self {
            error: Error::Rejected(message.rendered.trim_end().to_owned()),
            message: message.into(),
            diagnostic: Some(diagnostic.into()),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        let unlabelled = text.strip_prefix("error: ").unwrap_or(&text);
        let (kind, cause, file) = match &error {
            Error::Usage(_) => ("usage", unlabelled, None),
            Error::Rejected(_) => ("invalid", unlabelled, None),
            Error::Tool(_) => ("tool", unlabelled, None),
            Error::Read { path, .. } => ("read", unlabelled, Some(path)),
            Error::Write { path, .. } => ("write", unlabelled, Some(path)),
            Error::Internal(cause) => ("internal", cause.as_str(), None),
        };
        let mut message = Message::new(Severity::Error, kind, cause);
        message.remark.file = file.map(|path| path.display().to_string());
        message.help = matches!(error, Error::Internal(_)).then(|| REPORT_IT.to_owned());
        message.rendered = text + "\n";
        Self { error, message: message.into(), diagnostic: None }
    }
}

//! Errors and warnings about the input.

use serde::{Deserialize, Serialize};

/// A place in a file. Lines and columns count from 1; columns count bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// The result of a step that can reject its input.
pub type Result<T = ()> = std::result::Result<T, Diagnostic>;

/// A message about a place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub kind: DiagnosticKind,
    pub message: String,
    pub position: Option<Position>,
    /// Related places.
    pub notes: Vec<(Option<Position>, String)>,
    /// What the user can do.
    pub help: Option<String>,
}

/// Whose fault a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DiagnosticKind {
    /// The input is wrong.
    Invalid,
    /// The input is valid, but Metal or mtlc lacks a feature for it.
    Unsupported,
    /// The input exceeds a limit of Metal or of the ABI.
    Limit,
    /// A bug in mtlc.
    Internal,
    /// Compilation goes on.
    Warning,
}

impl Diagnostic {
    /// A diagnostic with no notes and no help.
    pub fn new(
        kind: DiagnosticKind,
        position: Option<Position>,
        message: impl Into<String>,
    ) -> Self {
        Self { kind, message: message.into(), position, notes: Vec::new(), help: None }
    }

    /// Adds what the user can do.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Adds a related place.
    pub fn note(mut self, position: Option<Position>, note: impl Into<String>) -> Self {
        self.notes.push((position, note.into()));
        self
    }
}

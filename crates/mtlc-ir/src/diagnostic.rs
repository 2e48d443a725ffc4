//! Errors and warnings, both MLIR's and the passes' own.

use std::cell::RefCell;

use melior::diagnostic::DiagnosticSeverity;
use serde::{Deserialize, Serialize};

use crate::{Location, Position};

/// The result of a step that can reject its input.
pub type Result<T = ()> = std::result::Result<T, Diagnostic>;

/// A message about a place in the source. It holds no handles, so it outlives the IR.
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
    /// The input has a memory fence, and the version of MSL has none.
    NeedsFences,
    /// The input has a coherent buffer, and the version of MSL has none.
    NeedsCoherence,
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

thread_local! {
    /// MLIR reports a diagnostic on the thread whose call caused it.
    static FIRST_ERROR: RefCell<Option<Diagnostic>> = const { RefCell::new(None) };
}

/// Keeps an error of MLIR's for the [`catch`] around the call that caused it.
pub(crate) fn capture(diagnostic: &melior::diagnostic::Diagnostic<'_>) {
    if !matches!(diagnostic.severity(), DiagnosticSeverity::Error) {
        return;
    }
    let position =
        |of: &melior::diagnostic::Diagnostic<'_>| Location(of.location().to_raw()).position();
    let mut error =
        Diagnostic::new(DiagnosticKind::Invalid, position(diagnostic), diagnostic.to_string());
    for note in (0..diagnostic.note_count()).flat_map(|index| diagnostic.note(index)) {
        error = error.note(position(&note), note.to_string());
    }
    FIRST_ERROR.with_borrow_mut(|first| {
        first.get_or_insert(error);
    });
}

/// Runs an MLIR call. If it gives `None`, the error is the first that MLIR reported meanwhile.
pub(crate) fn catch<T>(call: impl FnOnce() -> Option<T>) -> Result<T> {
    FIRST_ERROR.set(None);
    call().ok_or_else(|| {
        FIRST_ERROR.take().unwrap_or_else(|| {
            Diagnostic::new(DiagnosticKind::Invalid, None, "MLIR rejected the input")
        })
    })
}

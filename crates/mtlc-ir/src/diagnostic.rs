//! The errors that MLIR itself reports.

use std::cell::RefCell;

use melior::diagnostic::DiagnosticSeverity;

use crate::{Diagnostic, DiagnosticKind, Location, Result};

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

//! The errors that MLIR itself reports.

use std::{cell::RefCell, ffi::c_void};

use mlir_sys::{MlirDiagnostic, MlirDiagnosticSeverity_MlirDiagnosticError, MlirLogicalResult};

use crate::{Diagnostic, DiagnosticKind, Location, Result, ffi::collect_text};

thread_local! {
    /// MLIR reports a diagnostic on the thread whose call caused it.
    static FIRST_ERROR: RefCell<Option<Diagnostic>> = const { RefCell::new(None) };
}

/// Keeps an error of MLIR's for the [`catch`] around the call that caused it.
pub(crate) extern "C" fn capture(diagnostic: MlirDiagnostic, _: *mut c_void) -> MlirLogicalResult {
    if call!(mlirDiagnosticGetSeverity(diagnostic)) == MlirDiagnosticSeverity_MlirDiagnosticError {
        let position = |of| Location(call!(mlirDiagnosticGetLocation(of))).position();
        let text = |of| collect_text(|to, data| call!(mlirDiagnosticPrint(of, to, data)));
        let mut error =
            Diagnostic::new(DiagnosticKind::Invalid, position(diagnostic), text(diagnostic));
        for index in 0..call!(mlirDiagnosticGetNumNotes(diagnostic)) {
            let note = call!(mlirDiagnosticGetNote(diagnostic, index));
            error = error.note(position(note), text(note));
        }
        FIRST_ERROR.with_borrow_mut(|first| {
            first.get_or_insert(error);
        });
    }
    // Success tells MLIR not to print it.
    MlirLogicalResult { value: 1 }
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

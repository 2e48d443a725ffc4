//! Runs the runtime's work without the GIL, and turns its failures into exceptions.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
};

use mtlc_runtime::{Error, Interrupt};
use pyo3::prelude::*;

thread_local! {
    /// What a signal handler raised during this thread's work, such as `KeyboardInterrupt`.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Other threads run meanwhile. All that may wait for a lock of the runtime must go through this,
/// because a call that holds the lock takes the GIL to look for signals.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    let outcome = py.detach(|| panic::catch_unwind(AssertUnwindSafe(work)));
    if let Some(raised) = RAISED.take() {
        return Err(raised);
    }
    match outcome {
        Ok(result) => result.map_err(|error| exception(py, &error)),
        Err(_) => Err(of_kind(py, "internal", "mtlc panicked; please report this as a bug")),
    }
}

/// Runs Python's signal handlers during a long call, and stops the call if one raises.
pub fn at_signals() -> Interrupt {
    Interrupt::when(|| {
        let Some(Err(raised)) = Python::try_attach(|py| py.check_signals()) else { return false };
        RAISED.set(Some(raised));
        true
    })
}

pub fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let kind = match error {
        Error::Argument { .. }
        | Error::ArgumentCount { .. }
        | Error::Grid { .. }
        | Error::Range { .. }
        | Error::Unbound { .. }
        | Error::Value(_) => "argument",
        Error::Check { .. } => "check",
        Error::Clang { .. } | Error::NoClang { .. } => "tool",
        Error::Executable(_) | Error::Manifest(_) | Error::Msl { .. } => "invalid",
        Error::Fault { .. } => "fault",
        Error::Io { .. } => "read",
        Error::NotFound { .. } | Error::UnknownDevice(_) => "usage",
        Error::OutOfMemory { .. } | Error::Thread(_) => "limit",
        Error::StateLost { .. } => "state-lost",
        Error::Stopped { .. } => "stopped",
        Error::Timeout { .. } => "timeout",
        Error::Unsupported(_) => "unsupported",
        _ => "device",
    };
    of_kind(py, kind, &error.to_string())
}

fn of_kind(py: Python<'_>, kind: &str, text: &str) -> PyErr {
    let made = py.import("mtlc._errors").and_then(|it| it.call_method1("of_runtime", (kind, text)));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

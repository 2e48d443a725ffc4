//! Turns errors and panics into a status and a message.

use std::{
    cell::RefCell,
    ffi::{CString, c_char},
    panic::{self, AssertUnwindSafe},
};

use mtlc_runtime::{Error, MetalFailure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Status {
    Ok = 0,
    Usage = 1,
    Io = 2,
    Executable = 3,
    NotFound = 4,
    Argument = 5,
    NoDevice = 6,
    Unsupported = 7,
    Compile = 8,
    Stopped = 9,
    Fault = 10,
    Timeout = 11,
    OutOfMemory = 12,
    Device = 13,
    Internal = 14,
    StateLost = 15,
    Interrupted = 16,
    Skipped = 17,
}

pub struct Failure {
    pub status: Status,
    pub message: String,
}

impl Failure {
    pub fn usage(message: String) -> Self {
        Self { status: Status::Usage, message }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Range { .. } | Error::Mapped { .. } | Error::UnknownDevice(_) => Status::Usage,
            Error::Io { .. } => Status::Io,
            Error::Executable(_) | Error::Manifest(_) => Status::Executable,
            Error::NotFound { .. } => Status::NotFound,
            Error::Value(_)
            | Error::ArgumentCount { .. }
            | Error::Unbound { .. }
            | Error::Argument { .. }
            | Error::Grid { .. } => Status::Argument,
            Error::NoMetal(_) | Error::NoVulkan(_) | Error::NoClang { .. } => Status::NoDevice,
            Error::Unsupported(_) => Status::Unsupported,
            Error::Msl { .. } | Error::Clang { .. } => Status::Compile,
            Error::Stopped { .. } => Status::Stopped,
            Error::StateLost { .. } => Status::StateLost,
            Error::Interrupted => Status::Interrupted,
            Error::Skipped { .. } => Status::Skipped,
            Error::Panic(_) => Status::Internal,
            Error::Fault { .. } | Error::Check { .. } => Status::Fault,
            Error::Timeout { .. } => Status::Timeout,
            Error::OutOfMemory { .. } => Status::OutOfMemory,
            Error::Metal { failure: MetalFailure::Compile, .. } => Status::Compile,
            Error::Metal { failure: MetalFailure::Fault, .. } => Status::Fault,
            Error::Metal { failure: MetalFailure::Watchdog, .. } => Status::Timeout,
            Error::Metal { failure: MetalFailure::OutOfMemory, .. } => Status::OutOfMemory,
            _ => Status::Device,
        };
        Self { status, message: error.to_string() }
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
pub fn guard(body: impl FnOnce() -> Result<(), Failure>) -> Status {
    let failure = match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return Status::Ok,
        Ok(Err(failure)) => failure,
        Err(panic) => Error::from_panic(&*panic).into(),
    };
    // A thread that is ending may have lost its storage, and then has only the status.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(&failure.message)));
    failure.status
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        let last = || LAST_ERROR.with_borrow(CString::clone);
        assert_eq!(guard(|| panic!("plain")), Status::Internal);
        assert_eq!(last(), c"a bug in mtlc: plain");
        assert_eq!(guard(|| panic::panic_any("a\0b".to_owned())), Status::Internal);
        assert_eq!(last(), c"a bug in mtlc: a\\0b");
    }
}

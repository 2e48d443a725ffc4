//! Why a program cannot be loaded or run.

use std::{
    any::Any,
    fmt, io,
    path::{Path, PathBuf},
};

use mtlc_support::clang::{self, INSTALL as INSTALL_CLANG};

/// Each message is complete: it includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages show what the fields are")]
pub enum Error {
    /// A file or a program could not be used.
    #[error("cannot {action} {}: {error}", path.display())]
    Io { action: &'static str, path: PathBuf, error: io::Error },

    /// The executable is damaged, or breaks a rule of MTL1's loader.
    #[error("{0}")]
    Executable(String),

    /// The manifest or the weights are damaged, or do not match the executable.
    #[error("{0}")]
    Manifest(String),

    /// The program has no function or kernel of this name.
    #[error("there is no {kind} `{name}`")]
    NotFound { kind: &'static str, name: String },

    /// A value's bytes do not match its type.
    #[error("{0}")]
    Value(String),

    /// A read or write is not inside its [`Buffer`](crate::Buffer).
    #[error("{len} bytes at offset {offset} are not inside a buffer of {size} bytes")]
    Range { offset: usize, len: usize, size: usize },

    /// The bytes that a call or a copy needs are [mapped](crate::Buffer::map).
    #[error("the {len} bytes at offset {offset} of the buffer are mapped; unmap them first")]
    Mapped { offset: usize, len: usize },

    #[error("`{name}` takes {}, and was given {given}", list(expected))]
    ArgumentCount { name: String, expected: Vec<String>, given: usize },

    /// The arguments of a kernel without a manifest do not fill its bindings and constants.
    #[error(
        "kernel `{kernel}` has no manifest; it takes {} arrays and {} words of scalars, \
         and was given {} and {}",
        expected.0, expected.1, given.0, given.1
    )]
    Unbound { kernel: String, expected: (usize, usize), given: (usize, usize) },

    /// An argument, counted from 0, does not suit its parameter.
    #[error("input {index} of `{name}`: {problem}")]
    Argument { name: String, index: usize, problem: String },

    /// The grid does not suit the kernel.
    #[error("kernel `{kernel}`: {problem}")]
    Grid { kernel: String, problem: String },

    /// The device cannot run this program.
    #[error("{0}")]
    Unsupported(String),

    /// A call stopped: an assertion failed, or an index or a number was out of range.
    #[error("function `{function}` stopped: {cause}")]
    Stopped { function: String, cause: String },

    /// This call or an earlier one failed after it had overwritten part of the module's state.
    /// Functions that use the state fail until [`Module::reset`](crate::Module::reset).
    #[error("the module's state is lost until it is reset, because a call failed: {cause}")]
    StateLost { cause: String },

    /// A library is not valid MSL. `text` is the line at fault.
    #[error("MSL of library {library}:{line}:{column}: {message}\n{}", excerpt(text, *column))]
    Msl { library: u32, line: u32, column: u32, message: String, text: String },

    #[error("kernel `{kernel}` faulted in threadgroup {threadgroup:?}: {cause}")]
    Fault { kernel: String, threadgroup: [u32; 3], cause: String },

    /// [`CpuOptions::check`](crate::CpuOptions::check) found faults. `report` has a paragraph on each.
    #[error("kernel `{kernel}` failed the check:\n{report}")]
    Check { kernel: String, report: String },

    /// The time ran out in the kernel or function `name`.
    #[error("`{name}` was still running at the timeout, and was stopped")]
    Timeout { name: String },

    /// The call's [`Interrupt`](crate::Interrupt) was raised.
    #[error("the call was interrupted")]
    Interrupted,

    /// Nothing was done, because a [`Command`](crate::Command) that had to come first failed.
    #[error("this was skipped, because an earlier command failed: {cause}")]
    Skipped { cause: String },

    /// A command panicked.
    #[error("a bug in mtlc: {0}")]
    Panic(String),

    #[error("cannot allocate {bytes} bytes: {error}")]
    OutOfMemory { bytes: usize, error: io::Error },

    #[error("cannot start a thread: {0}")]
    Thread(io::Error),

    #[error("there is no device called {0}; the names are auto, cpu, metal and vulkan")]
    UnknownDevice(String),

    #[error("there is no Metal device: {0}; use the device `cpu`")]
    NoMetal(String),

    /// Metal reported a failure, and described it as `message`.
    #[error("the Metal device cannot {action}: {failure}: {message}")]
    Metal { action: String, failure: MetalFailure, message: String },

    /// Vulkan is not installed, or offers no suitable GPU.
    #[error(
        "there is no Vulkan device: {0}; install the GPU's driver, or lavapipe with \
         `apt install mesa-vulkan-drivers`"
    )]
    NoVulkan(String),

    /// A call of Vulkan failed.
    #[error("the Vulkan device cannot {action}: {cause}")]
    Vulkan { action: &'static str, cause: String },

    /// There is no clang, or `MTLC_CLANG` is `chosen`, which is not a program.
    #[error("{}", clang::explain("the CPU device", chosen.as_deref()))]
    NoClang { chosen: Option<PathBuf> },

    /// clang failed for a reason that is not in the MSL.
    #[error(
        "{} cannot compile for the CPU device, which is written for clang 22 (`{INSTALL_CLANG}`):\n\
         {output}",
        clang.display()
    )]
    Clang { clang: PathBuf, output: String },
}

/// Any number of threads may wait for one failure. A copy of an error of the system keeps its kind
/// and its message.
impl Clone for Error {
    fn clone(&self) -> Self {
        let copy = |error: &io::Error| io::Error::new(error.kind(), error.to_string());
        macro_rules! cloning {
            ($($named:ident { $($field:ident)* })* ; $($plain:ident)*) => {
                match self {
                    Self::Io { action, path, error } => Self::io(action, path, copy(error)),
                    Self::OutOfMemory { bytes, error } => {
                        Self::OutOfMemory { bytes: *bytes, error: copy(error) }
                    }
                    Self::Thread(error) => Self::Thread(copy(error)),
                    Self::Interrupted => Self::Interrupted,
                    $(Self::$named { $($field),* } => {
                        Self::$named { $($field: Clone::clone($field)),* }
                    })*
                    $(Self::$plain(text) => Self::$plain(text.clone()),)*
                }
            };
        }
        cloning! {
            NotFound { kind name } Range { offset len size } Mapped { offset len }
            ArgumentCount { name expected given } Unbound { kernel expected given }
            Argument { name index problem } Grid { kernel problem } Stopped { function cause }
            StateLost { cause } Msl { library line column message text } Check { kernel report }
            Fault { kernel threadgroup cause } Timeout { name } Skipped { cause }
            Metal { action failure message } Vulkan { action cause } NoClang { chosen }
            Clang { clang output };
            Executable Manifest Value Unsupported Panic UnknownDevice NoMetal NoVulkan
        }
    }
}

impl Error {
    /// The error for what a panic carried.
    pub fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Self::Panic(text.or(payload.downcast_ref().copied()).unwrap_or("a panic").into())
    }

    pub(crate) fn io(action: &'static str, path: &Path, error: io::Error) -> Self {
        Self::Io { action, path: path.to_owned(), error }
    }

    pub(crate) fn assertion(name: &str, message: &str) -> Self {
        Self::Stopped { function: name.into(), cause: format!("assertion failed: {message}") }
    }
}

/// The kind of an [`Error::Metal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MetalFailure {
    /// A library or a pipeline could not be built.
    Compile,
    /// The system stopped a kernel that ran for too long.
    Watchdog,
    /// A kernel accessed memory that is not its own, or overflowed its stack.
    Fault,
    /// The GPU lacks the memory for the commands.
    OutOfMemory,
    /// The process may not use the GPU, as in the background on iOS or after many faults.
    Denied,
    /// The GPU was unplugged, or the device was given up after a timeout.
    Lost,
    /// Any other failure.
    Internal,
}

impl fmt::Display for MetalFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Compile => "compilation failed",
            Self::Watchdog => "the system stopped a kernel that ran for too long",
            Self::Fault => "a kernel faulted",
            Self::OutOfMemory => "the GPU is out of memory",
            Self::Denied => "this process may not use the GPU",
            Self::Lost => "the device is lost",
            Self::Internal => "Metal failed",
        })
    }
}

fn list(parameters: &[String]) -> String {
    match parameters {
        [] => "no inputs".into(),
        [only] => format!("1 input ({only})"),
        _ => format!("{} inputs ({})", parameters.len(), parameters.join(", ")),
    }
}

/// The part of a line around `column`, with a caret under it.
fn excerpt(text: &str, column: u32) -> String {
    const CONTEXT: usize = 80;
    let at = (column as usize).saturating_sub(1).min(text.len());
    let skipped = at.saturating_sub(CONTEXT);
    let shown: String = text.replace('\t', " ").chars().skip(skipped).take(2 * CONTEXT).collect();
    format!("  {shown}\n  {:1$}^", "", at - skipped)
}
